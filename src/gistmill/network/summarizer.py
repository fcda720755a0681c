"""The whole network, and its teacher-forced forward pass."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gistmill.config.settings import Settings
from gistmill.errors import GistmillError
from gistmill.network.backbones.attention import compute_coverage_loss
from gistmill.network.backbones.base import (
    Backbone,
    DecoderInput,
    DropoutFunction,
    Tensors,
    skip_dropout,
)
from gistmill.network.backbones.lstm import LstmBackbone
from gistmill.network.backbones.student import StudentBackbone
from gistmill.network.backbones.transformer import TransformerBackbone
from gistmill.network.concept_pointer import ConceptPointer
from gistmill.network.mixture import Mixture, MixtureInputs, Pointer
from gistmill.network.scoring_heads import ScoringHeads
from gistmill.network.topic_generator import compute_topic_scores, compute_topic_weights
from gistmill.preprocessing.scoring_inputs import ScoringInputs
from gistmill.storage.model_config import ModelConfig
from gistmill.storage.weights import Weights, dequantize_weights, quantize_weights


class Batch(NamedTuple):
    """Training pairs. `*_rows` index the token tables in use; `*_ids` only identify tokens."""

    source_rows: Tensor  # [D, S]
    source_ids: Tensor  # [D, S] -1 for padding
    input_rows: Tensor  # [D, Q]
    recent_ids: Tensor  # [D, Q, 3]
    countdown: Tensor  # [D, Q]
    target_rows: Tensor  # [D, Q] -1 where only a pointer can produce the token
    target_ids: Tensor  # [D, Q] -1 for padding
    instances: Tensor  # [D, M] the distinct source tokens that have concepts
    concept_rows: Tensor  # [D, k, M], where k and M are 0 without concepts
    concept_ids: Tensor  # [D, k, M]
    concept_weights: Tensor  # [D, k, M] 0 where there is no concept
    uniform_samples: Tensor  # [D, M] to select concepts at random, or else [D, 0]
    theta: Tensor  # [D, T], where T is 0 without topics


class TokenScores(NamedTuple):
    log_likelihood: Tensor  # [D, Q], 0 for padding
    coverage_loss: Tensor  # [D, Q]
    encoder_states: Tensor | None = None  # [D, S, size] of the student


class Summarizer(nn.Module):
    """`backbone` under the mixture of `settings`, with `token_count` rows in each of `tables`."""

    def __init__(
        self,
        settings: Settings,
        token_count: int,
        backbone: Backbone,
        heads: ScoringHeads | None = None,
    ) -> None:
        super().__init__()
        self.settings, self.backbone, self.heads = settings, backbone, heads
        self.mixture = Mixture(settings, backbone.gate_size)
        widths = {"embedding": backbone.input_size}
        if not settings.tied_embeddings:
            widths["output"] = backbone.output_size
        tables = {name: torch.randn(token_count, width) * 0.05 for name, width in widths.items()}
        self.tables = nn.ParameterDict({**tables, "bias": torch.zeros(token_count)})
        if settings.topics.enabled:
            table = torch.zeros(token_count, settings.topics.count)
            self.tables["topics"] = nn.Parameter(table, requires_grad=not settings.topics.frozen)
            self.tables["topical"] = nn.Parameter(torch.ones(token_count), requires_grad=False)
        self.concept_pointer = (
            ConceptPointer(settings.concepts) if settings.concepts.enabled else None
        )

    def export_weights(self) -> Weights:
        """Return the weights as stored, with adapters merged and new token tables in int8."""
        weights = {
            name.replace(".base_layer.", "."): value
            for name, value in self.state_dict().items()
            if ".lora_" not in name
        }
        for name, module in self.named_modules():
            if callable(get_delta := getattr(module, "get_delta_weight", None)):
                weights[f"{name}.weight"] = (
                    weights[f"{name}.weight"] + get_delta("default").detach()
                )
        int8_tables = ["topics"] + ["embedding", "output"] * (not self.backbone.is_pretrained)
        arrays = {name: value.cpu().numpy() for name, value in weights.items()}
        return quantize_weights(arrays, [f"tables.{name}" for name in int8_tables])

    def check_weights(self, weights: Weights) -> None:
        """Raise `GistmillError` if the stored `weights` lack one that this network has."""
        if missing_names := self.state_dict().keys() - weights.keys():
            raise GistmillError(
                "The model lacks weights that its settings require: "
                f"{', '.join(sorted(missing_names))}. Copy its directory again."
            )

    def load_weights(self, weights: Weights) -> None:
        """Load the stored `weights`. Raises `GistmillError` if one is missing."""
        self.check_weights(weights)
        self.load_state_dict(
            {k: torch.from_numpy(v) for k, v in dequantize_weights(weights).items()}
        )

    def clone_trainable_weights(self) -> Summarizer:
        """Return a copy that shares the frozen weights."""
        return copy.deepcopy(self, {id(p): p for p in self.parameters() if not p.requires_grad})

    def get_trainable_weights(self) -> Tensors:
        """Return detached views of the trainable weights, by name."""
        return {name: p.detach() for name, p in self.named_parameters() if p.requires_grad}

    def embed(self, tables: Tensors, rows: Tensor) -> Tensor:
        """Return the scaled embeddings at `rows` of `tables`."""
        return functional.embedding(rows, tables["embedding"]) * self.backbone.embedding_scale

    @staticmethod
    def get_output_layer(tables: Tensors) -> tuple[Tensor, Tensor]:
        """Return W_2 and b_2 of Eq. 1 from `tables`."""
        return tables.get("output", tables["embedding"]), tables["bias"]

    def run_head(
        self,
        name: str,
        inputs: ScoringInputs,
        tables: Tensors,
        dropout: DropoutFunction = skip_dropout,
    ) -> tuple[Tensor, ...]:
        """Return the logits of the head `select` or `verify`. `inputs.ids` index `tables`."""
        backbone, heads, (ids, numbers, segments) = self.backbone, self.heads, inputs
        assert isinstance(backbone, StudentBackbone)
        assert heads is not None
        embedded = self.embed(tables, ids)
        if name == "select":
            states = backbone.encode_states(embedded, numbers, dropout)
            return tuple(heads.selector(states, segments, dropout))
        embedded = embedded + heads.verifier.embed_matches(numbers, segments)
        return (heads.verifier(backbone.encode_states(embedded, numbers, dropout), numbers),)

    def forward(
        self,
        batch: Batch,
        tables: Tensors,
        log_weights: Tensor,
        dropout: DropoutFunction = skip_dropout,
    ) -> TokenScores:
        """Score each target token of `batch`.

        The softmax covers the first `len(log_weights)` rows of `tables`. Each stands for
        `exp(log_weights)` tokens: 1 in the full softmax, and more if the row was sampled.
        """
        length = batch.source_rows.shape[1]
        embedded = self.embed(tables, torch.cat([batch.source_rows, batch.input_rows], 1))
        source, previous = embedded.split([length, embedded.shape[1] - length], 1)
        memory, state = self.backbone.encode(source, batch.source_ids, dropout)
        states = memory.get("states")
        decoder_input = DecoderInput(previous, batch.recent_ids, batch.countdown)
        output = self.backbone.decode_teacher_forced(memory, state, decoder_input, dropout)

        weight, bias = self.get_output_layer(tables)
        size, concept, topic = len(log_weights), None, None
        if (pointer := self.concept_pointer) is not None:
            memory = pointer.precompute_memory(batch.concept_ids, batch.concept_weights)
            is_instance = batch.source_ids.int()[:, :, None] == batch.instances.int()[:, None]
            rows = batch.concept_rows.flatten(1)
            scores = output.hidden @ functional.embedding(rows, weight).transpose(1, 2)
            scores = scores + functional.embedding(rows, bias[:, None]).transpose(1, 2)
            samples = batch.uniform_samples if batch.uniform_samples.numel() else None
            weights = pointer(memory, output.attention @ is_instance.float(), scores, samples)
            concept = Pointer(weights, memory["concept_words"])
        if (topics := self.settings.topics).enabled:
            table, mask = tables["topics"][:size], tables["topical"][:size]
            scores = compute_topic_scores(batch.theta[:, None], table, mask, topics)
            topic = compute_topic_weights(scores, log_weights, topics)

        logits = functional.linear(output.hidden, weight[:size], bias[:size] + log_weights)
        inputs = MixtureInputs(
            output, logits, Pointer(output.attention, batch.source_ids), concept, topic
        )
        parts = self.mixture.compute_source_log_probabilities(
            inputs, batch.target_rows, batch.target_ids
        )
        is_token = batch.target_ids >= 0
        log_likelihood = parts.logsumexp(-1) * is_token
        if not self.settings.coverage:
            return TokenScores(log_likelihood, torch.zeros_like(log_likelihood), states)
        return TokenScores(log_likelihood, compute_coverage_loss(output.attention) * is_token)


def create_backbone(config: ModelConfig) -> Backbone:
    """Return the LSTM, the student or the Transformer that `config` describes."""
    if config.transformer is None:
        return LstmBackbone(config.settings)
    if config.is_student:
        return StudentBackbone(config.settings, config.transformer)
    prompt_length = config.subwords.prompt_length if config.subwords else 0
    is_pretrained = config.pretrained is not None
    return TransformerBackbone(config.settings, config.transformer, prompt_length, is_pretrained)


def create_network(config: ModelConfig, weights: Weights | None = None) -> Summarizer:
    """Return the network of `config`, with the stored `weights` if they are given."""
    heads = ScoringHeads(config.transformer) if config.has_heads and config.transformer else None
    network = Summarizer(config.settings, config.token_count, create_backbone(config), heads)
    if weights is not None:
        network.load_weights(weights)
    return network
