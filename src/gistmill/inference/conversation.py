"""Adjust sentence scores for a conversation: skip small talk, and prefer its outcome."""

import re

import numpy as np

from gistmill.arrays import Floats
from gistmill.inference.antecedents import is_reply, measure_connective
from gistmill.preprocessing.sentence_table import SentenceTable

OUTCOME_SCORE = 0.8
"""The score of the last informative turn of a thread, as a fraction of the highest score."""
SUPERSEDED_FACTOR, COURTESY_FACTOR = 0.2, 0.01
_MAX_THREAD_TURNS = 40
"""A longer conversation is a meeting, whose last turn is rarely its outcome."""
_MIN_OUTCOME_TERMS, _MAX_CORRECTION_DISTANCE = 3, 40
_COURTESY = re.compile(
    r"\b(?:hello|hi|hey|thanks?|welcome|(?:good)?bye|good (?:morning|afternoon|evening)"
    r"|how are you|to (?:meet|see) you)\b"
)
_CORRECTION = re.compile(
    r"^(?:actually|correction|update|sorry) [,:]|\b(?:change of plans?|scratch that|no longer"
    r"|(?:is|'s|called) off(?! \w)|cancell?ed|postponed|rescheduled|instead(?! of))\b"
)


def _apply_correction(table: SentenceTable, scores: Floats, index: int) -> None:
    """Give sentence `index` the score of the earlier one that shares the most terms with it."""
    terms = set(table.get_terms(index).tolist())
    earlier = range(max(0, index - _MAX_CORRECTION_DISTANCE), index)
    overlaps = [len(terms.intersection(table.get_terms(i).tolist())) for i in earlier]
    if any(overlaps):
        superseded = max(zip(overlaps, scores[earlier], earlier, strict=True))[2]
        scores[index] = max(scores[index], scores[superseded])
        scores[superseded] *= SUPERSEDED_FACTOR


def _raise_outcome(table: SentenceTable, scores: Floats, is_statement: list[bool]) -> None:
    """Scale up the statements of the last turn that has an informative one."""
    is_informative = np.bincount(table.term_rows, minlength=len(table)) >= _MIN_OUTCOME_TERMS
    candidates = np.flatnonzero(is_informative & is_statement)
    if len(candidates):
        turn = table.blocks[candidates[-1]]
        outcome = [index for index in candidates.tolist() if table.blocks[index] is turn]
        scores[outcome] *= max(1.0, OUTCOME_SCORE * float(scores.max() / scores[outcome].max()))


def adjust_conversation_scores(table: SentenceTable, scores: Floats, has_outcome: bool) -> None:
    """Modify `scores` in place. With `has_outcome`, a thread's last turn gains."""
    texts = [" ".join(words[measure_connective(words) :]) for words in table.sentences]
    is_courtesy = np.array([_COURTESY.search(text) is not None for text in texts])
    for index in range(1, len(table)):
        if scores[index] > 0 and is_reply(table, index):  # a reply brings its question along
            scores[index] = max(scores[index], scores[index - 1])
            scores[index - 1] *= COURTESY_FACTOR
            is_courtesy[index] |= is_courtesy[index - 1]
    scores[is_courtesy] *= COURTESY_FACTOR
    if has_outcome and table.starts_block.sum() <= _MAX_THREAD_TURNS:
        _raise_outcome(
            table, scores, [not (c or "?" in t) for c, t in zip(is_courtesy, texts, strict=True)]
        )
    for index, words in enumerate(table.sentences):
        if scores[index] > 0 and not is_courtesy[index] and _CORRECTION.search(" ".join(words)):
            _apply_correction(table, scores, index)
