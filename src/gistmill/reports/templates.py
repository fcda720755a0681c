"""Render HTML templates, with every value escaped."""

import re
from base64 import b64encode
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path

import jinja2
from markupsafe import Markup, escape


def _hash_script(script: str) -> str:
    """Return the Content-Security-Policy source expression that allows `script`."""
    return f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}"


def _render_inline_code(text: str) -> Markup:
    """Return `text` escaped, with each span in backticks as a `code` element."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escape(text)))


@cache
def _create_environment(directories: tuple[Path, ...]) -> jinja2.Environment:
    loader = jinja2.FileSystemLoader([Path(__file__).parent, *directories])
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters |= {"hash": _hash_script, "inline_code": _render_inline_code}
    return environment


def render_template(name: str, *directories: Path, **values: object) -> Iterator[str]:
    """Stream the template `name`, from this package or `directories`, filled with `values`."""
    return _create_environment(directories).get_template(name).generate(values)
