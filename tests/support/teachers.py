"""A mock of an OpenAI-compatible server on a loopback port, and an in-process teacher."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from gistmill.distillation.teacher import LabelOptions, Reply


def build_completion(content, finish_reason="stop", refusal=None):
    """Return the status, the body and the headers of a successful response."""
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choices = [{"index": 0, "message": message, "finish_reason": finish_reason}]
    return 200, {"choices": choices, "usage": {"prompt_tokens": 20, "completion_tokens": 5}}, {}


def build_error(status, message="error", headers=None, **fields):
    return (
        status,
        {"error": {"message": message, **fields}},
        {"Retry-After-Ms": "1"} | (headers or {}),
    )


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request |= {"prompt": request["messages"][0]["content"], "headers": self.headers}
        self.server.requests.append(request)
        status, body, headers = self.server.respond(request)
        is_json = isinstance(body, dict)
        content = (json.dumps(body) if is_json else body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if is_json else "text/html")
        for name, value in (headers | {"Content-Length": len(content)}).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def run_mock_server(respond):
    """Yield a server with a `url`, which lists its `requests` and answers with `respond`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.requests, server.respond = [], respond
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


class FunctionTeacher:
    """Replies with `write_reply(document)`, a text or a `Reply`, and lists its `documents`."""

    name, default_options, batch_size, worker_count = "function", LabelOptions(), 2, 1

    def __init__(self, write_reply=str.upper, fingerprint="function"):
        self._write_reply, self.fingerprint, self.documents = write_reply, fingerprint, []

    def generate_replies(self, documents, options):
        replies = list(map(self._write_reply, documents))
        self.documents += documents
        return [r if isinstance(r, Reply) else Reply(r, "finished", 20, 5) for r in replies]
