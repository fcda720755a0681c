"""Get each system's summaries of a test set, by running a model or reading a file."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gistmill.corpus.pairs import Example
from gistmill.corpus.reader import PathLike
from gistmill.corpus.summaries import Summaries, read_summaries
from gistmill.errors import GistmillError
from gistmill.inference.model import Model, load
from gistmill.metrics.inputs import to_list
from gistmill.storage.model_directory import list_bundled_models

SystemSource = Model | PathLike | Sequence[str]
Systems = Model | PathLike | Sequence[Model | PathLike] | Mapping[str, SystemSource]
"""Models, model names or directories, and summary files. A mapping also takes summary lists."""
ProgressTracker = Callable[[Iterable[str], str, int], Iterable[str]]
"""Wraps a model's summaries, given the system name and their count, to display progress."""


class SystemOutput(NamedTuple):
    summaries: list[str]
    documents_per_second: float | None = None
    adapted_to: tuple[str, ...] = ()


def name_systems(systems: Systems) -> Mapping[str, SystemSource]:
    """Name each of `systems` by its file name, or by its full path if file names collide."""
    if isinstance(systems, Mapping):
        return systems
    sources = [systems] if isinstance(systems, Model | str | os.PathLike) else systems
    paths = [source.directory if isinstance(source, Model) else Path(source) for source in sources]
    names = [path.name.partition(".json")[0] or str(path) for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    if len(set(names)) < len(names):
        raise GistmillError(f"The same system is given twice: {max(names, key=names.count)}.")
    return dict(zip(names, sources, strict=True))


def load_systems(systems: Systems, examples: list[Example]) -> dict[str, Model | list[str]]:
    """Load the models in `systems`, and read the summary files, before any model runs.

    Raise `GistmillError` if a system's summaries do not align with `examples`.
    """
    ids, texts = [example.id for example in examples], [example.summaries for example in examples]
    references = Summaries("the test set", ids, texts)
    loaded: dict[str, Model | list[str]] = {}
    for name, source in name_systems(systems).items():
        if isinstance(source, Model):
            loaded[name] = source
            continue
        if not isinstance(source, str | os.PathLike):
            rows = [[getattr(summary, "text", summary)] for summary in to_list(source, name)]
            summaries = Summaries(name, [None] * len(rows), rows)
        elif source in list_bundled_models() or Path(source).is_dir() or not Path(source).exists():
            loaded[name] = load(source)
            continue
        else:
            summaries = read_summaries(source, generated=True)
        summaries.align_with(references)
        loaded[name] = summaries.get_single_texts()
    return loaded


def run_model(
    name: str,
    model: Model,
    documents: list[str],
    generation_options: dict[str, Any],
    track: ProgressTracker,
) -> SystemOutput:
    """Summarize `documents` with `model`, reporting progress to `track` as `name`, and time it."""
    start_time = time.perf_counter()
    results = map(str, model.summarize_many(documents, **generation_options))
    summaries = list(track(results, name, len(documents)))
    seconds = time.perf_counter() - start_time
    return SystemOutput(summaries, len(documents) / seconds, model.adapted_to)
