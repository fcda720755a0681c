"""JSON responses, and their descriptions in the OpenAPI document."""

from typing import Any

from fastapi.responses import Response

from gistmill.corpus.json_files import encode_json
from gistmill.server.schema import Problem

ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "The body can't be read.",
        401: "The bearer token is missing or wrong.",
        403: "The request is cross-origin.",
        408: "The body timed out.",
        413: "The body is too large.",
        422: "A field is missing or wrong.",
        503: "The server is busy.",
    }.items()
}


def create_json_response(content: object) -> Response:
    """Return `content` as JSON, in which a lone surrogate becomes a question mark."""
    return Response(encode_json(content).encode(errors="replace"), media_type="application/json")


def declare_curl_example(arguments: str) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that `curl` calls with `arguments`."""
    return {"x-curl-arguments": arguments}
