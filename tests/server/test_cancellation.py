import json
import threading
from contextlib import ExitStack, contextmanager

import pytest

from gistmill import Summary
from gistmill.server import api, batcher
from support.servers import run_app, wait_until


class BlockingModel:
    """Records the texts that it is given, and blocks until `released` is set."""

    def __init__(self):
        self.texts, self.released = [], threading.Event()

    @property
    def pipeline(self):
        return self

    def summarize(self, documents, options):
        texts = [document.text for document in documents]
        self.texts += texts
        assert self.released.wait(20)
        return [Summary(text, "model") for text in texts]


@pytest.fixture
def model():
    return BlockingModel()


@pytest.fixture
def queue(monkeypatch):
    queue = batcher.Batcher(1)
    monkeypatch.setattr(api, "Batcher", lambda thread_count: queue)
    return queue


@pytest.fixture
def server(model, queue):
    with run_app(api.create_summarization_app({"model": model})) as server:
        yield server
        model.released.set()


@contextmanager
def send_request(server, body, path="/summarize"):
    with server.connect() as connection:
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        yield connection


@pytest.mark.parametrize("path", ["/summarize", "/explanation"])
def test_queued_text_is_dropped_on_disconnect(server, model, queue, path):
    with send_request(server, {"text": "first"}) as connection:
        wait_until(lambda: model.texts)
        with send_request(server, {"text": "abandoned"}, path):
            wait_until(lambda: queue._queue)
        wait_until(lambda: not queue._queue)
        model.released.set()
        assert json.load(connection.getresponse())["summary"] == "first"
    server.call("/summarize", {"text": "last"})
    assert model.texts == ["first", "last"]


def test_large_request_stops_after_the_running_batch(server, model, queue):
    with send_request(server, {"texts": ["abandoned"] * 1000}):
        wait_until(lambda: model.texts)
    wait_until(lambda: not queue._queue)
    started_count = len(model.texts)
    model.released.set()
    server.call("/summarize", {"text": "last"})
    assert started_count < 1000
    assert model.texts[started_count:] == ["last"]


def test_disconnect_frees_a_full_queue(server, model, queue):
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(send_request(server, {"texts": ["abandoned"] * 1000}))
        wait_until(lambda: len(queue._queue) >= batcher.MAX_QUEUED_TEXTS)
        assert server.call("/summarize", {"text": "rejected"})[0] == 503
    wait_until(lambda: not queue._queue)
    model.released.set()
    assert server.call("/summarize", {"text": "accepted"})[0] == 200
