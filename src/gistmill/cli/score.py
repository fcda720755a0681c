"""`gistmill score`."""

import json
import logging
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from click import argument, command

from gistmill.cli import options
from gistmill.cli.options import PATH, create_count_option, create_flag, create_name_option
from gistmill.corpus.reader import Input
from gistmill.corpus.summaries import read_summaries
from gistmill.metrics import rouge
from gistmill.metrics.protocols import choose_protocol
from gistmill.reports.scores import format_scores

logger = logging.getLogger(__name__)


@command()
@argument("summaries", type=PATH)
@argument("references", type=PATH, nargs=-1, required=True)
@options.scoring
@create_count_option("--max-words", "Truncate summaries and references (ROUGE's -l).")
@create_count_option("--max-bytes", "Truncate summaries and references (ROUGE's -b).")
@options.as_json
@create_flag("--each", "Print a JSON object per row.")
@create_name_option("--summary-column", "In SUMMARIES.")
@create_name_option("--reference-column", "In REFERENCES.")
@options.encoding
@options.sheet
def score(
    summaries: Path,
    references: tuple[Path, ...],
    scoring: dict[str, Any],
    max_words: int | None,
    max_bytes: int | None,
    as_json: bool,
    each: bool,
    summary_column: str | None,
    reference_column: str | None,
    encoding: str | None,
    sheet: str | None,
) -> None:
    """Score summaries against references with ROUGE-1, -2 and -L.

    Each is a table, or text with one summary per line. Several files give several references each.
    """
    protocol = choose_protocol(**scoring, max_words=max_words, max_bytes=max_bytes)
    source = Input(summaries, summary_column=summary_column, encoding=encoding, sheet=sheet)
    system = read_summaries(source, generated=True)
    source = replace(source, summary_column=reference_column)
    reference_sets = [read_summaries(source.with_data(path)) for path in references]
    system.align_with(*reference_sets)
    rows = zip(*(reference.texts for reference in reference_sets), strict=True)
    result = rouge.compute_rouge(
        system.get_single_texts(), [list(chain(*row)) for row in rows], protocol
    )
    for note in result.notes:
        logger.warning(note)
    if each or as_json:
        for row in range(len(result.each)) if each else [None]:
            print(json.dumps(result.as_dict(row)))
    else:
        print(format_scores(result, protocol))
