"""The mixture: a softmax gate divides each step's probability among the sources of tokens."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gistmill.config.settings import Settings
from gistmill.network.backbones.base import MASKED_LOGIT, DecoderOutput

_EPSILON = 1e-30
_NEW_SOURCE_LOGIT = -8.0


class Pointer(NamedTuple):
    """Weights on N slots that each hold a token. A token's weight is the sum over its slots."""

    weights: Tensor  # [D, Q, N]
    ids: Tensor  # [D, N]
    token_weights: Tensor | None = None  # [D, Q, C]

    def scatter_by_token(self, logits: Tensor) -> Pointer:
        """Return a copy with `token_weights`, where `ids` index the last axis of `logits`."""
        if self.token_weights is not None:
            return self
        index, zeros = self.ids[:, None].expand_as(self.weights), 0 * logits.detach().float()
        return self._replace(token_weights=zeros.scatter_add(-1, index, self.weights.float()))

    def compute_mass(self) -> Tensor:
        """Return [D, Q, 1]. A sum over tokens, unlike one over slots, ignores batch padding."""
        weights = self.weights if self.token_weights is None else self.token_weights
        return weights.sum(-1, keepdim=True)

    def select_token(self, ids: Tensor) -> Tensor:
        """Return the weights [D, Q, N] of the slots that hold each query's token in `ids`."""
        return self.weights * (self.ids[:, None] == ids[..., None]).float()


class MixtureInputs(NamedTuple):
    decoder_output: DecoderOutput
    logits: Tensor  # [D, Q, C] of the vocabulary
    copy: Pointer
    concept: Pointer | None
    topic: Tensor | None  # [D, 1, C]


def _compute_safe_log(values: Tensor) -> Tensor:
    return torch.where(values > 0, (values + _EPSILON).log(), MASKED_LOGIT)


class Mixture(nn.Module):
    """The vocabulary's gate logit is 0, and each other source learns its own.

    With copying alone, the gate is the sigmoid p_gen of Eq. 5. Eq. 8 adds concepts to copying and
    sums to more than 1, so here they have their own share. A source is divided by its total mass,
    and the log of that mass joins its gate logit, so a source with no mass gets no share.
    """

    def __init__(self, settings: Settings, gate_size: int) -> None:
        super().__init__()
        self._in_context = settings.topics.enabled and settings.topics.in_context
        is_enabled = {
            "copy": settings.copy,
            "concept": settings.concepts.enabled,
            "topic": settings.topics.enabled,
        }
        self.sources = ["vocabulary", *(name for name in is_enabled if is_enabled[name])]
        self.gates = nn.ModuleDict({name: nn.Linear(gate_size, 1) for name in self.sources[1:]})

    def suppress_source(self, source: str) -> None:
        """Initialize the gate of `source` to a negligible share, for adding it to a model."""
        nn.init.zeros_(self.gates[source].get_parameter("weight"))
        nn.init.constant_(self.gates[source].get_parameter("bias"), _NEW_SOURCE_LOGIT)

    def _compute_log_scales(self, inputs: MixtureInputs, vocabulary: Tensor) -> Tensor:
        """Return [D, Q, sources]: the log of each source's share divided by its mass."""
        one = torch.ones_like(inputs.decoder_output.attention[..., :1])
        masses = dict.fromkeys(self.sources, one)
        if inputs.concept is not None:
            masses["concept"] = inputs.concept.compute_mass()
        if inputs.topic is not None and self._in_context:
            masses["topic"] = (inputs.topic @ vocabulary.transpose(1, 2)).float().transpose(1, 2)
        logits = one - 1
        if self.gates:  # as one product
            parameters = zip(*(gate.parameters() for gate in self.gates.values()), strict=True)
            gated = functional.linear(inputs.decoder_output.gate_input, *map(torch.cat, parameters))
            logits = torch.cat([logits, gated.float()], -1)
        if all(mass is one for mass in masses.values()):
            return logits.log_softmax(-1)
        log_masses = _compute_safe_log(torch.cat(list(masses.values()), -1))
        return logits - (logits + log_masses).logsumexp(-1, keepdim=True)

    def compute_source_log_probabilities(
        self, inputs: MixtureInputs, logit_indices: Tensor, pointer_ids: Tensor
    ) -> Tensor:
        """Return [D, Q, sources]: the log of each source's part of one token's probability.

        `logit_indices` [D, Q] index that token in the logits, or are -1. `pointer_ids` [D, Q]
        number it as the pointers do.
        """
        index, has_logit = logit_indices.clamp(min=0), logit_indices >= 0
        log_vocabulary = inputs.logits.float().log_softmax(-1)
        generated = log_vocabulary.gather(-1, index[..., None])[..., 0]
        parts = [torch.where(has_logit, generated, MASKED_LOGIT)]
        if "copy" in self.gates:
            parts.append(_compute_safe_log(inputs.copy.select_token(pointer_ids).sum(-1)))
        if inputs.concept is not None:
            parts.append(_compute_safe_log(inputs.concept.select_token(pointer_ids).sum(-1)))
        if inputs.topic is not None:
            topical = _compute_safe_log(inputs.topic[:, 0].gather(-1, index))
            topical = topical + generated * float(self._in_context)
            parts.append(torch.where(has_logit, topical, MASKED_LOGIT))
        vocabulary = log_vocabulary.exp() if self._in_context else log_vocabulary
        return self._compute_log_scales(inputs, vocabulary) + torch.stack(parts, -1)

    def compute_distribution(self, inputs: MixtureInputs) -> Tensor:
        """Return the probabilities [D, Q, C], where the pointers of `inputs` index its logits."""
        vocabulary = inputs.logits.float().softmax(-1)
        scales = self._compute_log_scales(inputs, vocabulary).clamp(max=60).exp().split(1, -1)
        scale = dict(zip(self.sources, scales, strict=True))
        if inputs.topic is None:
            mixed: Tensor = scale["vocabulary"] * vocabulary
        elif self._in_context:
            mixed = (scale["vocabulary"] + scale["topic"] * inputs.topic) * vocabulary
        else:
            mixed = scale["vocabulary"] * vocabulary + scale["topic"] * inputs.topic
        for name, pointer in (("copy", inputs.copy), ("concept", inputs.concept)):
            if pointer is not None and name in scale:
                mixed = mixed + scale[name] * pointer.scatter_by_token(inputs.logits).token_weights
        return mixed
