"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import Field, fields
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click
from click import option

from gistmill.config.generation import GenerationOptions
from gistmill.corpus.reader import Input
from gistmill.document.parsing import FORMATS

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path, readable=False)
COUNT = click.IntRange(min=1)


def create_flag(name: str, help: str) -> Decorator:
    return option(name, is_flag=True, help=help)


def create_name_option(name: str, help: str) -> Decorator:
    return option(name, metavar="NAME", help=help)


def create_count_option(name: str, help: str) -> Decorator:
    return option(name, type=COUNT, metavar="N", help=help)


def _create_generation_option(field: Field[Any]) -> Decorator:
    name, metadata = f"--{field.name.replace('_', '-')}", field.metadata
    if field.type is bool:
        return create_flag(name, metadata["description"])
    if "ge" not in metadata:
        value_class, metavar = (float, "R") if field.type == float | None else (str, "TEXT")
        return option(name, type=value_class, metavar=metavar, help=metadata["description"])
    value_type = click.IntRange(metadata["ge"], metadata["le"])
    return option(name, type=value_type, metavar="N", help=metadata["description"])


def group_options(name: str, build: Callable[..., object], *options: Decorator) -> Decorator:
    """Return a decorator that adds `options`, and passes `build(**values)` as `name`."""

    def add_options(command: Command) -> Command:
        for decorator in reversed(options):
            command = decorator(command)
        return command

    keys = [str(param.name) for param in click.command()(add_options(lambda: None)).params]

    def wrap_command(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            built = build(**{key: values.pop(key) for key in keys})
            command(**values, **{name: built})

        return add_options(run)

    return wrap_command


model = option(
    "--model",
    default="article",
    metavar="NAME|DIR",
    help="article, headline, a model directory, or a hub's T5 or BART.",
)
device = option("--device", default="cpu", help="cpu, or cuda for a GPU.")
lines = create_flag("--lines", "Take each line of a text file as a document.")
encoding = create_name_option("--encoding", "Of text files. By default, UTF-8.")
sheet = create_name_option("--sheet", "Of a workbook with several.")
as_json = option("--json", "as_json", is_flag=True, help="Print JSON.")
jsonl = create_flag("--jsonl", "Print a JSON object per row.")
_format = option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="Of stdin, of a column, or of a file whose extension gives none.",
)
_document_column = create_name_option("--document-column", "The column of documents.")

systems = group_options(
    "systems",
    lambda model, more: [*model, *more],
    option("--model", multiple=True, metavar="NAME|DIR", help="Give it once for each system."),
    click.argument("more", nargs=-1, metavar="[SYSTEM]..."),
)
generation = group_options(
    "generation_options", dict, *map(_create_generation_option, fields(GenerationOptions))
)
scoring = group_options(
    "scoring",
    dict,
    create_name_option(
        "--protocol", "Score as ROUGE-1.5.5 does for gigaword, duc2004, cnndm or wikihow."
    ),
    option("--stem/--no-stem", default=True, help="Stem words (ROUGE's -m)."),
    option(
        "--stop-words/--no-stop-words",
        default=True,
        help="Count stop words. Leaving them out is ROUGE's -s.",
    ),
    create_flag("--best", "Take the best reference, not their average."),
)
documents = group_options(
    "source", partial(Input, None), lines, _document_column, _format, encoding, sheet
)
pairs = group_options(
    "source",
    partial(Input, None),
    _document_column,
    _format,
    create_name_option("--summary-column", "The column of summaries."),
    option(
        "--summaries",
        type=PATH,
        multiple=True,
        help="A summary a line, for a file with a document a line.",
    ),
    encoding,
    sheet,
)
