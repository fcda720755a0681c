"""What the web page receives for a request: the HTML to show, and the files to download."""

from collections.abc import Sequence

from gistmill.corpus.json_files import encode_json
from gistmill.inference.model import Model
from gistmill.inference.summary import DocumentSummary
from gistmill.reports.citations import render_markdown
from gistmill.reports.explanation import Explanation, render_explanation_section


def build_page_result(explanations: Sequence[Explanation], model: Model) -> dict[str, object]:
    """Return the `html` of the summaries that `model` wrote, and `downloads` by file extension."""
    has_titles = len(explanations) > 1
    summaries = [DocumentSummary(name, d.text, summary) for name, d, summary in explanations]
    texts = [f"{name}\n" * has_titles + f"{summary.text}\n" for name, _, summary in summaries]
    rows = [{"id": name or 1, **summary.as_dict()} for name, _, summary in summaries]
    return {
        "html": "".join(render_explanation_section(item, model) for item in explanations),
        "downloads": {
            "txt": "\n".join(texts),
            "md": "".join(render_markdown(summaries, has_titles)),
            "jsonl": "".join(f"{encode_json(row)}\n" for row in rows),
        },
    }
