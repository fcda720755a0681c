"""The network over extended ids. The PyTorch engine runs these methods; the export traces them."""

import torch
from torch import Tensor
from torch.nn import functional

from gistmill.decoding.engine import SOURCES
from gistmill.network.backbones.base import (
    MASKED_LOGIT,
    DecoderInput,
    DecoderOutput,
    DropoutFunction,
    Tensors,
    skip_dropout,
)
from gistmill.network.mixture import MixtureInputs, Pointer
from gistmill.network.summarizer import Summarizer
from gistmill.network.topic_generator import compute_topic_scores, compute_topic_weights
from gistmill.preprocessing.features import DecoderStepInputs, EncoderInputs
from gistmill.text.vocabulary import UNK


class ShortlistDecoder:
    """`network` with a softmax over the first `shortlist_size` tokens and each document's own.

    `tables` replaces the network's token tables, as training does with a subset of their rows.
    """

    def __init__(
        self, network: Summarizer, shortlist_size: int, tables: Tensors | None = None
    ) -> None:
        self.network, self.shortlist_size, self._tables = network, shortlist_size, tables

    @property
    def tables(self) -> Tensors:
        return self._tables or dict(self.network.tables)

    def encode(self, inputs: EncoderInputs) -> tuple[Tensors, Tensors]:
        """Return the memory of `inputs` and the initial decoder state."""
        memory, state = self.encode_source(inputs)
        return memory | self.precompute_mixture_memory(inputs), state

    def encode_source(
        self, inputs: EncoderInputs, dropout: DropoutFunction = skip_dropout
    ) -> tuple[Tensors, Tensors]:
        """Return the backbone's part of the memory of `inputs`, and the initial state."""
        embedded = self.network.embed(self.tables, inputs.ids)
        return self.network.backbone.encode(embedded, inputs.extended_ids, dropout)

    def precompute_mixture_memory(self, inputs: EncoderInputs) -> Tensors:
        """Return the mixture's part of the memory of `inputs`."""
        network, tables, size, ids = (
            self.network,
            self.tables,
            self.shortlist_size,
            inputs.document_token_ids,
        )
        weight, bias = network.get_output_layer(tables)
        memory = {
            "columns": inputs.extended_ids.clamp(min=UNK),
            "own_weight": functional.embedding(ids, weight).transpose(1, 2),
            "own_bias": torch.where(ids != UNK, bias[ids], MASKED_LOGIT)[:, None],
        }
        if network.concept_pointer is not None:
            concepts = inputs.concept_extended_ids
            memory |= network.concept_pointer.precompute_memory(concepts, inputs.concept_weights)
            memory["instances"] = inputs.instances.clamp(min=UNK)
            # An out-of-vocabulary concept takes the logit of UNK.
            memory["scored_as"] = torch.where(inputs.concept_ids != UNK, concepts, UNK).flatten(1)
        if (settings := network.settings.topics).enabled:
            theta, table, mask = inputs.theta[:, None], tables["topics"], tables["topical"]
            shared = compute_topic_scores(theta, table[:size], mask[:size], settings)
            extra = compute_topic_scores(
                theta, functional.embedding(ids, table), mask[ids], settings
            )
            weights = compute_topic_weights(torch.cat([shared, extra], -1), 0, settings)
            memory |= {"theta": theta, "topic": weights}
        return memory

    def build_mixture_inputs(self, memory: Tensors, output: DecoderOutput) -> MixtureInputs:
        """Return each source's weights over the extended ids, given the decoder's `output`."""
        weight, bias = self.network.get_output_layer(self.tables)
        size, concept = self.shortlist_size, None
        shared = functional.linear(output.hidden, weight[:size], bias[:size])
        logits = torch.cat([shared, output.hidden @ memory["own_weight"] + memory["own_bias"]], -1)
        copy = Pointer(output.attention, memory["columns"]).scatter_by_token(logits)
        if self.network.concept_pointer is not None:
            assert copy.token_weights is not None
            scores, attention = (
                values.gather(-1, memory[name][:, None].expand(-1, logits.shape[1], -1))
                for values, name in ((logits, "scored_as"), (copy.token_weights, "instances"))
            )
            weights = self.network.concept_pointer(memory, attention, scores, None)
            concept = Pointer(weights, memory["concept_words"]).scatter_by_token(logits)
        return MixtureInputs(output, logits, copy, concept, memory.get("topic"))

    def advance(
        self, memory: Tensors, state: Tensors, inputs: DecoderStepInputs
    ) -> tuple[MixtureInputs, Tensors]:
        """Run one decoder step on `inputs`. Returns the mixture's inputs and the new state."""
        embedded = self.network.embed(self.tables, inputs.ids)
        decoder_input = DecoderInput(embedded, inputs.recent_ids, inputs.countdown)
        output, state = self.network.backbone.decode_step(memory, state, decoder_input)
        return self.build_mixture_inputs(memory, output), state

    def select_top_tokens(
        self, mixture_inputs: MixtureInputs, banned_ids: Tensor, count: Tensor
    ) -> tuple[Tensor, ...]:
        """Return the `count` highest probabilities outside `banned_ids`, and their extended ids."""
        distribution = self.network.mixture.compute_distribution(mixture_inputs)
        # As an int, `count` would be a constant of the exported graph.
        return tuple(distribution.scatter(-1, banned_ids, 0.0).topk(count, 2))  # type: ignore[arg-type]

    def attribute_tokens(
        self, memory: Tensors, mixture_inputs: MixtureInputs, extended_ids: Tensor, ids: Tensor
    ) -> tuple[Tensor, ...]:
        """Return the fields of `TokenAttribution` for `extended_ids` and `ids` [D, K]."""
        mixture, (_, _, copy, concept, topic) = self.network.mixture, mixture_inputs
        logs = mixture.compute_source_log_probabilities(mixture_inputs, extended_ids, extended_ids)
        parts = logs.softmax(-1).split(1, -1)
        shares_by_source = dict(zip(mixture.sources, parts, strict=True))
        copy_positions = copy.select_token(extended_ids).argmax(-1)
        shares = torch.cat([shares_by_source.get(name, 0 * parts[0]) for name in SOURCES], -1)
        concept_positions, topics = 0 * copy_positions, 0 * copy_positions
        if concept is not None:
            index = concept.select_token(extended_ids).argmax(-1) % memory["instances"].shape[1]
            concept_positions = copy.select_token(memory["instances"].gather(1, index)).argmax(-1)
        if topic is not None:
            rows = functional.embedding(ids, self.tables["topics"])
            topics = (memory["theta"].log() + rows).argmax(-1)
        return shares, copy_positions, concept_positions, topics
