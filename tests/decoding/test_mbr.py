from gistmill.decoding.engine import Generation, Hypothesis
from gistmill.decoding.mbr import rerank_by_mbr

TEXTS = ["no deal", "bank cuts rates", "bank cuts jobs", "fed cuts rates", "bank trims rates"]
TEXTS += ["bank cuts rates for"]


def rank_texts(sample_indices, unfinished=None, improbable=None):
    """Return indices of `TEXTS`, best first. Text 0 is the beam search's hypothesis."""
    hypothesis, *samples = (
        Hypothesis([index], -20 if index == improbable else -1, index != unfinished)
        for index in (0, *sample_indices)
    )
    ranked = rerank_by_mbr(Generation([hypothesis], samples), lambda h: TEXTS[h.extended_ids[0]])
    return [hypothesis.extended_ids[0] for hypothesis in ranked]


def test_ranking_by_expected_rouge():
    assert rank_texts([2, 3, 4, 1])[::4] == [1, 0]


def test_duplicate_samples_add_weight():
    assert rank_texts([2, 2, 2, 2, 3, 1]) == [2, 1, 3, 0]


def test_unfinished_sample_ranks_last():
    assert rank_texts([2, 3, 4, 1], unfinished=1)[-2:] == [0, 1]


def test_improbable_sample_is_penalized():
    assert rank_texts([2, 3, 4, 1], improbable=1)[0] != 1


def test_dangling_last_word_ranks_last():
    assert rank_texts([5, 5, 5, 1]) == [1, 0, 5]


def test_beam_best_bonus():
    assert rank_texts([0] * 50 + [1] * 51) == [0, 1]
