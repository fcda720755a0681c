"""Run every code block of README.md and docs/. `pytest -rP` lists how each example was tested.

The blocks of a page run in order, in one directory and one Python namespace. The files that they
name are created from their extensions, and `text`, `document`, `documents`, `summary`, `summaries`,
`model` and the model directory `mine` are predefined. Training takes one step from a tiny model,
every hub name is a tiny model, and the entailment model is constant.

An example that needs a teacher, a named checker, a GPU, a cluster, a corpus, an installation or an
upload does not run. Its arguments are checked against the real option parser or signature.
"""

import argparse
import ast
import asyncio
import json
import logging
import os
import re
import shlex
import shutil
import socket
import sys
import tomllib
from collections import defaultdict
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType
from urllib.parse import urlsplit

import click
import httpx2
import pytest
from torch.distributed.run import get_args_parser

import gistmill
from gistmill.cli.app import app
from gistmill.inference.model import create_pipeline
from gistmill.inference.registry import resolve_model_directory
from gistmill.storage.model_directory import BUNDLED_DIRECTORY
from gistmill.storage.weights import compute_checksum
from gistmill.training import pipeline as training_pipeline
from support.doc_examples import PAGES, ROOT, Block, expand_commands, read_blocks
from support.doc_files import PAIRS, TEXT, write_input_files
from support.doc_interfaces import check_click_arguments, check_python_calls, check_script_arguments
from support.hub import serve_hub
from support.nli import save_constant_checker
from support.servers import run_app

TINY_MODEL = ROOT / "tests/fixtures/format1/lstm"
OUTPUT_LANGUAGES = ("text", "markdown")
NEEDS_RESOURCES = re.compile(r"\bdistill\b|\bcuda\b|\bDATA/|\bimport ray\b|--checker\b|\bchecker=")


@cache
def load_predefined_model():
    return gistmill.load("headline-fast")


def parse_form_field(argument):
    """Return curl's `NAME=VALUE` or `NAME=@FILE` as a multipart field."""
    name, _, value = argument.partition("=")
    is_file = value.startswith("@")
    return name, (value[1:], Path(value[1:]).read_bytes()) if is_file else (None, value)


class ExampleRunner:
    """Runs the blocks of one page in the working directory."""

    def __init__(self, namespace, exit_stack):
        self._exit_stack, self._servers_by_port = exit_stack, {}
        documents, summaries = map(list, zip(*PAIRS[:3], strict=True))
        self._namespace = namespace
        self._namespace |= {
            "gistmill": gistmill,
            "model": load_predefined_model(),
            "text": TEXT,
            "document": documents[0],
            "documents": documents,
            "summary": summaries[0],
            "summaries": summaries,
        }

    def run_block(self, block):
        """Yield `ran` or `checked`, and a description, for each example in `block`."""
        write_input_files(block.code)
        match block.language:
            case "python":
                yield self._run_python(block.code), "Python"
            case "sh" | "bash" | "shell":
                for stdin, arguments in expand_commands(block.code):
                    yield self._run_command(arguments, stdin), shlex.join(arguments)
            case "json" | "toml":
                {"json": json, "toml": tomllib}[block.language].loads(block.code)
            case language:
                assert language in OUTPUT_LANGUAGES, f"No runner for the language {language!r}."

    def _run_python(self, code):
        if NEEDS_RESOURCES.search(code):
            check_python_calls(code, self._namespace)
            return "checked"
        compiled = compile(code, "<example>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if coroutine := eval(compiled, self._namespace):
            asyncio.run(coroutine)
        return "ran"

    def _run_command(self, arguments, stdin):
        match arguments:
            case ["./run", "test", *_] | [".ci/run"]:  # these run this test
                assert os.access(ROOT / arguments[0], os.X_OK)
            case ["gistmill" | "./run", *rest] | ["python", "-m", "gistmill", *rest]:
                return self._run_gistmill(rest, stdin)
            case ["curl", *rest]:
                return self._send_request(rest)
            case ["torchrun", *rest]:
                options = get_args_parser().parse_args(rest)
                assert (options.module, options.training_script) == (True, "gistmill")
                check_click_arguments(app, options.training_script_args)
            case ["python", script, *rest]:
                check_script_arguments(ROOT / script, rest)
            case ["pip", "install", requirement] if requirement.startswith("."):
                project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
                unknown = set(re.findall(r"\w+", requirement)) - {*project["optional-dependencies"]}
                assert not unknown, f"There is no extra {unknown}."
            case ["hf", *rest]:
                from huggingface_hub.cli import hf

                check_click_arguments(hf.app, rest)
            case _:
                raise AssertionError(f"No runner for the program {arguments[0]!r}.")
        return "checked"

    def _run_gistmill(self, arguments, stdin):
        if NEEDS_RESOURCES.search(shlex.join(arguments)):
            check_click_arguments(app, arguments)
            if "--out" in arguments:  # a later example may use the model
                shutil.copytree(
                    TINY_MODEL, arguments[arguments.index("--out") + 1], dirs_exist_ok=True
                )
            return "checked"
        Path(".stdin").write_text(stdin)
        with pytest.MonkeyPatch.context() as patch, open(".stdin") as stdin_file:
            patch.setattr(sys, "stdin", stdin_file)
            patch.setattr("gistmill.server.listener.bind_socket", self._create_listener)
            patch.setattr("gistmill.server.listener.run_server", self._start_server)
            assert not app.main(arguments, "gistmill", standalone_mode=False)
        return "ran"

    def _create_listener(self, host, port):
        """Return an unbound socket. `_start_server` serves on a free loopback port instead."""
        self._port = port
        return socket.socket()

    def _start_server(self, listener, asgi_app, on_ready):
        self._servers_by_port[self._port] = self._exit_stack.enter_context(run_app(asgi_app))

    def _send_request(self, arguments):
        """Send the request of a curl command to the server that an earlier example started."""
        parser = argparse.ArgumentParser("curl")
        parser.add_argument("url", type=lambda url: urlsplit(url if "//" in url else f"//{url}"))
        parser.add_argument("--json", type=json.loads)
        parser.add_argument("-F", action="append", default=[], type=parse_form_field, dest="form")
        options = parser.parse_args(arguments)
        response = httpx2.request(
            "POST" if options.json or options.form else "GET",
            self._servers_by_port[options.url.port].url + options.url.path,
            json=options.json,
            files=options.form or None,
            timeout=240,
            trust_env=False,
        )
        assert response.status_code == 200, response.text
        return "ran"


@pytest.fixture(scope="module", autouse=True)
def _use_stand_ins(t5_checkpoint, tmp_path_factory):
    directory, run_training = tmp_path_factory.mktemp("stand_ins"), training_pipeline.run_training
    converted_t5 = resolve_model_directory(t5_checkpoint)
    repositories, pipelines = defaultdict(lambda: converted_t5), {}
    checker = save_constant_checker(directory / "checker", [0.1, 0.8, 0.1])

    def resolve_starting_model(name):
        is_bundled = (resolved := resolve_model_directory(name)).parent == BUNDLED_DIRECTORY
        return TINY_MODEL if is_bundled else resolved

    def create_pipeline_once(stored, device, exact):
        key = repr(stored.config.settings), compute_checksum(stored.weights), device, exact
        if key not in pipelines:
            pipelines[key] = create_pipeline(stored, device, exact)
        return pipelines[key]

    def run_one_step(request, factory):
        with suppress(FileNotFoundError):  # each example assumes a new output directory
            shutil.rmtree(request.output_directory)
        options = replace(request.options, minutes=None, steps=1)
        return run_training(replace(request, options=options), factory)

    with pytest.MonkeyPatch.context() as patch, serve_hub(repositories, directory):
        patch.setenv("GISTMILL_CHECKER", str(checker))
        patch.setattr("gistmill.training.api.resolve_model_directory", resolve_starting_model)
        patch.setattr(training_pipeline, "run_training", run_one_step)
        patch.setattr("gistmill.inference.model.create_pipeline", create_pipeline_once)
        yield


@pytest.fixture
def runner(tmp_path, monkeypatch):
    shutil.copytree(TINY_MODEL, tmp_path / "mine")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.root, "level", logging.root.level)  # an example configures logging
    write_input_files("reports/")
    module = ModuleType("doc_example")  # without a module, dill pickles every global of a lambda
    monkeypatch.setitem(sys.modules, module.__name__, module)
    with ExitStack() as exit_stack:
        yield ExampleRunner(vars(module), exit_stack)


@pytest.mark.parametrize("page", list(filter(read_blocks, PAGES)), ids=lambda page: page.name)
def test_examples_of_page(runner, page):
    for block in read_blocks(page):
        location = f"{page.name}:{block.line_number}"
        try:
            for outcome, description in runner.run_block(block):
                print(f"Example {outcome}: {location} {description}")
        except BaseException as error:
            error.add_note(f"In the block at {location}:\n{block.code}")
            raise


@pytest.mark.parametrize(
    ("language", "code", "error_type", "message"),
    [
        ("sh", "gistmill summarize report.txt --most 5", click.UsageError, "No such option"),
        ("sh", "gistmill summarize a.txt --device cuda --most 5", click.UsageError, "--most"),
        ("sh", "python recipes/student/build.py work bundle", click.UsageError, "Missing"),
        ("sh", "python benchmarks/inference_speed.py --most 5", SystemExit, "2"),
        ("sh", "hf upload owner/name mine --secret", click.UsageError, "--secret"),
        ("sh", "pip install '.[train,most]'", AssertionError, "no extra {'most'}"),
        ("sh", "wget report.txt", AssertionError, "No runner"),
        ("python", "model.summarize(text).words[0].most", AttributeError, "most"),
        ("python", "gistmill.load('article', 'cuda')", TypeError, "positional"),
        ("python", "model.summarize('cuda', most=5)", AssertionError, "most"),
        ("", "gistmill summarize report.txt", AssertionError, "No runner"),
    ],
)
def test_invalid_example_fails(runner, language, code, error_type, message):
    with pytest.raises(error_type, match=message):
        list(runner.run_block(Block(language, code, 1)))
