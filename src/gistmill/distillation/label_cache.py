"""Request each reply from a teacher once, and store it as it arrives."""

import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from threading import Event

from msgspec import structs

from gistmill.distillation.record_cache import KeyedRecord, RecordCache, open_record_cache
from gistmill.distillation.teacher import LabelOptions, Reply, Teacher, hash_values

REPLIES_FILE = "replies.jsonl"


class ReplyRecord(KeyedRecord, frozen=True):
    reply: Reply
    max_tokens: int
    seconds: float
    """The reply's share of the teacher's wall-clock time."""

    def is_valid_for(self, max_tokens: int) -> bool:
        """Return whether a request with `max_tokens` would generate no more than this reply."""
        return self.reply.status != "truncated" or max_tokens <= self.max_tokens

    def apply_limit(self, max_tokens: int) -> ReplyRecord:
        """Return this record, marked as truncated if a lower `max_tokens` would have cut it."""
        if max_tokens >= min(self.max_tokens, self.reply.output_tokens):
            return self
        return structs.replace(self, reply=structs.replace(self.reply, status="truncated"))


class CachedTeacher:
    """`teacher`, behind `cache`. The counts are those of the replies that were not cached."""

    def __init__(self, teacher: Teacher, cache: RecordCache[ReplyRecord]) -> None:
        self.teacher, self._cache = teacher, cache
        self.request_count = self.input_tokens = self.output_tokens = 0

    def _compute_key(self, document: str, options: LabelOptions) -> str:
        # `max_tokens` is left out, so that raising it repeats only the truncated replies.
        fingerprint = self.teacher.fingerprint
        return hash_values(fingerprint, options.prompt, options.min_tokens, options.beam, document)

    def find_cached(self, documents: Sequence[str], options: LabelOptions) -> list[int]:
        """Return the indices of the `documents` that have a cached reply, oldest first."""
        indices = {self._compute_key(text, options): index for index, text in enumerate(documents)}
        return [indices[key] for key in self._cache.records if key in indices]

    def _request_batch(self, batch: dict[str, str], options: LabelOptions) -> list[ReplyRecord]:
        """Request and store the replies to `batch`, which maps keys to documents."""
        start_time = time.monotonic()
        replies = self.teacher.generate_replies(list(batch.values()), options)
        seconds = (time.monotonic() - start_time) / len(batch) / self.teacher.worker_count
        records = [
            ReplyRecord(key, reply, options.max_tokens, round(seconds, 6))
            for key, reply in zip(batch, replies, strict=True)
        ]
        self._cache.append_records([r for r in records if r.reply.status != "failed"])
        return records

    def _request_missing(self, missing: dict[str, str], options: LabelOptions) -> list[ReplyRecord]:
        """After an error or Ctrl-C, the running batches are still stored, and no other starts."""
        teacher, is_stopped = self.teacher, Event()

        def request_batch(items: Sequence[tuple[str, str]]) -> list[ReplyRecord]:
            try:
                return [] if is_stopped.is_set() else self._request_batch(dict(items), options)
            except BaseException:
                is_stopped.set()
                raise

        wave_count = math.ceil(len(missing) / (teacher.batch_size * teacher.worker_count))
        batch_size = math.ceil(len(missing) / (wave_count * teacher.worker_count))
        by_length = sorted(missing.items(), key=lambda item: -len(item[1]))
        with ThreadPoolExecutor(teacher.worker_count) as pool:
            try:
                results = pool.map(request_batch, batched(by_length, batch_size, strict=False))
                return [record for records in results for record in records]
            finally:
                is_stopped.set()

    def request_replies(self, documents: Sequence[str], options: LabelOptions) -> list[ReplyRecord]:
        """Return the reply to each of `documents`, from the cache or else from the teacher."""
        keys, cached = [self._compute_key(text, options) for text in documents], self._cache.records
        records = {
            key: cached[key].apply_limit(options.max_tokens)
            for key in keys
            if key in cached and cached[key].is_valid_for(options.max_tokens)
        }
        missing = {k: text for k, text in zip(keys, documents, strict=True) if k not in records}
        for record in self._request_missing(missing, options) if missing else ():
            records[record.key] = record
            self.request_count += 1
            self.input_tokens += record.reply.input_tokens
            self.output_tokens += record.reply.output_tokens
        return [records[key] for key in keys]


@contextmanager
def open_cached_teacher(teacher: Teacher, directory: Path) -> Iterator[CachedTeacher]:
    """Yield `teacher` with its cache in `directory`, which one run can use at a time."""
    with open_record_cache(directory / REPLIES_FILE, ReplyRecord) as cache:
        yield CachedTeacher(teacher, cache)
