"""Score every sentence of a document with a small learned model. `recipes/salience.py` trains it.

One hidden layer reads embeddings of a sentence's words, of the previous sentence's and of the
document's, with position and centrality features. In another language only the features apply.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import safetensors.numpy

from gistmill.arrays import Floats, Ints
from gistmill.preprocessing.sentence_table import SentenceTable

WEIGHTS_PATH = Path(__file__).parent / "data" / "salience.safetensors"

_LEAD_TOKENS = 80
_MAX_POSITION = 300
"""Positions and sentence counts are clipped to this, so features stay in the training range."""


class Lexicon:
    """Frequent `words`, by descending document frequency. Id 0 stands for any other word."""

    def __init__(self, words: Sequence[str]) -> None:
        self._ids = {word: index for index, word in enumerate(words, 1)}

    def find_ids(self, words: Sequence[str]) -> Ints:
        return np.array([self._ids.get(word, 0) for word in words], np.int64)

    def compute_rarities(self, words: Sequence[str]) -> Floats:
        """Return a weight for each of `words`, from near 0 for the most frequent to 1."""
        ids, size = self.find_ids(words), len(self._ids) + 1
        rarities: Floats = (np.log1p(np.where(ids, ids, size)) / np.log1p(size)) ** 2
        return rarities


class SalienceModel(NamedTuple):
    lexicon: Lexicon
    weights: Mapping[str, Floats]


@cache
def load_salience_model() -> SalienceModel:
    arrays = safetensors.numpy.load_file(WEIGHTS_PATH)
    words = msgspec.json.decode(arrays.pop("words").tobytes(), type=list[str])
    return SalienceModel(Lexicon(words), {k: v.astype(np.float32) for k, v in arrays.items()})


def compute_term_weights(table: SentenceTable, lexicon: Lexicon) -> Floats:
    """Return a weight per term, which is high if it is rare in general and not ubiquitous here."""
    rarities = np.ones(len(table.term_ids) + 1)
    np.minimum.at(rarities, table.terms_by_word, lexicon.compute_rarities(table.vocabulary))
    counts = np.bincount(table.terms, minlength=len(table.term_ids)).clip(1)
    weights: Floats = rarities[:-1] * np.sqrt(np.log1p(len(table) / counts))
    return weights


def _compute_term_features(table: SentenceTable, term_weights: Floats) -> list[Floats]:
    """Return each sentence's centrality, its overlap with the lead, and what it introduces."""
    terms, rows, weights = table.terms, table.term_rows, term_weights[table.terms]
    recurrences = np.log(np.bincount(terms)[terms])
    is_first, in_lead = np.zeros(len(terms), bool), np.zeros(len(term_weights), bool)
    parts = table.part_starts[rows]
    is_first[np.unique(parts * len(term_weights) + terms, return_index=True)[1]] = True
    in_lead[terms[table.offsets[rows] - table.offsets[parts] < _LEAD_TOKENS]] = True
    masses = table.sum_terms(weights) + 1
    central = table.sum_terms(weights * recurrences)
    introduced = table.sum_terms(weights * recurrences * is_first)
    centralities = central / np.sqrt(masses)
    centralities /= centralities.max() + 1e-6
    padded = np.pad(centralities, 1)
    return [
        centralities,
        padded[:-2],
        padded[2:],
        central / masses / ((central / masses).mean() + 1e-6) / 2,
        introduced / (introduced.max() + 1e-6),
        table.sum_terms(weights * is_first) / masses,
        table.sum_terms(weights * in_lead[terms]) / masses,
        np.log(masses) / 3,
        table.sum_terms(np.ones(len(terms))) / table.token_counts,
    ]


def compute_features(table: SentenceTable, term_weights: Floats) -> Floats:
    """Return the features [sentences, F] of `table` that depend on no particular word."""
    starts = table.part_starts
    positions, sizes = np.arange(len(table)) - starts, np.bincount(starts)[starts]
    tokens_before = table.offsets - table.offsets[starts]
    is_turn = np.full(len(table), float(table.content.has_several_speakers))
    is_question = np.array(["?" in words[-2:] for words in table.sentences], float)
    columns = [
        np.log1p(positions.clip(max=_MAX_POSITION)) / 3,
        np.log1p(tokens_before.clip(max=20 * _MAX_POSITION)) / 6,
        np.log(sizes.clip(max=_MAX_POSITION)) / 3,
        1 / (1 + positions),
        1 / (sizes - positions),
        positions / sizes,
        np.log(table.token_counts) / 3,
        table.token_counts.clip(max=150) / 50,
        is_question,
        np.pad(is_question, (1, 0))[:-1],
        is_turn,
        is_turn * table.starts_block,
    ]
    return np.stack([*columns, *_compute_term_features(table, term_weights)], 1, dtype=np.float32)


def score_salience(table: SentenceTable, term_weights: Floats, is_foreign: bool = False) -> Floats:
    """Return the probability that a summary uses each sentence of the non-empty `table`."""
    lexicon, weights = load_salience_model()
    hidden = compute_features(table, term_weights) @ weights["features"].T + weights["bias"]
    if not is_foreign:
        ids = lexicon.find_ids(table.vocabulary)[table.word_ids]
        sums = np.add.reduceat(weights["embeddings"][ids], table.offsets)
        bags = sums / np.sqrt(table.token_counts)[:, None]
        context = [
            bags,
            np.pad(bags, ((1, 0), (0, 0)))[:-1],
            weights["openers"][ids[table.offsets]],
        ]
        context.append(np.broadcast_to(bags.mean(0), bags.shape))
        hidden += np.concatenate(context, 1) @ weights["context"].T
    logits = np.maximum(hidden, 0) @ weights["output"] + weights["output_bias"]
    probabilities: Floats = 0.5 + 0.5 * np.tanh(logits.astype(float) / 2)
    return probabilities
