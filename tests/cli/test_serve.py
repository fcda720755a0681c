import json
import signal
import time

import pytest

from support.commands import run_cli
from support.servers import run_server, send_headers
from support.synthetic import (
    generate_copy_pairs,
)

DOCUMENTS = [document for document, _ in generate_copy_pairs(60, seed=2)]


@pytest.fixture(scope="module")
def server(copy_task_model, concept_topic_model):
    models = "--model", copy_task_model.directory, "--model", concept_topic_model.directory
    with run_server("serve", *models, "--token", "s3cret") as server:
        yield server


def test_models_with_one_file_name_are_named_by_path(server, copy_task_model, concept_topic_model):
    expected = [str(copy_task_model.directory), str(concept_topic_model.directory)]
    assert server.call("/health")[1]["models"] == expected


def test_token_option_protects_the_api(server):
    assert server.call("/summarize", {"text": "a"})[0] == 401
    assert server.call("/summarize", {"text": "a"}, Authorization="Bearer s3cret")[0] == 200


@pytest.mark.parametrize(("command", "token"), [("serve", ""), ("review", "two words")])
def test_invalid_token_is_rejected(command, token):
    assert "A token is" in run_cli(command, "--token", token).stderr


def test_unknown_host_header_is_rejected(server):
    assert server.call("/health", Host="other.test")[0] == 400


def test_port_in_use_is_reported(server):
    assert run_cli("serve", "--port", server.port).stderr.startswith("gistmill: Can't listen")


def test_sigterm_finishes_active_requests(copy_task_model):
    body = json.dumps({"texts": DOCUMENTS * 10}).encode()
    with (
        run_server("serve", "--model", copy_task_model.directory) as server,
        server.connect() as connection,
    ):
        send_headers(connection, len(body))
        connection.send(body[:-1])
        assert server.call("/health")[0] == 200
        server.process.send_signal(signal.SIGTERM)
        time.sleep(0.3)
        connection.send(body[-1:])
        assert len(json.load(connection.getresponse())) == 600
        assert (server.process.wait(20), server.process.stderr.read()) == (0, "")
