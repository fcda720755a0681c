import math
from itertools import islice
from types import SimpleNamespace

import pytest

from gistmill.distillation import budget, labelling
from gistmill.distillation.budget import TimeBudget, TrainingRate
from gistmill.distillation.excerpts import read_excerpts
from gistmill.distillation.label_cache import open_cached_teacher
from gistmill.distillation.labelling import Labeller
from gistmill.distillation.sampling import order_documents, sample_varied
from gistmill.distillation.support_filter import filter_sentences, open_cached_checker
from gistmill.distillation.teacher import LabelOptions, Reply
from gistmill.errors import GistmillError
from support.nli import WordScorer
from support.teachers import FunctionTeacher

DOCUMENTS = [f"The mayor of district {n} opened a new bridge today." for n in range(2000)]
SUPPORTED, UNSUPPORTED = "The mayor opened a bridge.", "Dogs bark."


@pytest.fixture
def clock(monkeypatch):
    """A clock that only the test advances."""
    clock = SimpleNamespace(seconds=0.0, monotonic=lambda: clock.seconds)
    for module in (budget, labelling):
        monkeypatch.setattr(module, "time", clock)
    return clock


def run_labeller(directory, teacher, count=20, time_budget=None, scorer=None, min_support=0.5):
    with (
        pytest.MonkeyPatch.context() as patch,
        open_cached_teacher(teacher, directory) as cached,
    ):
        patch.setattr(
            "gistmill.distillation.support_filter.get_entailment_scorer",
            lambda *_: scorer or WordScorer(),
        )
        with open_cached_checker("words", "cpu", directory) as checker:
            labeller = Labeller(cached, LabelOptions(), checker, min_support)
            documents = order_documents(DOCUMENTS[:count], [], 0, is_limited=False)
            labeller.label_documents(documents, time_budget or TimeBudget(math.inf, 0, None), list)
    return labeller


def test_unsupported_sentence_is_removed_from_training_labels_only(tmp_path):
    labeller = run_labeller(tmp_path, FunctionTeacher(lambda _: f"{UNSUPPORTED} {SUPPORTED}"))
    assert [label for _, label in labeller.pairs] == [SUPPORTED] * 15
    assert [label for _, label in labeller.held_out] == [f"{UNSUPPORTED} {SUPPORTED}"] * 5
    assert labeller.statistics.trimmed_count == 15
    assert not dict(labeller.pairs).keys() & dict(labeller.held_out).keys()


def test_pronoun_is_removed_with_its_antecedent():
    sentences = [("Ann left.", 0.1), ("She ran.", 0.9), ("Bob sat.", 0.9), ("He ate.", 0.9)]
    assert filter_sentences(sentences, 0.5) == ["Bob sat.", "He ate."]


def test_checks_are_cached_and_min_support_0_checks_only_held_out(tmp_path):
    teacher, scorer = FunctionTeacher(lambda _: UNSUPPORTED + " The mayor."), WordScorer()
    labeller = run_labeller(tmp_path, teacher, scorer=scorer, min_support=0)
    assert (len(labeller.pairs), labeller.statistics.checked_count) == (15, 5)
    run_labeller(tmp_path, teacher, scorer=(second_scorer := WordScorer()), min_support=0)
    assert scorer.pairs
    assert second_scorer.pairs == []


@pytest.mark.parametrize(
    ("reply", "hint"), [(Reply("The", "truncated"), "max_tokens"), (UNSUPPORTED, "min_support")]
)
def test_useless_teacher_is_stopped_early(tmp_path, reply, hint):
    with pytest.raises(GistmillError, match=hint):
        run_labeller(tmp_path, teacher := FunctionTeacher(lambda _: reply), count=2000)
    assert len(teacher.documents) <= 2 * labelling.MAX_INITIAL_REJECTIONS


def run_timed_labeller(directory, clock, label_seconds, pair_seconds):
    def write_reply(_):
        clock.seconds += label_seconds
        return SUPPORTED

    time_budget = TimeBudget(600, 0, lambda _: TrainingRate(10, pair_seconds))
    return run_labeller(directory, FunctionTeacher(write_reply), 2000, time_budget)


@pytest.mark.parametrize(("label_seconds", "pair_seconds", "epochs"), [(4, 0.5, 4), (0.2, 3, 1)])
def test_budget_leaves_time_to_train(tmp_path, clock, label_seconds, pair_seconds, epochs):
    labeller = run_timed_labeller(tmp_path, clock, label_seconds, pair_seconds)
    training_seconds = 10 + epochs * pair_seconds * len(labeller.pairs)
    total_seconds = clock.seconds + training_seconds + labeller.estimate_report_seconds()
    assert total_seconds == pytest.approx(600, rel=0.1)


def test_spent_budget_still_uses_every_cached_label(tmp_path, clock):
    pairs = run_timed_labeller(tmp_path, clock, 4, 0.5).pairs
    clock.seconds = 599
    assert run_timed_labeller(tmp_path, clock, 4, 0.5).pairs[: len(pairs)] == pairs


def test_sampling_covers_rare_subjects_first():
    subjects = "Whales eat krill.", "Banks raised interest rates.", "The striker scored a goal."
    texts = [*DOCUMENTS[:100], *subjects]
    assert set(islice(sample_varied(texts, [0], seed=0), 30)) >= {100, 101, 102}
    assert sorted(sample_varied(texts, [0], seed=0)) == list(range(1, 103))


def test_order_starts_with_cached_documents_and_spreads_held_out_ones():
    order = list(order_documents(DOCUMENTS, [1500, 3, 700], 0, is_limited=False))
    assert sorted(text for text, _ in order) == sorted(DOCUMENTS)
    assert [text for text, is_held_out in order if not is_held_out][:2] == DOCUMENTS[1500:699:-800]
    assert [sum(flag for _, flag in order[:n]) for n in (14, 300, 2000)] == [5, 30, 100]


def test_excerpts_are_bounded_distinct_and_skip_unreadable_files(tmp_path):
    (unreadable := tmp_path / "broken.pdf").write_text("not a PDF")
    documents = [*DOCUMENTS[:10], DOCUMENTS[0].upper(), " ", " ".join(DOCUMENTS[:50]), unreadable]
    excerpts = read_excerpts(documents, 40, math.inf, None)
    assert (len(excerpts.texts), excerpts.reduced_count, len(excerpts.errors)) == (11, 1, 1)
    assert max(len(text.split()) for text in excerpts.texts) <= 40


def test_reading_stops_at_the_deadline():
    excerpts = read_excerpts(DOCUMENTS, 40, -math.inf, None)
    assert (excerpts.record_count, excerpts.is_complete) == (10, False)
