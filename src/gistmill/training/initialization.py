"""The initial network of a run: random or inherited weights, vocabulary extension and LoRA."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import numpy as np
import torch

from gistmill.arrays import Floats
from gistmill.config.presets import LSTM_SHAPE_SETTINGS
from gistmill.config.settings import Settings
from gistmill.errors import GistmillError
from gistmill.knowledge.topics import TopicModel, is_topical
from gistmill.network.backbones.layers import TransformerEncoder
from gistmill.network.summarizer import Summarizer, create_network
from gistmill.storage.model_config import ModelConfig, StoredModel
from gistmill.storage.weights import dequantize_weights
from gistmill.text.subwords import SubwordVocabulary
from gistmill.text.vocabulary import UNK
from gistmill.training.dataset import Dataset

_TOPIC_SHAPE_SETTINGS = ("topics.count", "topics.blend", "topics.in_context")
_TOPIC_SMOOTHING = 0.1
"""This fraction of each topic starts as the corpus's unigram distribution."""
_UNSEEN_TOPIC_LOGIT = -2.0
_PRETRAINED_PREFIXES = (
    "backbone.encoder.",
    "backbone.decoder.",
    "backbone.opening",
    "tables.embedding",
    "tables.output",
    "tables.bias",
)
_RATE_FACTORS = {"sources": 0.0, "adapters": 0.3, "everything": 0.02}
_STUDENT_RATE_FACTORS = {"sources": 0.0, "adapters": 2.0, "everything": 0.5}
_T5_RATE_FACTOR = 5.0
"""T5's weights are far larger than BART's."""
_LORA_TARGETS = r"backbone\.(en|de)coder\.layers\..*\.(query|key|value|out|up|gate|down)"


@contextmanager
def fork_rng(seed: int) -> Iterator[None]:
    """Seed PyTorch's CPU generator with `seed`, and restore the caller's state afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def check_parent(settings: Settings, parent: StoredModel) -> None:
    """Raise `GistmillError` if `parent` lacks a weight, or `settings` change a weight's shape."""
    config = parent.config
    values, parent_values = settings.to_flat_dict(), config.settings.to_flat_dict()
    keeps_topics = settings.topics.enabled and config.settings.topics.enabled
    for name in (
        LSTM_SHAPE_SETTINGS * (config.transformer is None) + _TOPIC_SHAPE_SETTINGS * keeps_topics
    ):
        if values[name] != parent_values[name]:
            raise GistmillError(
                f"Fine-tuning can't change {name}: the starting model has {parent_values[name]}."
            )
    with torch.device("meta"):
        create_network(config).check_weights(parent.weights)


def _sum_topics_by_first_token(
    topics: TopicModel, subwords: SubwordVocabulary
) -> tuple[Floats, list[bool]]:
    """Give a token the probability of all words that it begins, capitalized or not."""
    beta = np.zeros((subwords.size, topics.size), np.float32)
    for words in (topics.words, [word.title() for word in topics.words]):
        np.add.at(beta, subwords.analyze_words(words)[1], topics.beta[:-1] / 2)
    beta[UNK] = 0
    return beta, [
        bool(is_used) and is_topical(subwords.decode([token_id]).strip().lower() or "-")
        for token_id, is_used in enumerate(beta.max(1) > 0)
    ]


def initialize_topic_tables(network: Summarizer, config: ModelConfig, topics: TopicModel) -> None:
    """Set μ to log β. In context the vocabulary supplies frequency, so β is divided by it."""
    beta: Floats
    if config.subwords is None:
        words = config.vocabulary.words
        beta, mask = topics.beta[topics.get_rows(words)], list(map(is_topical, words))
    else:
        beta, mask = _sum_topics_by_first_token(topics, config.subwords)
    unigram = np.maximum(np.einsum("vk,k->v", beta, topics.shares), 1e-7)[:, None]
    table = np.log(_TOPIC_SMOOTHING + (1 - _TOPIC_SMOOTHING) * beta / unigram)
    table[~beta.any(1)] = _UNSEEN_TOPIC_LOGIT
    table = table if config.settings.topics.in_context else table + np.log(unigram)
    network.tables["topics"].copy_(torch.from_numpy(table))
    network.tables["topical"].copy_(torch.tensor(mask))


def _inherit_weights(
    network: Summarizer, config: ModelConfig, parent: StoredModel, counts: torch.Tensor
) -> None:
    """Copy the weights of `parent`. Those that it lacks belong to newly enabled parts."""
    parent_ids = np.arange(config.token_count)
    if config.subwords is None:
        parent_ids = np.array(
            [parent.config.vocabulary.ids.get(w, -1) for w in config.vocabulary.words]
        )
    is_new, weights = torch.from_numpy(parent_ids < 0), dequantize_weights(parent.weights)
    concepts = config.settings.concepts
    keeps_gamma = concepts.learn_gamma and concepts.gamma == parent.config.settings.concepts.gamma
    for name, value in network.state_dict().items():
        if name not in weights or name == "tables.topical":
            continue
        if name == "tables.topics":
            value[~is_new] = torch.from_numpy(weights[name][parent_ids[parent_ids >= 0]])
        elif name.startswith("tables."):  # a new word starts as UNK plus noise
            value[~is_new] = 0
            value.mul_(0.1).add_(
                torch.from_numpy(weights[name][np.where(parent_ids < 0, UNK, parent_ids)])
            )
        elif keeps_gamma or not name.endswith("log_gamma"):
            value.copy_(torch.from_numpy(weights[name]))
    if is_new.any():
        network.tables["bias"][is_new] += (
            counts[is_new] / (counts[is_new].sum() + counts[UNK])
        ).log()
    for source in network.mixture.gates:
        if f"mixture.gates.{source}.bias" not in weights:
            network.mixture.suppress_source(source)


@torch.no_grad()
def initialize_network(
    config: ModelConfig, dataset: Dataset, parent: StoredModel | None
) -> Summarizer:
    """Return the network of `config`, with the weights of `parent` or a prior from `dataset`."""
    network, counts = create_network(config), torch.from_numpy(dataset.summary_counts + 0.5).float()
    if config.topics is not None:
        initialize_topic_tables(network, config, config.topics)
    if parent is not None:
        _inherit_weights(network, config, parent, counts)
    elif config.subwords is None:
        network.tables["bias"].copy_((counts / counts.sum()).log())
    return network


def configure_fine_tuning(network: Summarizer, config: ModelConfig) -> dict[str, float]:
    """Add adapters to `network` and freeze weights. Returns learning rate factors by name."""
    if config.pretrained is None:
        return {}
    settings = config.settings.pretrained
    trainable_names = set(network.get_trainable_weights())
    if settings.tune == "adapters":
        from peft import LoraConfig, inject_adapter_in_model
        from peft.tuners.lora import LoraLayer

        lora = LoraConfig(
            r=settings.rank, lora_alpha=2 * settings.rank, target_modules=_LORA_TARGETS
        )
        for module in inject_adapter_in_model(lora, network).modules():
            if isinstance(module, LoraLayer):  # its cast would undo mixed precision
                module.cast_input_dtype_enabled = False
    is_full = settings.tune == "everything"
    factors_by_mode = _STUDENT_RATE_FACTORS if config.is_student else _RATE_FACTORS
    factor = settings.rate * factors_by_mode[settings.tune]
    factor *= _T5_RATE_FACTOR if is_full and config.pretrained.family == "t5" else 1
    factors = {
        name: factor
        for name, _ in network.named_parameters()
        if name.startswith(_PRETRAINED_PREFIXES)
    }
    for name, value in network.named_parameters():
        value.requires_grad_(
            is_full or ".lora_" in name if name in factors else name in trainable_names
        )
    cast(TransformerEncoder, network.backbone.encoder).freeze_layers(settings.frozen_layers)
    return factors
