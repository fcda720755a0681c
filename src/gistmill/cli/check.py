"""`gistmill check`."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from click import argument, command, option

from gistmill.cli import options
from gistmill.cli.options import PATH
from gistmill.cli.output import open_output
from gistmill.corpus.json_files import encode_json
from gistmill.corpus.reader import Input
from gistmill.errors import GistmillError
from gistmill.evaluation.check import check_table
from gistmill.faithfulness.support import CheckedSummary
from gistmill.reports.check import format_checked_summary, render_check_page

logger = logging.getLogger(__name__)


@command()
@argument("pairs", type=PATH)
@option("--checker", metavar="NAME|DIR", help="An NLI model. By default, DeBERTa-v3-base.")
@options.jsonl
@option("--output", type=PATH, help="Write here. A .jsonl file implies --jsonl.")
@option("--html", type=PATH, help="Also write a page with each sentence beside its evidence.")
@options.device
@options.pairs
def check(
    pairs: Path,
    checker: str | None,
    jsonl: bool,
    output: Path | None,
    html: Path | None,
    device: str,
    source: Input,
) -> None:
    """Score each sentence of any system's summaries by its support in the document."""
    inputs, counts = [pairs, *map(Path, source.summaries)], Counter[bool]()
    if html and output and html.resolve() == output.resolve():
        raise GistmillError(f"--output and --html must be different files, but both are {html}.")
    jsonl |= output is not None and output.suffix.lower() in (".jsonl", ".ndjson")

    def write_rows() -> Iterator[tuple[object, CheckedSummary]]:
        for row_id, result in check_table(source.with_data(pairs), checker, device):
            row = {"id": row_id, **result.as_dict()}
            text = encode_json(row) if jsonl else format_checked_summary(row_id, result)
            file.write(f"{text}\n".encode(errors="replace"))
            file.flush()
            counts.update(sentence.is_supported for sentence in result.sentences)
            yield row_id, result

    with ExitStack() as stack:
        file = stack.enter_context(open_output(output, inputs))
        if html is None:
            for _ in write_rows():
                pass
        else:
            page = stack.enter_context(open_output(html, inputs))
            page.writelines(s.encode(errors="replace") for s in render_check_page(write_rows()))
    logger.info(f"Supported sentences: {counts[True]:,} of {counts.total():,}.")
