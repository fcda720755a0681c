"""Summarize a Ray dataset."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from gistmill.config.generation import GenerationOptions
from gistmill.corpus.columns import choose_column_name
from gistmill.corpus.json_files import encode_json
from gistmill.corpus.reader import Input
from gistmill.document.parsing import normalize_format
from gistmill.errors import check_positive_integers
from gistmill.extras import require_extra
from gistmill.inference.model import Model, create_pipeline
from gistmill.inference.registry import resolve_model_directory
from gistmill.storage.model_directory import read_model

_BATCH_ROWS = 256


class _Job(NamedTuple):
    column: str | None
    combine: bool
    details: bool


class _SummarizerActor:
    """An actor on one core. It reads the model once, from Ray's object store."""

    def __init__(
        self, directory: Path, references: list[Any], job: _Job, options: dict[str, Any]
    ) -> None:
        import ray

        self._model = Model(directory, create_pipeline(ray.get(references[0])), 1)
        self._job, self._options = job, options

    def __call__(self, batch: Any) -> Any:
        import pyarrow

        rows = Input(batch.to_pylist(), document_column=self._job.column)
        if self._job.combine:
            summaries = [self._model.summarize_combined(rows, **self._options)]
        else:
            summaries = list(self._model.summarize_many(rows, **self._options))
        columns = {"summary": [summary.text for summary in summaries]}
        if self._job.details:
            columns["details"] = [encode_json(summary.as_dict()) for summary in summaries]
        arrays = {name: pyarrow.array(texts, pyarrow.string()) for name, texts in columns.items()}
        if self._job.combine:
            return pyarrow.table(arrays)
        for name, array in arrays.items():
            batch = batch.append_column(choose_column_name(name, batch.column_names), array)
        return batch


def summarize_dataset(
    dataset: Any,
    model: str | os.PathLike[str] | Model = "article",
    *,
    column: str | None = None,
    workers: int | None = None,
    format: str | None = None,
    combine: bool = False,
    details: bool = False,
    **options: Any,
) -> Any:
    """Return a lazy `ray.data.Dataset` with a column of summaries added.

    Args:
        dataset: The documents.
        model: A `Model`, or anything that `load` takes. Only this machine needs its files.
        column: The column of documents, if that is ambiguous.
        workers: The number of actors. By default, Ray scales them to its cores.
        format: The format of the documents, as for `Model.summarize`.
        combine: Return one row, which summarizes all the documents on one worker.
        details: Add a column of JSON, as a row of `summarize --jsonl`, with the sources.
        **options: As for `Model.summarize`.

    Raises:
        GistmillError: If the model or an option is invalid, or Ray is not installed.
    """
    require_extra("ray", "Summarizing a Ray dataset")
    import ray

    check_positive_integers(workers=workers)
    directory = model.directory if isinstance(model, Model) else resolve_model_directory(model)
    stored = read_model(directory)
    GenerationOptions(**options)  # an invalid option fails here, not in an actor
    options |= {"format": normalize_format(format)}
    return (dataset.repartition(1) if combine else dataset).map_batches(
        _SummarizerActor,
        fn_constructor_args=(directory, [ray.put(stored)], _Job(column, combine, details), options),
        batch_format="pyarrow",
        batch_size=None if combine else _BATCH_ROWS,
        compute=ray.data.ActorPoolStrategy(size=1 if combine else workers),
        num_cpus=1,
    )
