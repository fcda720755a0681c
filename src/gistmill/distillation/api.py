"""`distill`. It validates its arguments before it imports PyTorch."""

import os
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from gistmill.corpus.documents import Texts
from gistmill.corpus.reader import Input, PathLike
from gistmill.distillation.options import DistillationOptions
from gistmill.errors import GistmillError
from gistmill.extras import require_extra
from gistmill.inference.model import Model
from gistmill.training.request import TrainingOptions


def _list_input_paths(documents: object) -> Iterator[Path]:
    """Yield the paths among `documents`, without consuming an iterator."""
    if isinstance(documents, Input):
        yield from _list_input_paths(documents.data)
    elif isinstance(documents, str | os.PathLike):
        yield Path(documents)
    elif isinstance(documents, list | tuple):
        for item in documents:
            yield from () if isinstance(item, str) else _list_input_paths(item)


def _check_outputs(documents: Texts, outputs: list[Path]) -> None:
    """Raise `GistmillError` if a resumed run would read one of `outputs` as documents."""
    for directory in filter(Path.is_dir, _list_input_paths(documents)):
        for output in outputs:
            if output.resolve().is_relative_to(directory.resolve()):
                raise GistmillError(
                    f"{output} is inside the input directory {directory}. Choose a path outside it."
                )


def distill(documents: Texts, *, teacher: PathLike, out: PathLike, **options: Any) -> Model:
    """Label documents with a teacher, train a student on the labels, and return the student.

    The same call resumes an unfinished run, and requests no label twice.

    Args:
        documents: A path, or anything that `summarize_many` takes.
        teacher: The hub name or directory of a T5, a BART or a chat model, or the base URL of an
            OpenAI-compatible server, whose key is in `OPENAI_API_KEY`.
        out: The output directory: new, empty, or that of the same run.
        **options: For a URL, `teacher_model` and `concurrency`. `prompt`, in which `{document}`
            is replaced by the text; `min_tokens`, `max_tokens` and `teacher_beam`, for each
            label; `max_labels`, the most documents to label; `excerpt_words`, the most words of
            a document that the teacher reads; `min_support`, below which the entailment model
            `checker` removes a sentence; and `cache`, a directory of labels that runs can share.
            The others are those of `train`, and `minutes` bounds the whole call.

    Raises:
        GistmillError: If an argument is invalid, `out` holds anything else, or the teacher fails.
        KeyboardInterrupt: On Ctrl-C, after saving the labels and any checkpoint.
    """
    names = {field.name for field in fields(DistillationOptions)}
    own = DistillationOptions(teacher=teacher, **{k: v for k, v in options.items() if k in names})
    arguments = {name: value for name, value in options.items() if name not in names}
    if isinstance(arguments.get("valid"), Iterator):  # it is read twice
        arguments["valid"] = list(arguments["valid"])
    training = TrainingOptions(
        **{k: v for k, v in arguments.items() if k not in ("start_from", "backbone")}
    )
    cache = None if own.cache is None else Path(own.cache)
    _check_outputs(documents, [Path(out), cache or Path(out)])
    require_extra("train", "Distilling")
    require_extra("check", "Distilling")
    from gistmill.distillation.directory import DistillationDirectory
    from gistmill.distillation.pipeline import DistillationRun

    directory = DistillationDirectory(Path(out), cache)
    with directory.lock():
        return DistillationRun(directory, own, training, arguments).run(documents)
