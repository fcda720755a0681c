"""The arrays that the selector and the verifier read, in training and in inference."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gistmill.arrays import Ints
from gistmill.preprocessing.features import PADDING, pad_rows
from gistmill.preprocessing.tokenizer import EncodedSource
from gistmill.text.vocabulary import END_WORD, UNK, Vocabulary

MAX_VERIFIED_TOKENS = 160
"""The verifier reads this many tokens of a sentence, and as many of a statement."""

type Tokens = Sequence[str]


class ScoringInputs(NamedTuple):
    """NumPy arrays or tensors."""

    ids: Any  # [D, S] vocabulary ids
    token_numbers: Any  # [D, S] equal for equal tokens, and PADDING past the end
    segments: Any  # [D, N, S] sentence membership, or [D, S] with 1 for a statement's tokens


def _number_tokens(rows: Sequence[Tokens], vocabulary: Vocabulary) -> tuple[Ints, Ints]:
    width, get_id, numbers = max(map(len, rows)), vocabulary.ids.get, dict[str, int]()
    return (
        pad_rows([[get_id(token, UNK) for token in row] for row in rows], width, UNK),
        pad_rows([[numbers.setdefault(t, len(numbers)) for t in r] for r in rows], width, PADDING),
    )


def build_selector_inputs(
    sources: Sequence[EncodedSource], vocabulary: Vocabulary
) -> ScoringInputs:
    """Return the selector's inputs for `sources`, whose passages have `sentence_ends`."""
    ids, numbers = _number_tokens([source.tokens for source in sources], vocabulary)
    rows = [np.searchsorted(s.passage.sentence_ends, s.word_positions, "right") for s in sources]
    indices = pad_rows([row.tolist() for row in rows], ids.shape[1], PADDING)
    membership = indices[:, None] == np.arange(indices.max() + 1)[:, None]
    return ScoringInputs(ids, numbers, membership.astype(np.float32))


def build_verifier_inputs(
    pairs: Sequence[tuple[Tokens, Tokens]], vocabulary: Vocabulary
) -> ScoringInputs:
    """Return the verifier's inputs for `pairs` of a source sentence and a statement."""
    sides = [[[*side[:MAX_VERIFIED_TOKENS], END_WORD] for side in pair] for pair in pairs]
    ids, numbers = _number_tokens([first + second for first, second in sides], vocabulary)
    segments = [[0] * len(first) + [1] * len(second) for first, second in sides]
    return ScoringInputs(ids, numbers, pad_rows(segments, ids.shape[1], 0))
