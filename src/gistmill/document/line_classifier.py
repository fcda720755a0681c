"""Classify one line or paragraph by its own text, with a small network over sparse features.

`recipes/line_classifier.py` trains the weights.
"""

import re
import unicodedata
from bisect import bisect
from collections.abc import Container
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from gistmill.document.lines import ends_sentence

type LineLabel = Literal["heading", "metadata", "credit", "caption"]

LABELS: tuple[LineLabel, ...] = get_args(LineLabel.__value__)
WEIGHTS_PATH = Path(__file__).parent / "data" / "line_classifier.safetensors"
MAX_LINE_LENGTH = 600
"""A longer paragraph is prose."""

_HEAD_TOKEN_COUNT = 16
_TAIL_TOKEN_COUNT = 12
# Scripts without spaces count two characters as one token.
_TOKEN = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|(?:[A-Z]'(?=[A-Z]))?[^\W\d_]+|\d+|\S")
_LAST_SEGMENT = re.compile(
    r"(?s:.*)(?:(?<=[a-z\d)\"]{2})[.?!]\"? ?(?=[A-Z©(\[|])| (?=[(\[|©]))(.+)"
)
_LENGTH_BINS = (2, 3, 4, 5, 7, 9, 12, 15, 19, 24, 32, 48)
_PUNCTUATION = str.maketrans("“”‘’«»„–—•。！？؟।۔：（）／，、；", '""\'\'"""--·.!??..:()/,,;')


class LineClass(NamedTuple):
    """What a line most likely is if it is not prose."""

    label: LineLabel
    score: float
    """The log odds of `label` against prose."""
    caption_score: float
    """The log odds of a caption against prose."""


class _Weights(NamedTuple):
    feature_indexes: dict[str, int]
    embeddings: NDArray[np.float32]
    output_weights: NDArray[np.float32]


PROSE = LineClass("caption", float("-inf"), float("-inf"))


@lru_cache(maxsize=16_384)
def _compute_shape(token: str) -> str:
    if token.isdecimal():
        return "9" * min(len(token), 5)
    if not token[0].isalpha():
        return token if token.isascii() or token in "©·…" else "*"
    if token.islower():
        return "a" if len(token) < 4 else "aa"
    if token.isupper():
        return "A" if len(token) == 1 else "AA"
    return "Aa" if token[0].isupper() else "x"


@lru_cache(maxsize=16_384)
def _compute_inflection(token: str) -> str:
    """Return a short word itself, and a longer word's suffix: captions are in the present tense."""
    if not token.islower():
        return _compute_shape(token)
    if len(token) <= 3:
        return token
    return next((f"-{end}" for end in ("ss", "s", "ed", "ing", "ly") if token.endswith(end)), "-")


def _shorten_text(text: str) -> str:
    """Return the whole words at the start and the end of `text`, with ASCII punctuation."""
    if len(text) > 200:
        head, tail = text[:100], text[-90:]
        text = f"{head.rpartition(' ')[0] or head} {tail.partition(' ')[2] or tail}"
    return text if text.isascii() else text.translate(_PUNCTUATION)


def _extract_segment_features(text: str) -> list[str]:
    """Describe what follows the last sentence or opens the last bracket, where a credit goes."""
    if not (segment := _LAST_SEGMENT.match(text[-90:])):
        return []
    words = segment[1].split()
    lower_count = min(sum(map(str.islower, words)), 4)
    marks = "".join(mark for mark in "/:©([|" if mark in segment[1])
    return [
        f"segment {min(len(words), 8)} {lower_count} {text[-1] == '.'}",
        f"segment {marks} {lower_count}",
        f"w{words[0].strip('([:.,').lower()} segment",
    ]


def extract_features(text: str, vocabulary: Container[str]) -> list[str]:
    """Return the features of `text`: its length, capitalization, and first and last tokens.

    A feature that names a word starts with "w". `vocabulary` tells common words from names.
    """
    word_count, text = text.count(" ") + 1, _shorten_text(text)
    tokens = _TOKEN.findall(text)
    length = bisect(_LENGTH_BINS, max(word_count, len(tokens) // 2))
    tokens[_HEAD_TOKEN_COUNT:-_TAIL_TOKEN_COUNT] = []
    shapes = list(map(_compute_shape, tokens))
    words = ["w" + token.lower() for token in tokens]
    lower_count = shapes.count("a") + shapes.count("aa")
    is_sentence = ends_sentence(text)
    tail = shapes[-6:]
    features = [
        "bias",
        f"length {length} {is_sentence}",
        f"lower {lower_count * 6 // len(shapes)} {length // 4} {is_sentence}",
        f"lower count {min(lower_count, 8)}",
        f"tail lower {tail.count('a') + tail.count('aa')} {tail[-1]}",
        f"first {' '.join(shapes[:2])}",
        f"first {' '.join(shapes[:3])}$",
        f"last {' '.join(tail[-2:])}",
        f"last {' '.join(tail[-3:])}$",
        f"{words[0]} first",
        f"{words[0]} before {''.join(shapes[1:2])}",
        f"{words[-1]} last",
        *words,
        *[f"pair {a} {b}" for a, b in pairwise(shapes[-_TAIL_TOKEN_COUNT:])],
        *[f"{word} tail" for word in words[-8:]],
        *[f"{a} then {b}" for a, b in pairwise(words) if b in ("w,", "w)", "w:")],
        *[f"head {a} {b}" for a, b in pairwise(map(_compute_inflection, tokens[:10]))],
        *_extract_segment_features(text),
    ]
    if length < 6:
        pairs = zip(words, shapes, strict=True)
        features += [f"w? {word in vocabulary} {shape}" for word, shape in pairs]
    return features


@cache
def _load_weights() -> _Weights:
    arrays = safetensors.numpy.load_file(WEIGHTS_PATH)
    features = msgspec.json.decode(arrays["features"].tobytes(), type=list[str])
    return _Weights(
        {feature: index for index, feature in enumerate(features)},
        arrays["embeddings"].astype(np.float32),
        arrays["output_weights"],
    )


def classify_line(text: str) -> LineClass:
    """Return the class of `text`, a line or paragraph that is not blank and has no line break."""
    if len(text) > MAX_LINE_LENGTH:
        return PROSE
    feature_indexes, embeddings, output_weights = _load_weights()
    normalized = unicodedata.normalize("NFC", " ".join(text.split()))
    features = extract_features(normalized, feature_indexes)
    indexes = [
        feature_indexes[feature]
        for feature in dict.fromkeys(features)
        if feature in feature_indexes
    ]
    hidden = np.maximum(embeddings.take(indexes, axis=0).sum(axis=0), 0)
    scores = (output_weights @ hidden).tolist()
    return LineClass(
        LABELS[scores.index(max(scores))], max(scores), scores[LABELS.index("caption")]
    )
