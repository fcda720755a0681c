"""Render the results of `check` for a terminal, or as an HTML page without scripts."""

import re
from collections.abc import Iterable, Iterator

from gistmill.faithfulness.support import SUPPORT_THRESHOLD, CheckedSummary
from gistmill.reports.templates import render_template

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def format_checked_summary(row_id: object, result: CheckedSummary) -> str:
    """Return a line per sentence of `result`, with the evidence under each unsupported one."""
    support = "empty summary" if result.support is None else f"support {result.support:.2f}"
    lines = [f"{row_id}: {support}"]
    for sentence in result.sentences:
        verdict = "supported" if sentence.is_supported else "UNSUPPORTED"
        lines.append(f"  {sentence.support:.2f} {verdict:<11} {sentence.text}")
        if sentence.missing_numbers:
            lines.append(f"       not in the document: {', '.join(sentence.missing_numbers)}")
        for evidence in [] if sentence.is_supported else sentence.evidence:
            label = f"{evidence.speaker}: " if evidence.speaker else ""
            lines.append(f"       > {label}{evidence.text}")
    return "\n".join(_CONTROL_CHARACTER.sub(" ", line) for line in lines)


def render_check_page(rows: Iterable[tuple[object, CheckedSummary]]) -> Iterator[str]:
    """Stream the page of `rows`, each of which is an id and its result."""
    return render_template("check.html", rows=rows, threshold=SUPPORT_THRESHOLD)
