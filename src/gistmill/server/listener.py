"""Bind a socket and run an app on it."""

import ipaddress
import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI
from starlette.middleware.trustedhost import TrustedHostMiddleware

from gistmill.errors import GistmillError


def bind_socket(host: str, port: int) -> socket.socket:
    """Return a socket listening on `host` and `port`. Raise `GistmillError` if binding fails."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise GistmillError(f"Can't listen on {host}, port {port}: {error.strerror}.") from None
    # Connections inherit this. Without it, each response body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(listener: socket.socket, app: FastAPI, on_ready: Callable[[str], None]) -> None:
    """Serve `app` on `listener` until SIGINT or SIGTERM, then finish the active requests.

    `on_ready` is called with the URL once the signal handler is installed.
    """
    address, port = listener.getsockname()[:2]
    host = f"[{address}]" if ":" in address else address
    if ipaddress.ip_address(address).is_loopback:
        # Prevents DNS rebinding.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=[host, "localhost"])
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False))
    # uvicorn re-raises the signal after shutdown. Handle SIGTERM like SIGINT, to exit normally.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        on_ready(f"http://{host}:{port}")
        server.run([listener])
