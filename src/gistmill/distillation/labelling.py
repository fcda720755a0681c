"""Label documents in rounds, each of which is generated, cleaned, checked and filtered."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from gistmill.distillation.budget import TimeBudget, estimate_report_seconds
from gistmill.distillation.label_cache import CachedTeacher
from gistmill.distillation.reply_cleaning import clean_reply
from gistmill.distillation.support_filter import CachedChecker, filter_sentences
from gistmill.distillation.teacher import LabelOptions
from gistmill.errors import GistmillError

MAX_INITIAL_REJECTIONS = 32
"""Labelling stops if this many documents give no training pair."""
_MIN_PAIRS = 3
_MAX_ROUND_SIZE = 4096
_HINTS = {
    "truncated": "Raise max_tokens, or ask for a shorter summary in prompt.",
    "unsupported": "Lower min_support, or give a checker for the documents' language.",
}


@dataclass
class LabelStatistics:
    """Counts over the labelled documents, cached or not. The field names are stored."""

    document_count: int = 0
    rejections: dict[str, int] = field(default_factory=dict)
    """The number of documents without a label, by reason."""
    first_failure: str = ""
    trimmed_count: int = 0
    """The number of labels that lost some of their sentences."""
    input_tokens: int = 0
    output_tokens: int = 0
    teacher_seconds: float = 0.0
    checked_count: int = 0
    checker_seconds: float = 0.0

    def add_rejection(self, reason: str) -> None:
        self.rejections[reason] = self.rejections.get(reason, 0) + 1

    def describe_rejections(self) -> str:
        """Return the counts of `rejections` as text, the most frequent first."""
        return ", ".join(f"{n:,} {reason}" for reason, n in Counter(self.rejections).most_common())


class Labeller:
    """Collects training `pairs` and unfiltered `held_out` pairs."""

    def __init__(
        self,
        teacher: CachedTeacher,
        options: LabelOptions,
        checker: CachedChecker,
        min_support: float,
    ) -> None:
        self._teacher, self._options = teacher, options
        self._checker, self._min_support = checker, min_support
        self.pairs: list[tuple[str, str]] = []
        self.held_out: list[tuple[str, str]] = []
        self.statistics = LabelStatistics()

    def _request_labels(self, documents: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield each of `documents` that has a usable reply, with its label."""
        statistics = self.statistics
        records = self._teacher.request_replies(documents, self._options)
        for document, record in zip(documents, records, strict=True):
            statistics.document_count += 1
            statistics.input_tokens += record.reply.input_tokens
            statistics.output_tokens += record.reply.output_tokens
            statistics.teacher_seconds += record.seconds
            label, rejection = clean_reply(record.reply, document)
            if rejection is None:
                yield document, label
                continue
            statistics.add_rejection(rejection)
            if rejection == "failed":
                statistics.first_failure = statistics.first_failure or record.reply.text

    def _label_round(self, is_held_out: dict[str, bool]) -> None:
        """Label the documents that are the keys of `is_held_out`."""
        statistics, pairs_to_check = self.statistics, list[tuple[str, str]]()
        for pair in self._request_labels(list(is_held_out)):
            needs_check = is_held_out[pair[0]] or self._min_support > 0
            (pairs_to_check if needs_check else self.pairs).append(pair)
        results = self._checker.check_pairs(pairs_to_check)
        for (document, label), result in zip(pairs_to_check, results, strict=True):
            statistics.checked_count += 1
            statistics.checker_seconds += result.seconds
            if is_held_out[document]:
                self.held_out.append((document, label))
            elif sentences := filter_sentences(result.sentences, self._min_support):
                self.pairs.append((document, "\n".join(sentences)))
                statistics.trimmed_count += len(sentences) < len(result.sentences)
            else:
                statistics.add_rejection("unsupported")

    def _build_shortage_error(self) -> GistmillError:
        statistics = self.statistics
        message = (
            f"{statistics.document_count:,} labelled documents gave {len(self.pairs)} training "
            f"pairs, and at least {_MIN_PAIRS} are needed."
        )
        if 2 * sum(statistics.rejections.values()) < statistics.document_count:
            return GistmillError(f"{message} Increase minutes or max_labels, or add documents.")
        [(reason, _)] = Counter(statistics.rejections).most_common(1)
        hints = _HINTS | {"failed": f"The first failure: {statistics.first_failure}."}
        hint = hints.get(reason, "Change prompt or the teacher.")
        return GistmillError(f"{message} Rejected: {statistics.describe_rejections()}. {hint}")

    def estimate_report_seconds(self) -> float:
        """Return the time that the report on `held_out` will take."""
        check_seconds = self.statistics.checker_seconds / max(1, self.statistics.checked_count)
        return estimate_report_seconds(len(self.held_out), check_seconds)

    def label_documents(
        self,
        documents: Iterator[tuple[str, bool]],
        budget: TimeBudget,
        on_round: Callable[[], None],
    ) -> None:
        """Label (text, is held out) `documents` within `budget`. Cached rounds are always used.

        `on_round` is called after each round that was not cached. Raises `GistmillError` if there
        are too few pairs to train on.
        """
        teacher, checker = self._teacher, self._checker
        round_size = min_size = teacher.teacher.worker_count
        reserved_seconds = None
        while batch := dict(islice(documents, round_size)):
            if reserved_seconds and not budget.allows_labelling(self.pairs, reserved_seconds):
                break
            start_time, work_count = time.monotonic(), teacher.request_count + checker.check_count
            self._label_round(batch)
            if not self.pairs and self.statistics.document_count >= MAX_INITIAL_REJECTIONS:
                break
            if work_count == teacher.request_count + checker.check_count:
                continue
            on_round()
            rate = len(batch) / max(time.monotonic() - start_time, 1e-6)
            size = min(2 * round_size, rate * budget.round_seconds, _MAX_ROUND_SIZE)
            round_size = min_size * max(1, int(size / min_size))
            reserved_seconds = round_size / rate + self.estimate_report_seconds()
        if self.pairs and not self.held_out:
            self.held_out.append(self.pairs.pop())
        if len(self.pairs) < _MIN_PAIRS:
            raise self._build_shortage_error()
