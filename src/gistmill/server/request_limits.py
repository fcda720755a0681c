"""Limit the size, duration, origin and concurrency of requests before their bodies are parsed."""

import asyncio
from collections import Counter
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_CONCURRENT_REQUESTS = 128
RETRY_HEADERS = {"Retry-After": "1"}
BUSY_MESSAGE = "The server is busy. Try again shortly."


class BodyLimits(NamedTuple):
    max_bytes: int
    timeout_seconds: int
    max_concurrent_count: int


DEFAULT_LIMITS = BodyLimits(10_000_000, 60, MAX_CONCURRENT_REQUESTS)
UPLOAD_LIMITS = BodyLimits(100_000_000, 300, 8)


async def _read_body(headers: Headers, receive: Receive, limits: BodyLimits) -> bytes:
    too_large = HTTPException(413, f"The request body exceeds {limits.max_bytes:,} bytes.")
    if int(headers.get("content-length", 0)) > limits.max_bytes:
        raise too_large
    body, has_more = bytearray(), True
    try:
        async with asyncio.timeout(limits.timeout_seconds):
            while has_more:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise HTTPException(400, "The client disconnected before the end of the body.")
                body += message.get("body", b"")
                has_more = message.get("more_body", False)
                if len(body) > limits.max_bytes:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, f"The body timed out after {limits.timeout_seconds} s.") from None
    return bytes(body)


class RequestLimitMiddleware:
    """Limits only POST requests, so the health check responds under any load.

    A path that ends in `upload_suffix` has `UPLOAD_LIMITS`.
    """

    def __init__(self, app: ASGIApp, upload_suffix: str | None = None) -> None:
        self._app, self._upload_suffix = app, upload_suffix
        self._active_counts = Counter[BodyLimits]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        is_upload = self._upload_suffix is not None and scope["path"].endswith(self._upload_suffix)
        limits = UPLOAD_LIMITS if is_upload else DEFAULT_LIMITS
        self._active_counts[limits] += 1
        try:
            headers = Headers(scope=scope)
            self._check_request(headers, limits)
            buffered = [
                {"type": "http.request", "body": await _read_body(headers, receive, limits)}
            ]

            async def replay_body() -> Message:
                return buffered.pop() if buffered else await receive()

            await self._app(scope, replay_body, send)
        except HTTPException as error:
            response = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            await response(scope, receive, send)
        finally:
            self._active_counts[limits] -= 1

    def _check_request(self, headers: Headers, limits: BodyLimits) -> None:
        if self._active_counts[limits] > limits.max_concurrent_count:
            raise HTTPException(503, BUSY_MESSAGE, RETRY_HEADERS)
        origin = headers.get("origin")
        is_cross_origin = origin is not None and origin.partition("://")[2] != headers.get("host")
        if is_cross_origin and headers.get("sec-fetch-site") != "same-origin":  # as behind a proxy
            raise HTTPException(403, "Cross-origin requests are not allowed.")
