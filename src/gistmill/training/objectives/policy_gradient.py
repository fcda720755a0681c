"""Self-critical policy gradient (concept paper, Eq. 10), mixed with maximum likelihood."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from gistmill.inference.length import estimate_target_length
from gistmill.network.backbones.base import MASKED_LOGIT, Tensors
from gistmill.network.decoding import ShortlistDecoder
from gistmill.network.summarizer import Summarizer
from gistmill.preprocessing.features import PADDING, EncoderInputs, pad_rows
from gistmill.storage.model_config import ModelConfig
from gistmill.text.vocabulary import END, UNK
from gistmill.training.batching import MIN_VALIDATION_INTERVAL, BatchSampler
from gistmill.training.examples import EncodedPair, PairEncoder
from gistmill.training.objectives.base import (
    Losses,
    LossFunction,
    Objective,
    ObjectiveFactory,
    TrainingContext,
    TrainingStep,
    create_dropout,
)
from gistmill.training.objectives.reward import RewardFunction, SampledSummary, compute_rewards
from gistmill.training.objectives.rollouts import Rollouts
from gistmill.training.objectives.rouge_validator import RougeValidator
from gistmill.training.request import TrainingRequest

_MAX_LENGTH_RATIO = 1.6
"""A rollout stops at this multiple of its target length."""
_TRAINING_PAIRS_PER_VALIDATION_PAIR = 5


class PolicyGradient:
    """Builds steps that score rollouts and references over the shortlist, as decoding does."""

    def __init__(self, context: TrainingContext, reward: RewardFunction | None) -> None:
        self._config, self._workers, self._seed = context.config, context.workers, context.seed
        self._settings, self._reward = context.config.settings, reward
        self._encoder = PairEncoder(context.dataset, context.config, context.concepts)
        self._sampler = BatchSampler(context.dataset, self._settings, context.seed)

    def build_step(self, step: int) -> TrainingStep:
        inputs, pairs = self._encoder.encode(self._sampler.sample_pairs(step))
        is_used = np.arange(self._config.token_count) < self._config.shortlist_size
        is_used[inputs.ids] = is_used[inputs.document_token_ids] = True
        local_rows = is_used.cumsum() - 1
        # `concept_ids` are only compared with UNK, so they need no mapping.
        inputs = inputs._replace(
            ids=local_rows[inputs.ids], document_token_ids=local_rows[inputs.document_token_ids]
        )
        shards: list[LossFunction] = [
            partial(
                self._compute_losses,
                EncoderInputs(*(array[shard] for array in inputs)),
                pairs[shard],
                hash((self._seed, step, index)),
            )
            for index, shard in enumerate(self._workers.split_shards(len(pairs)))
        ]
        rows, token_count = np.flatnonzero(is_used), sum(len(pair.target_ids) for pair in pairs)
        return TrainingStep(torch.from_numpy(rows), len(rows), shards, token_count, len(pairs))

    def _compute_advantages(
        self, rollouts: torch.Tensor, pairs: list[EncodedPair], target_lengths: list[int]
    ) -> torch.Tensor:
        """Return [D, samples]: each sample's reward minus the greedy summary's."""
        samples, decode_words = [], self._encoder.tokenizer.decode_words
        for summaries, pair, length in zip(rollouts.tolist(), pairs, target_lengths, strict=True):
            word_count = length * min(1, len(pair.reference) / max(1, len(pair.target_ids) - 1))
            for ids in summaries:
                words = decode_words([i for i in ids if i not in (END, PADDING)], pair.extra_tokens)
                samples.append(
                    SampledSummary(words, END in ids, word_count, pair.reference, pair.document)
                )
        rewards = compute_rewards(samples, self._settings, self._reward).reshape(len(pairs), -1)
        return torch.from_numpy(rewards[:, 1:] - rewards[:, :1]).float()

    def _compute_losses(
        self,
        inputs: EncoderInputs,
        pairs: list[EncodedPair],
        seed: int,
        network: Summarizer,
        tables: Tensors,
    ) -> Losses:
        settings, device = self._settings, self._workers.device
        to_tensor, sample_count = partial(torch.tensor, device=device), settings.reinforce.samples
        decoder = ShortlistDecoder(network, self._config.shortlist_size, tables)
        dropout = create_dropout(settings.dropout, ~seed, device)
        rollouts = Rollouts(decoder, EncoderInputs(*map(to_tensor, inputs)), dropout)
        lengths = [estimate_target_length(self._config, pair.source_length) for pair in pairs]
        max_length, generator = (
            int(_MAX_LENGTH_RATIO * max(lengths)) + 2,
            torch.Generator(device).manual_seed(seed),
        )
        summaries = rollouts.sample(to_tensor(lengths), max_length, sample_count, generator)
        advantages = self._compute_advantages(summaries, pairs, lengths).to(device)

        # Each document's reference replaces its greedy summary.
        references = [pair.target_ids for pair in pairs]
        width = max(summaries.shape[2], *map(len, references))
        summaries = torch.nn.functional.pad(
            summaries, (0, width - summaries.shape[2]), value=PADDING
        )
        summaries[:, 0] = to_tensor(pad_rows(references, width, PADDING))
        all_lengths = [
            [len(r) - 1, *[n] * sample_count] for r, n in zip(references, lengths, strict=True)
        ]
        log_probabilities, coverage_loss, _ = rollouts.score(summaries, to_tensor(all_lengths))

        is_reachable = (summaries[:, 0] != UNK) & (log_probabilities[:, 0] > MASKED_LOGIT / 2)
        reference_loss = -(log_probabilities[:, 0] * is_reachable).sum()
        policy_loss = -(advantages * log_probabilities[:, 1:].sum(-1)).mean(1).sum()  # Eq. 10
        supervised_loss = reference_loss + settings.coverage_weight * coverage_loss[:, 0].sum()
        weight = settings.reinforce.share
        return Losses(reference_loss, weight * policy_loss + (1 - weight) * supervised_loss)


class PolicyGradientFactory(ObjectiveFactory):
    """Maximizes `reward`, or ROUGE if that is None."""

    extends_vocabulary = False

    def __init__(self, reward: RewardFunction | None) -> None:
        self._reward = reward

    def describe_run(self, request: TrainingRequest) -> str:
        if (reward := self._reward) is None:
            return "Reinforced on ROUGE"
        return f"Reinforced on the reward `{getattr(reward, '__name__', type(reward).__name__)}`"

    def configure_model(self, config: ModelConfig, request: TrainingRequest) -> ModelConfig:
        """Keep the parent's lengths and, unless the request changes them, its concepts."""
        assert request.parent is not None
        parent = request.parent.config
        if (
            request.options.concepts is None
            and parent.settings.concepts == config.settings.concepts
        ):
            config = replace(config, concepts=parent.concepts)
        return replace(config, lengths=request.inherit_lengths(config))

    def create_objective(self, context: TrainingContext) -> Objective:
        settings, validator = context.config.settings, RougeValidator(context, self._reward)
        interval = _TRAINING_PAIRS_PER_VALIDATION_PAIR * len(validator.pairs) // settings.batch_size
        build_step = PolicyGradient(context, self._reward).build_step
        return Objective(
            build_step, validator, max(MIN_VALIDATION_INTERVAL, interval), settings.reinforce.rate
        )
