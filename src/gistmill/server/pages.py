"""Render HTML templates as HTTP responses."""

from pathlib import Path

from fastapi.responses import HTMLResponse

from gistmill.reports.templates import render_template

_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def render_page(name: str, status: int = 200, **values: object) -> HTMLResponse:
    """Return the template `name`, filled with `values`, as a response with `status`."""
    html = "".join(render_template(name, Path(__file__).parent, **values))
    return HTMLResponse(html.encode(errors="replace"), status, _HEADERS)
