"""`gistmill evaluate`."""

import json
import logging
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from click import argument, command, option
from rich.console import Console
from rich.markup import escape
from rich.progress import track

import gistmill
from gistmill.cli import options
from gistmill.cli.options import PATH
from gistmill.cli.output import open_output
from gistmill.corpus.reader import Input
from gistmill.reports.evaluation_page import render_evaluation_page
from gistmill.reports.tables import build_comparisons_table, build_systems_table
from gistmill.reports.terminal import print_table

logger = logging.getLogger(__name__)


def _track_progress(summaries: Iterable[str], name: str, total: int) -> Iterable[str]:
    console = Console(stderr=True)
    is_disabled = not console.is_terminal
    return track(
        summaries, escape(name), total, console=console, transient=True, disable=is_disabled
    )


@command()
@argument("pairs", type=PATH)
@options.systems
@options.scoring
@options.generation
@option("--seed", default=0, help="Seeds the intervals and the bootstrap test.")
@options.create_flag("--check", "Add the share of supported sentences, by an entailment model.")
@option("--checker", metavar="NAME|DIR", help="That model. It implies --check.")
@options.as_json
@option("--html", type=PATH, help="Also write a page with plots and examples.")
@options.pairs
def evaluate(
    pairs: Path,
    systems: list[str],
    scoring: dict[str, Any],
    generation_options: dict[str, Any],
    seed: int,
    check: bool,
    checker: str | None,
    as_json: bool,
    html: Path | None,
    source: Input,
) -> None:
    """Compare models, or files of summaries, on a test set, with a Lead baseline."""
    systems = systems or ["article"]
    inputs = [pairs, *map(Path, [*systems, *source.summaries])]
    with nullcontext() if html is None else open_output(html, inputs) as page:
        evaluation = gistmill.evaluate(
            systems,
            source.with_data(pairs),
            **scoring,
            **generation_options,
            seed=seed,
            check=check,
            checker=checker,
            track=_track_progress,
        )
        if page is not None:
            page.write(render_evaluation_page(evaluation).encode(errors="replace"))
    for note in evaluation.notes:
        logger.warning(note)
    if as_json:
        print(json.dumps(evaluation.as_dict()))
        return
    print_table(build_systems_table(evaluation))
    print_table(build_comparisons_table(evaluation))
    print(evaluation.protocol.signature)
