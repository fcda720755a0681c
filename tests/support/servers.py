"""Run a gistmill server on a free loopback port, and call it."""

import json
import socket
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import uvicorn

from support.commands import build_command


class Server:
    def __init__(self, port, process=None):
        self.url, self.port, self.process = f"http://127.0.0.1:{port}", port, process

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=60))

    def call(self, path, body=None, **headers):
        """Send a GET, or a POST of `body`. Return the status, and the response's JSON or text."""
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
        with self.connect() as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            text, content_type = response.read().decode(), response.getheader("Content-Type", "")
            return response.status, json.loads(text) if "json" in content_type else text


@contextmanager
def run_server(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(build_command(*arguments, "--port", 0), **pipes) as process:
        try:
            line = process.stderr.readline()
            assert line.startswith("Listening on http://127.0.0.1:"), line + process.stderr.read()
            yield Server(int(line.rpartition(":")[2]), process)
        finally:
            process.kill()


@contextmanager
def run_app(app):
    """Serve the ASGI `app` on a thread of this process."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        port = listener.getsockname()[1]
        thread.start()
        try:
            yield Server(port)
        finally:
            server.should_exit = True
            thread.join()


def send_headers(connection, content_length, path="/summarize"):
    """Start a POST to `path` without sending its body."""
    connection.putrequest("POST", path)
    connection.putheader("Content-Type", "application/json")
    connection.putheader("Content-Length", content_length)
    connection.endheaders()


def wait_until(predicate, timeout=20):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.02)
