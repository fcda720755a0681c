import logging
import threading
import time
import traceback

import pytest

from gistmill.distillation.label_cache import REPLIES_FILE, open_cached_teacher
from gistmill.distillation.server_teacher import MAX_CONSECUTIVE_FAILURES, MAX_RETRIES
from gistmill.distillation.teacher import LabelOptions, Reply
from gistmill.distillation.teacher_loading import load_teacher
from gistmill.errors import GistmillError
from support.teachers import build_completion, build_error, run_mock_server

KEY = "test-key-0123456789"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with run_mock_server(lambda request: build_completion(request["prompt"].upper())) as server:
        yield server


@pytest.fixture
def request_replies(server, tmp_path):
    def request_replies(documents=("a",), concurrency=1):
        teacher = load_teacher(server.url, model="mock", concurrency=concurrency)
        with open_cached_teacher(teacher, tmp_path) as cached:
            return [record.reply for record in cached.request_replies(documents, LabelOptions())]

    return request_replies


def queue_responses(server, *responses):
    pending = iter(responses)
    server.respond = lambda _: next(pending)


def test_request_has_the_model_the_key_and_greedy_decoding(server, request_replies):
    assert request_replies() == [Reply("A", "finished", 20, 5)]
    [request] = server.requests
    assert (request["model"], request["temperature"], request["max_tokens"]) == ("mock", 0, 256)
    assert request["headers"]["Authorization"] == f"Bearer {KEY}"


def test_concurrency_is_reached_and_not_exceeded(server, request_replies):
    barrier, slots = threading.Barrier(3, timeout=60), threading.Semaphore(3)

    def respond(_):
        if not slots.acquire(blocking=False):
            return build_error(403)
        barrier.wait()
        slots.release()
        return build_completion("x")

    server.respond = respond
    assert [r.text for r in request_replies(list("abcdefghi"), concurrency=3)] == ["x"] * 9


def test_retry_waits_for_retry_after(server, request_replies):
    times = []

    def respond(_):
        times.append(time.monotonic())
        headers = {"Retry-After": "0.7", "Retry-After-Ms": None}  # above the default backoff
        return build_error(429, headers=headers) if len(times) == 1 else build_completion("x")

    server.respond = respond
    assert request_replies()[0].text == "x"
    assert times[1] - times[0] >= 0.69


def test_persistent_outage_stops_and_keeps_earlier_replies(server, request_replies):
    queue_responses(server, build_completion("x"), *[build_error(503)] * (MAX_RETRIES + 1))
    with pytest.raises(GistmillError, match="HTTP 503"):
        request_replies(list("abc"))
    queue_responses(server, build_completion("y"), build_completion("z"))
    assert [reply.text for reply in request_replies(list("abc"))] == list("xyz")


@pytest.mark.parametrize(
    ("response", "status"),
    [
        (build_completion("The", "length"), "truncated"),
        (build_completion(None, "content_filter"), "refused"),
        (build_completion(None, refusal="No."), "refused"),
        (build_error(400, "too long"), "failed"),
        ((200, {"choices": []}, {}), "failed"),
    ],
)
def test_bad_response_affects_one_document(server, request_replies, response, status):
    queue_responses(server, response, build_completion("x"))
    assert [reply.status for reply in request_replies(["a", "b"])] == [status, "finished"]


def test_consecutive_failures_stop_the_run(server, request_replies):
    server.respond = lambda _: build_error(400, "unknown model")
    with pytest.raises(GistmillError, match="unknown model"):
        request_replies(list("abcdefghijkl"))
    assert len(server.requests) == MAX_CONSECUTIVE_FAILURES


def test_html_response_is_an_error(server, request_replies):
    queue_responses(server, (200, "<html></html>", {}))
    with pytest.raises(GistmillError, match="not JSON"):
        request_replies()


def test_unsupported_parameters_are_replaced(server, request_replies):
    errors = (
        build_error(400, param=name, code="unsupported_parameter")
        for name in ("max_tokens", "temperature")
    )
    queue_responses(server, *errors, build_completion("x"), build_completion("y"))
    assert [reply.text for reply in request_replies(["a", "b"])] == ["x", "y"]
    assert server.requests[-1]["max_completion_tokens"] == 256
    assert not server.requests[-1].keys() & {"max_tokens", "temperature"}


def test_echoed_key_reaches_no_file_log_or_traceback(server, request_replies, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    queue_responses(server, build_completion(f"Key {KEY}"), build_error(401, f"Bad key {KEY}"))
    with pytest.raises(GistmillError, match=r"HTTP 401.*Check OPENAI_API_KEY") as raised:
        request_replies(["a", "b"])
    stored = (tmp_path / REPLIES_FILE).read_text()
    assert "Key [key]" in stored
    assert KEY not in stored + caplog.text + "".join(traceback.format_exception(raised.value))
    assert raised.value.__context__ is None


def test_malformed_key_is_not_quoted(request_replies, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n{KEY}")
    with pytest.raises(GistmillError, match="printable ASCII") as raised:
        request_replies()
    assert KEY not in str(raised.value)


def test_documents_go_only_to_the_given_url(server, request_replies, monkeypatch):
    with run_mock_server(lambda _: build_completion("x")) as other:
        for name in ("OPENAI_BASE_URL", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, other.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        queue_responses(server, (307, "", {"Location": f"{other.url}/chat/completions"}))
        with pytest.raises(GistmillError, match="redirects are not followed"):
            request_replies()
    assert (len(server.requests), other.requests) == (1, [])
