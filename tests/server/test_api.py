import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import fields

import pytest

from gistmill.config.generation import GenerationOptions
from gistmill.server.api import create_summarization_app
from gistmill.server.request_limits import MAX_CONCURRENT_REQUESTS
from support.commands import run_cli
from support.servers import run_app, send_headers, wait_until
from support.synthetic import generate_copy_pairs

DOCUMENTS = [document for document, _ in generate_copy_pairs(60, seed=2)]


@pytest.fixture(scope="module")
def server(copy_task_model, concept_topic_model):
    with run_app(
        create_summarization_app({"copy": copy_task_model, "concept": concept_topic_model})
    ) as server:
        yield server


@pytest.fixture(scope="module")
def protected_server(copy_task_model):
    with run_app(create_summarization_app({"copy": copy_task_model}, "s3cret")) as server:
        yield server


def test_rows_match_the_summarize_command(server, copy_task_model):
    texts = [DOCUMENTS[0], "", DOCUMENTS[1]]
    options = (
        "--lines",
        "--jsonl",
        "--explain",
        "--max-words",
        5,
        "--model",
        copy_task_model.directory,
    )
    rows = run_cli("summarize", *options, stdin="\n".join(texts)).stdout.splitlines()
    response = server.call("/summarize", {"texts": texts, "explain": True, "max_words": 5})
    assert response == (200, list(map(json.loads, rows)))


def test_combine_returns_one_row_that_cites_each_text(server):
    texts = ["The mayor flew to Lima today.", "The weather was mild all day."]
    status, row = server.call("/summarize", {"texts": texts, "combine": True, "sentences": 2})
    assert (status, row["summary"]) == (200, "\n".join(texts))
    assert row["sentences"][1]["sources"] == [{"start": 0, "end": 29, "document": "2"}]


def test_every_generation_option_is_a_request_field(server):
    properties = server.call("/openapi.json")[1]["components"]["schemas"]["One"]["properties"]
    assert {field.name for field in fields(GenerationOptions)} <= properties.keys()


def test_search_options_reach_the_engine(server, copy_task_model, monkeypatch):
    engine, received = type(copy_task_model.pipeline.engine), []
    generate = engine.generate

    def record_options(self, batch, options):
        received.append((options.beam, options.draws, options.truncate))
        return generate(self, batch, options)

    monkeypatch.setattr(engine, "generate", record_options)
    server.call("/summarize", {"text": DOCUMENTS[0], "beam": 2, "draws": 3, "truncate": True})
    assert received == [(2, 3, True)]


@pytest.mark.parametrize("path", ["/summarize", "/check", "/explanation"])
@pytest.mark.parametrize("body", [b"{", b""])
def test_malformed_json_is_rejected(server, path, body):
    response = server.call(path, body, **{"Content-Type": "application/json"})
    assert response == (422, {"detail": "Send a valid JSON object, as application/json."})


def test_two_sizes_are_refused(server):
    response = server.call("/summarize", {"text": DOCUMENTS[0], "ratio": 0.5, "sentences": 2})
    assert response == (422, {"detail": "Set only one of sentences and ratio."})


def test_format_field_selects_the_parser(server):
    body = {"text": f"**{DOCUMENTS[0]}**", "format": "Markdown", "model": "COPY", "explain": True}
    assert server.call("/summarize", body)[1]["document"] == DOCUMENTS[0]


def test_unparsable_text_is_named(server):
    status, response = server.call("/summarize", {"texts": ["Subject: a", "b"], "format": "email"})
    assert (status, response["detail"][:18]) == (422, "Can't read text 2:")


def test_empty_list_returns_an_empty_list(server):
    assert server.call("/summarize", {"texts": []}) == (200, [])


def test_concurrent_requests_keep_their_own_options(server, copy_task_model, concept_topic_model):
    models = {"copy": copy_task_model, "concept": concept_topic_model}
    bodies = [
        {"text": text, "model": list(models)[index % 2], "max_words": [None, 3, 9][index % 3]}
        for index, text in enumerate(DOCUMENTS)
    ]
    with ThreadPoolExecutor(16) as pool:
        actual = list(pool.map(lambda body: server.call("/summarize", body)[1]["summary"], bodies))
    assert actual == [
        models[body["model"]].summarize(body["text"], max_words=body["max_words"]).text
        for body in bodies
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, 'either "text" or "texts"'),
        ({"text": "a", "texts": []}, 'either "text" or "texts"'),
        ({"text": "a", "model": "article"}, "model: choose from"),
        ({"text": "a", "max_words": 0}, "max_words: "),
        ({"text": "a", "max_words": float("nan")}, "max_words: "),
        ({"text": "a", "maxwords": 3}, "maxwords: "),
        ({"text": "a", "\ud800": 3}, ""),
        ({"texts": ["a", 5]}, "texts.1: "),
        ({"texts": ["a"] * 1001}, "at most 1000"),
        (b"plain text", "application/json"),
        ({"text": "a", "draws": 65}, "draws: "),
        ({"text": "a", "beam": 0}, "beam: "),
    ],
    ids=range(12),
)
def test_invalid_body_names_the_field(server, body, message):
    status, response = server.call("/summarize", body)
    assert status == 422
    assert message in response["detail"]


@pytest.mark.parametrize("field", ["One", "Many", "body"])
def test_unknown_field_is_named_whatever_its_name(server, field):
    assert server.call("/summarize", {"text": "a", field: 1})[1]["detail"].startswith(f"{field}: ")


def test_lone_surrogate_is_not_a_server_error(server):
    status, _ = server.call("/summarize", {"text": "So \ud83d it goes", "explain": True})
    assert status in (200, 422)


def test_oversized_content_length_is_rejected(server):
    with server.connect() as connection:
        send_headers(connection, 10**10)
        assert connection.getresponse().status == 413


def test_oversized_chunked_body_is_rejected(server):
    assert server.call("/summarize", iter([b" " * 10**6] * 11))[0] == 413


def test_request_limit_does_not_block_the_health_check(server):
    with ExitStack() as stack:
        for _ in range(MAX_CONCURRENT_REQUESTS):
            send_headers(stack.enter_context(server.connect()), 10)
        wait_until(lambda: server.call("/summarize", {"text": "a"})[0] == 503)
        assert server.call("/health")[1]["status"] == "ok"
    wait_until(lambda: server.call("/summarize", {"text": "a"})[0] == 200)


def test_full_queue_returns_503(server):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(server.call, ["/summarize"] * 8, [{"texts": DOCUMENTS * 16}] * 8))
    assert {status for status, _ in answers} == {200, 503}
    assert all(len(rows) == 960 for status, rows in answers if status == 200)


@pytest.mark.parametrize("path", ["/summarize", "/explanation"])
def test_summarizing_requires_the_token(protected_server, path):
    headers = [{}, *({"Authorization": f"Bearer {token}"} for token in ("é", "s3", "s3cret"))]
    statuses = [protected_server.call(path, {"text": "a"}, **header)[0] for header in headers]
    assert statuses == [401, 401, 401, 200]


def test_health_check_needs_no_token(protected_server):
    assert protected_server.call("/health")[0] == 200


def test_cross_origin_post_is_rejected(server):
    assert server.call("/summarize", {"text": "a"}, Origin="http://other.test")[0] == 403


def test_responses_conform_to_the_openapi_document(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    arguments = [
        "run",
        f"{server.url}/openapi.json",
        "--checks",
        checks,
        "--exclude-path-regex",  # test_check.py and test_uploads.py cover these
        "/check|/files",
        "--seed",
        "1",
        "-n",
        "100",
    ]
    tool = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"]
    process = subprocess.run([*tool, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
