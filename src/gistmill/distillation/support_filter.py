"""Check summaries against their documents once, and remove the unsupported sentences."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gistmill.distillation.record_cache import KeyedRecord, RecordCache, open_record_cache
from gistmill.distillation.teacher import hash_values
from gistmill.document.parsing import parse_text
from gistmill.faithfulness.entailment import (
    EntailmentScorer,
    get_entailment_scorer,
)
from gistmill.faithfulness.support import check_summaries

CHECKS_FILE = "checks.jsonl"
_OPENING_PRONOUN = re.compile(r"(?:He|She|They|It|His|Her|Their|Its|These|Those|Such)\b")

type ScoredSentences = Sequence[tuple[str, float]]
"""Each sentence of a summary, with its support."""


class CheckRecord(KeyedRecord, frozen=True):
    sentences: list[tuple[str, float]]
    seconds: float


class CachedChecker:
    """`scorer`, whose model is `name`, behind `cache`."""

    def __init__(
        self, scorer: EntailmentScorer, name: str, cache: RecordCache[CheckRecord]
    ) -> None:
        self._scorer, self.name, self._cache = scorer, name, cache
        self.check_count = 0
        """The number of summaries that were not cached."""

    def check_pairs(self, pairs: Sequence[tuple[str, str]]) -> list[CheckRecord]:
        """Return the result of each (document, summary) in `pairs`."""
        keys, records = [hash_values(self.name, *pair) for pair in pairs], self._cache.records
        if missing := {k: pair for k, pair in zip(keys, pairs, strict=True) if k not in records}:
            start_time = time.monotonic()
            parsed = ((parse_text(text, "text"), summary) for text, summary in missing.values())
            results = list(check_summaries(self._scorer, parsed))
            seconds = round((time.monotonic() - start_time) / len(missing), 6)
            new_records = [
                CheckRecord(key, [(s.text, s.support) for s in result.sentences], seconds)
                for key, result in zip(missing, results, strict=True)
            ]
            self._cache.append_records(new_records)
            self.check_count += len(missing)
        return [records[key] for key in keys]


@contextmanager
def open_cached_checker(name: str, device: str, directory: Path) -> Iterator[CachedChecker]:
    """Yield the entailment model `name` on `device`, with its cache in `directory`."""
    with open_record_cache(directory / CHECKS_FILE, CheckRecord) as cache:
        yield CachedChecker(get_entailment_scorer(name, device), name, cache)


def filter_sentences(sentences: ScoredSentences, min_support: float) -> list[str]:
    """Return the `sentences` with at least `min_support`.

    A sentence that opens with a pronoun is removed with the one before it, its likely antecedent.
    """
    kept, follows_removal = [], False
    for text, support in sentences:
        is_dangling = follows_removal and _OPENING_PRONOUN.match(text) is not None
        if not (follows_removal := support < min_support or is_dangling):
            kept.append(text)
    return kept
