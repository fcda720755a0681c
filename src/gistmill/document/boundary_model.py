"""The bundled evidence for sentence boundaries, which `recipes/sentence_boundaries.py` learns."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

LEXICON_PATH = Path(__file__).parent / "data" / "sentence_lexicon.json"
WEIGHTS_PATH = LEXICON_PATH.with_name("sentence_boundaries.safetensors")
CONTEXT_WORDS = 5
"""How many words the scorer reads on each side of a boundary."""
UNKNOWN_ID = 0
_BATCH_SIZE = 4096


class Lexicon(NamedTuple):
    """Statistics of English words. All entries are in lower case, without a final period."""

    word_ids: dict[str, int]
    """The scorer's vocabulary."""
    common_words: frozenset[str]
    """Words that are seldom capitalized inside a sentence."""
    sentence_starters: frozenset[str]
    """Words that often start a sentence."""
    prefixes: frozenset[str]
    """Abbreviations that do not end a sentence, such as "mr" and "e.g"."""


@cache
def load_lexicon() -> Lexicon:
    """Return the bundled `Lexicon`."""
    fields = json.loads(LEXICON_PATH.read_bytes())
    word_ids = index_vocabulary(fields.pop("vocabulary").split())
    return Lexicon(word_ids, **{name: frozenset(words.split()) for name, words in fields.items()})


@cache
def _load_weights() -> dict[str, NDArray[np.float32]]:
    return {name: array.astype(np.float32) for name, array in load_file(WEIGHTS_PATH).items()}


def index_vocabulary(vocabulary: Sequence[str]) -> dict[str, int]:
    """Return the id of each word of `vocabulary`."""
    return {word: index for index, word in enumerate(vocabulary, UNKNOWN_ID + 1)}


def normalize_word(word: str) -> str:
    """Return `word` in lower case, without surrounding punctuation."""
    return word.lower().replace("’", "'").strip(".,;:!?\"'“”‘()[]")


def encode_contexts(words: Sequence[str], word_ids: Mapping[str, int]) -> NDArray[np.int32]:
    """Return the ids around the boundary before each of `words`: [words, 2 * CONTEXT_WORDS]."""
    padding = [UNKNOWN_ID] * CONTEXT_WORDS
    ids = [word_ids.get(word) or word_ids.get(normalize_word(word), UNKNOWN_ID) for word in words]
    padded = np.array(padding + ids + padding, np.int32)
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * CONTEXT_WORDS)[:-1]


def score_boundaries(words: Sequence[str]) -> NDArray[np.float32]:
    """Return a logit for a sentence starting at each of `words`, ignoring case and punctuation."""
    weights = _load_weights()
    contexts = encode_contexts(words, load_lexicon().word_ids)
    logits = np.empty(len(words), np.float32)
    for start in range(0, len(words), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        inputs = weights["embedding.weight"].take(contexts[batch], axis=0)
        hidden = inputs.reshape(len(inputs), -1) @ weights["hidden.weight"].T
        hidden = np.maximum(hidden + weights["hidden.bias"], 0)
        logits[batch] = hidden @ weights["output.weight"][0] + weights["output.bias"]
    return logits
