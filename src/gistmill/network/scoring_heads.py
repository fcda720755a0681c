"""The selector and the verifier: two heads on the student's encoder. N is sentences."""

from typing import NamedTuple

import torch
from msgspec import structs
from torch import Tensor, nn
from torch.nn import functional

from gistmill.config.transformer import TransformerConfig
from gistmill.network.backbones.base import MASKED_LOGIT, DropoutFunction, zero_initialize
from gistmill.network.backbones.layers import TransformerEncoder

_POSITION_COUNT = 64
_MATCH_FEATURE_COUNT = 16


class SelectorLogits(NamedTuple):
    summary: Tensor  # [D, N] that a summary uses the sentence
    headline: Tensor  # [D, N] of a softmax over the sentence that states the main point
    tokens: Tensor  # [D, S] that a summary uses the token


class Selector(nn.Module):
    """Pools each sentence's states, and compares the sentences in one Transformer layer."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        stack = structs.replace(
            config.encoder, layers=1, inner_size=config.size, positions=_POSITION_COUNT
        )
        self.context = TransformerEncoder(structs.replace(config, encoder=stack), is_decoder=False)
        self.length = zero_initialize(nn.Linear(1, config.size))
        self.sentence_output = nn.Linear(config.size, 2)
        self.token_output, self.token_prior = nn.Linear(config.size, 1), nn.Linear(config.size, 1)
        self.position_bias = nn.Parameter(
            torch.arange(_POSITION_COUNT).log1p()[:, None] * torch.tensor([-0.6, -1.2])
        )

    def forward(
        self, states: Tensor, membership: Tensor, dropout: DropoutFunction
    ) -> SelectorLogits:
        """`membership` [D, N, S] is 1 where a token belongs to a sentence, and otherwise 0."""
        lengths = membership.sum(-1, keepdim=True)
        pooled = (membership / lengths.clamp(min=1)) @ states + self.length((1 + lengths).log())
        padding = (lengths == 0).float() * MASKED_LOGIT
        hidden = self.context(pooled.float(), padding.transpose(1, 2)[:, None], dropout)
        positions = torch.arange(hidden.shape[1], device=hidden.device)
        bias = functional.embedding(positions.clamp(max=_POSITION_COUNT - 1), self.position_bias)
        logits = self.sentence_output(hidden).float() + bias + padding
        tokens = self.token_output(states) + membership.transpose(1, 2) @ self.token_prior(hidden)
        return SelectorLogits(logits[..., 0], logits[..., 1], tokens[..., 0].float())


class Verifier(nn.Module):
    """Scores a source sentence and a statement that the encoder reads as one sequence."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.features = zero_initialize(nn.Embedding(_MATCH_FEATURE_COUNT, size))
        self.hidden, self.output = nn.Linear(size, size), nn.Linear(size, 1)

    def embed_matches(self, ids: Tensor, is_statement: Tensor) -> Tensor:
        """Embed each token's side, and whether it and its two bigrams occur on the other side.

        `ids` [D, S] identify tokens, and `is_statement` [D, S] is 0 or 1.
        """
        is_opposite = is_statement[:, :, None] != is_statement[:, None]
        matches = ((ids[:, :, None] == ids[:, None]) & is_opposite & (ids[:, None] >= 0)).float()
        before = matches * functional.pad(matches, (1, 0, 1, 0))[:, :-1, :-1]
        after = matches * functional.pad(matches, (0, 1, 0, 1))[:, 1:, 1:]
        features = 2 * matches.amax(-1) + 4 * before.amax(-1) + 8 * after.amax(-1)
        embedded: Tensor = self.features(is_statement + features.long())
        return embedded

    def forward(self, states: Tensor, ids: Tensor) -> Tensor:
        """Return the logits [D] that the statement is supported. One wrong token can reject it."""
        faults = self.output(functional.gelu(self.hidden(states)))[..., 0].float()
        logits: Tensor = 4 - (3 * faults + (ids < 0).float() * MASKED_LOGIT).logsumexp(-1)
        return logits


class ScoringHeads(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.selector, self.verifier = Selector(config), Verifier(config.size)
