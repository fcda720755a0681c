"""Validate request bodies that have several shapes, and describe an invalid one in one line."""

from typing import Annotated, Any, Union

from fastapi import Body, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Discriminator, Tag

_SHAPE_ERROR = "body_shape"
_TAG_PREFIX = "shape:"
_MAX_NAME_LENGTH = 40


def create_body_type(description: str, **models: type[BaseModel]) -> Any:
    """Return the type of a JSON body that has exactly one key of `models`, and is that model.

    `description` names the required keys, for the error about any other body.
    """

    def get_tag(body: object) -> str | None:
        keys = [key for key in models if isinstance(body, dict) and key in body]
        return _TAG_PREFIX + keys[0] if len(keys) == 1 else None

    shapes = tuple(Annotated[model, Tag(_TAG_PREFIX + key)] for key, model in models.items())
    message = f"Send a JSON object with {description}, as application/json"
    discriminator = Discriminator(get_tag, _SHAPE_ERROR, message)
    return Annotated[Annotated[Union[shapes], discriminator], Body()]  # noqa: UP007


def handle_validation_error(_request: Request, error: Exception) -> Response:
    """Respond 422 with the name of the first invalid field, without echoing its value."""
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    names = [str(part)[:_MAX_NAME_LENGTH] for part in first["loc"][1:]]
    if names and names[0].startswith(_TAG_PREFIX):
        del names[0]
    if first["type"] == "json_invalid" or (first["type"] == "missing" and not names):
        detail = "Send a valid JSON object, as application/json."
    else:
        detail = ": ".join(filter(None, [".".join(names), f"{first['msg']}."]))
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, 422)
