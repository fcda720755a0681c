"""`gistmill train`, `gistmill reinforce` and `gistmill adapt`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from click import argument, command, option

import gistmill
from gistmill.cli import options
from gistmill.cli.options import PATH, create_name_option
from gistmill.config.presets import PRESETS
from gistmill.corpus.reader import Input
from gistmill.errors import GistmillError

_pairs = argument("pairs", nargs=-1, required=True, type=PATH)
run_options = options.group_options(
    "run",
    dict,
    option("--out", required=True, type=PATH, help="The output model directory."),
    option("--valid", type=PATH, help="Validation pairs. By default some pairs are held out."),
    create_name_option("--preset", f"{', '.join(PRESETS)}. By default the lengths decide."),
    option("--config", type=PATH, help="A TOML file of settings."),
    option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a setting."),
    option("--minutes", type=float, help="A limit for the whole command."),
    option("--steps", type=int, help="A limit that makes the run repeatable."),
    option("--seed", default=0, help="Seeds the weights and the order of the pairs."),
    option("--concepts", type=PATH, help="A file with a concept, an instance and a count a line."),
)
starting_model_options = options.group_options(
    "start",
    dict,
    option("--from", "start_from", metavar="MODEL", help="Fine-tune this model."),
    option("--backbone", metavar="HUB_NAME|DIR", help="Build on a pretrained T5 or BART."),
)


def _parse_assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise GistmillError(f"--set takes KEY=VALUE, not {text!r}.")
    return key.strip(), value.strip()


def build_run_arguments(source: Input, run: dict[str, Any]) -> dict[str, Any]:
    """Convert the values of `run_options`. The validation pairs are read as `source` is."""
    valid = run["valid"] and replace(source, data=run["valid"], summaries=())
    return run | {"valid": valid, "settings": dict(map(_parse_assignment, run["settings"]))}


def _build_arguments(pairs: tuple[Path, ...], source: Input, run: dict[str, Any]) -> dict[str, Any]:
    if source.summaries and len(pairs) > 1:
        raise GistmillError("--summaries goes with a single file of documents.")
    return build_run_arguments(source, run) | {"pairs": source.with_data(list(pairs))}


@command()
@_pairs
@run_options
@starting_model_options
@options.pairs
def train(start: dict[str, Any], **shared: Any) -> None:
    """Train a summarizer on your own pairs.

    PAIRS are tables or directories of documents and summaries. The same command resumes an
    unfinished run.
    """
    gistmill.train(**start, **_build_arguments(**shared))


@command()
@argument("model")
@_pairs
@run_options
@options.pairs
def reinforce(model: str, **shared: Any) -> None:
    """Train a copy of a model to maximize ROUGE."""
    gistmill.reinforce(model, **_build_arguments(**shared))


@command()
@argument("model")
@_pairs
@option("--to", required=True, multiple=True, type=PATH, help="Documents of your own field.")
@create_name_option("--to-column", "The column of those documents.")
@options.lines
@run_options
@options.pairs
def adapt(
    model: str, to: tuple[Path, ...], to_column: str | None, lines: bool, **shared: Any
) -> None:
    """Train a copy of a model on the pairs that are closest to your own documents."""
    source = shared["source"]
    targets = Input(
        list(to),
        document_column=to_column,
        lines=lines,
        encoding=source.encoding,
        format=source.format,
    )
    gistmill.adapt(model, to=targets, **_build_arguments(**shared))
