"""Dynamic batching: summarize the texts of concurrent requests together."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from gistmill.config.generation import GenerationOptions
from gistmill.document.document import Document
from gistmill.inference.batching import MAX_WINDOW_CHARACTERS, MAX_WINDOW_DOCUMENTS
from gistmill.inference.pipeline import SummarizationPipeline
from gistmill.inference.summary import Summary

MAX_QUEUED_TEXTS = 2000
MAX_QUEUED_CHARACTERS = 20_000_000
_BATCH_TIMEOUT_SECONDS = 0.012


class QueueFullError(Exception):
    """The queue has reached `MAX_QUEUED_TEXTS` or `MAX_QUEUED_CHARACTERS`."""


class _Task(NamedTuple):
    pipeline: SummarizationPipeline
    options: GenerationOptions
    document: Document
    postprocess: Callable[[Summary], object]
    future: Future[Any]


class Batcher:
    """A queue of texts, from which each idle worker thread takes an equal share as a batch."""

    def __init__(self, thread_count: int) -> None:
        self._thread_count, self._condition = thread_count, threading.Condition()
        self._queue: deque[_Task] = deque()
        self._queued_characters = self._running_count = 0
        for _ in range(thread_count):
            threading.Thread(target=self._run_worker, daemon=True).start()

    def submit[T](
        self,
        pipeline: SummarizationPipeline,
        options: GenerationOptions,
        documents: Sequence[Document],
        postprocess: Callable[[Summary], T],
    ) -> list[Future[T]]:
        """Queue `documents` for `pipeline`, and return a future of `postprocess(summary)` for each.

        `postprocess` runs on the worker thread, since attribution is slow. Raise `QueueFullError`
        if the queue is full.
        """
        tasks = [_Task(pipeline, options, d, postprocess, Future()) for d in documents]
        with self._condition:
            if (
                len(self._queue) >= MAX_QUEUED_TEXTS
                or self._queued_characters >= MAX_QUEUED_CHARACTERS
            ):
                raise QueueFullError
            self._queue.extend(tasks)
            self._queued_characters += sum(len(document.text) for document in documents)
            self._condition.notify_all()
        return [task.future for task in tasks]

    def cancel(self, futures: Sequence[Future[Any]]) -> None:
        """Cancel those of `futures` that are still queued, and free their queue capacity."""
        if sum(future.cancel() for future in futures):
            with self._condition:
                self._queue = deque(task for task in self._queue if not task.future.cancelled())
                self._queued_characters = sum(len(task.document.text) for task in self._queue)

    def _compute_batch_size(self) -> int:
        task_count = len(self._queue) + self._running_count
        return min(MAX_WINDOW_DOCUMENTS, -(-task_count // self._thread_count))

    def _take_batch(self, finished_count: int) -> list[_Task]:
        """Block until a task is queued. Return the oldest, and others with the same options."""
        with self._condition:
            # Clients that just got a response tend to send again, so wait briefly for a full
            # batch. A single client never waits.
            previous_size = self._compute_batch_size()
            self._running_count -= finished_count
            self._condition.wait_for(
                lambda: len(self._queue) >= previous_size, _BATCH_TIMEOUT_SECONDS
            )
            self._condition.wait_for(lambda: self._queue)
            batch_size = self._compute_batch_size()
            batch, skipped, character_count = [self._queue.popleft()], [], 0
            while (
                self._queue and len(batch) < batch_size and character_count < MAX_WINDOW_CHARACTERS
            ):
                task = self._queue.popleft()
                if task.pipeline is batch[0].pipeline and task.options == batch[0].options:
                    batch.append(task)
                    character_count += len(task.document.text)
                else:
                    skipped.append(task)
            self._queue.extendleft(reversed(skipped))
            self._queued_characters -= sum(len(task.document.text) for task in batch)
            self._running_count += len(batch)
            return batch

    def _run_worker(self) -> None:
        finished_count = 0
        while True:
            finished_count = _process_batch(self._take_batch(finished_count))


def _process_batch(tasks: list[_Task]) -> int:
    active = [task for task in tasks if task.future.set_running_or_notify_cancel()]
    documents = [task.document for task in active]
    try:
        for task, summary in zip(
            active, tasks[0].pipeline.summarize(documents, tasks[0].options), strict=True
        ):
            task.future.set_result(task.postprocess(summary))
    except Exception as error:
        for task in active:
            if not task.future.done():
                task.future.set_exception(error)
    return len(tasks)
