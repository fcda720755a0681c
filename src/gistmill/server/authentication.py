"""Require a shared token on a route."""

import secrets
from base64 import b64decode
from contextlib import suppress
from typing import Literal

from fastapi import HTTPException, Request, params
from fastapi.security import HTTPBearer

_CHALLENGES = {
    "Bearer": ("Bearer", "The bearer token is missing or wrong."),
    "Basic": (
        'Basic realm="gistmill review", charset="UTF-8"',
        "Reload this page, and sign in with any user name and the token as the password.",
    ),
}


def _read_token(authorization: str) -> bytes:
    """Return the bearer token or the Basic password in the header value `authorization`."""
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(credentials).partition(b":")[2]
    return credentials.strip().encode() if scheme.lower() == "bearer" else b""


def require_token(token: str | None, scheme: Literal["Bearer", "Basic"]) -> list[params.Depends]:
    """Return route dependencies that respond 401 unless a request has `token`, if one is set.

    The 401 asks for `scheme`. "Basic" makes a browser prompt for the token as a password.
    """
    if not token:
        return []
    challenge, message = _CHALLENGES[scheme]

    async def check_token(request: Request) -> None:
        received = _read_token(request.headers.get("authorization", ""))
        if not secrets.compare_digest(received, token.encode()):
            raise HTTPException(401, message, {"WWW-Authenticate": challenge})

    # HTTPBearer only declares the scheme in the OpenAPI document.
    return [params.Depends(HTTPBearer(auto_error=False)), params.Depends(check_token)]
