"""Render the OpenAPI document as a self-contained page."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from fastapi.responses import Response

from gistmill.server.pages import render_page

type Schema = Mapping[str, Any]

_CONSTRAINT_FORMATS = {
    "minimum": "at least {:,.0f}",
    "exclusiveMinimum": "above {:,.0f}",
    "maximum": "at most {:,.0f}",
    "maxLength": "at most {:,} characters",
    "maxItems": "at most {:,} items",
}


class TypeName(NamedTuple):
    """One alternative of a type."""

    text: str
    reference: str | None = None
    """The name of the schema that `text` ends with."""


def _list_alternatives(schema: Schema) -> list[Schema]:
    return list(schema.get("anyOf") or schema.get("oneOf") or [schema])


def _list_type_names(schema: Schema) -> list[TypeName]:
    names = []
    for alternative in _list_alternatives(schema):
        if reference := alternative.get("$ref", "").rpartition("/")[2]:
            names.append(TypeName(reference, reference))
        elif values := alternative.get("enum"):
            names += [TypeName(json.dumps(value)) for value in values]
        elif items := alternative.get("items"):
            names += [TypeName(f"array of {text}", name) for text, name in _list_type_names(items)]
        else:
            is_file = "contentMediaType" in alternative
            names.append(TypeName("file" if is_file else alternative.get("type", "any")))
    return names


def _describe_constraints(schema: Schema) -> str:
    """Return the bounds of `schema` and its default, if it has them."""
    phrases = [
        template.format(alternative[keyword])
        for alternative in _list_alternatives(schema)
        for keyword, template in _CONSTRAINT_FORMATS.items()
        if keyword in alternative
    ]
    if schema.get("default") is not None:
        phrases.append(f"default {json.dumps(schema['default'])}")
    return ", ".join(phrases)


def render_reference_page(document: Schema, base_url: str, requires_token: bool) -> Response:
    """Return the page of the OpenAPI `document`, with example commands for `base_url`."""
    return render_page(
        "reference.html",
        document=document,
        base_url=base_url.rstrip("/"),
        requires_token=requires_token,
        list_type_names=_list_type_names,
        describe_constraints=_describe_constraints,
    )
