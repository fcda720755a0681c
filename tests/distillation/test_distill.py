import json
import logging
import re
import shutil
from types import SimpleNamespace

import pytest

import gistmill
from gistmill.corpus.pairs import read_pairs
from gistmill.distillation.budget import measure_training_rate
from gistmill.distillation.directory import DistillationDirectory
from gistmill.errors import GistmillError
from support.commands import invoke_cli
from support.nli import save_constant_checker
from support.pdf_builder import build_pdf, stack_lines, wrap_text
from support.synthetic import TINY_SETTINGS, generate_copy_pairs
from support.teachers import build_completion, build_error, run_mock_server
from support.training import forbid_step, interrupt_at_step

KEY, PROMPT = "test-key-0123456789", "<b>Title</b> for {document}"
PAIRS = generate_copy_pairs(30)
DOCUMENTS = [document for document, _ in PAIRS]


def respond_with_title(request):
    name, city = re.search(r"mayor\s(\w+)\sflew\sto\s(\w+)", request["prompt"]).groups()
    if name in DOCUMENTS[0]:
        return build_completion("I'm sorry, but I can't help with that.")
    return build_completion(f"Here is a summary: {name} visits [bold]{city}.")


@pytest.fixture(scope="module")
def shared_server():
    with pytest.MonkeyPatch.context() as patch, run_mock_server(respond_with_title) as server:
        patch.setenv("OPENAI_API_KEY", KEY)
        yield server


@pytest.fixture
def server(shared_server):
    shared_server.requests, shared_server.respond = [], respond_with_title
    return shared_server


@pytest.fixture(scope="module")
def options(shared_server, tmp_path_factory):
    checker = save_constant_checker(tmp_path_factory.mktemp("checker"), [0.05, 0.9, 0.05])
    teacher = {"teacher": shared_server.url, "teacher_model": "mock", "prompt": PROMPT}
    return teacher | {"checker": checker, "steps": 4, "settings": TINY_SETTINGS}


@pytest.fixture(scope="module")
def finished_run(shared_server, options, tmp_path_factory):
    """A run of the command on a directory with a PDF and a table."""
    documents, out = tmp_path_factory.mktemp("documents"), tmp_path_factory.mktemp("model")
    (documents / "a.pdf").write_bytes(build_pdf([stack_lines(wrap_text(DOCUMENTS[1]))]))
    rows = (json.dumps({"text": text}) for text in [DOCUMENTS[0], *DOCUMENTS[2:]])
    (documents / "b.jsonl").write_text("\n".join(rows))
    flags = [f"--{k.replace('_', '-')}={v}" for k, v in options.items() if k != "settings"]
    flags += [f"--set={key}={value}" for key, value in TINY_SETTINGS.items()]
    shared_server.requests, shared_server.respond = [], respond_with_title
    assert invoke_cli("distill", documents, "--out", out, *flags) == ""
    return SimpleNamespace(
        directory=DistillationDirectory(out, None),
        arguments=["distill", documents, "--out", out, *flags],
        request_count=len(shared_server.requests),
    )


def test_labels_are_clean_pairs(finished_run):
    directory = finished_run.directory
    labels = [pair.summary for pair in read_pairs([directory.pairs, directory.held_out])]
    assert (finished_run.request_count, len(labels)) == (30, 29)
    assert all(re.fullmatch(r"\w+ visits \[bold]\w+\.", label) for label in labels)
    assert any(PAIRS[1][1].split()[0] in label for label in labels)


def test_report_compares_student_and_teacher(finished_run):
    work = finished_run.directory.work
    report = json.loads((work / "report.json").read_text())
    assert (report["teacher"]["supported"], len(report["examples"])) == (100, 5)
    assert min(report[name]["documents_per_second"] for name in ("teacher", "student")) > 0
    assert len(report["student"]["rouge"]) == len(report["before"]["rouge"]) == 3
    assert (work / "report.txt").read_text().count("[bold]") >= 5


def test_card_names_the_teacher_and_the_prompt(finished_run, options):
    card = (finished_run.directory.path / "README.md").read_text()
    assert f"model-labelled, by:\n\n    mock at {options['teacher']}\n" in card
    assert f"\n    {PROMPT}\n" in card
    assert "30 documents: 600 input tokens and 150 output tokens" in card
    assert "## Settings" in card
    assert "flew" not in card


def test_no_file_has_the_key(finished_run):
    paths = [path for path in finished_run.directory.path.rglob("*") if path.is_file()]
    assert [path for path in paths if KEY.encode() in path.read_bytes()] == []


def test_model_loads_without_the_run_files(finished_run, tmp_path):
    ignore = shutil.ignore_patterns("distillation")
    copy = shutil.copytree(finished_run.directory.path, tmp_path / "copy", ignore=ignore)
    assert gistmill.load(copy).summarize(DOCUMENTS[0]).text


def test_finished_run_is_not_repeated_or_overwritten(finished_run, server):
    with forbid_step(0):
        invoke_cli(*finished_run.arguments)
    with pytest.raises(GistmillError, match=r"differs in its prompt.*--cache"):
        invoke_cli(*finished_run.arguments, "--prompt=Other {document}")
    assert server.requests == []


def test_run_resumes_after_an_outage_and_an_interrupt(server, options, tmp_path, caplog):
    caplog.set_level(logging.INFO, "gistmill")
    options = options | {"out": tmp_path, "max_labels": 20, "concurrency": 1}
    server.respond = lambda r: build_error(403) if server.requests[9:] else respond_with_title(r)
    with pytest.raises(GistmillError, match="HTTP 403"):
        gistmill.distill(DOCUMENTS, **options)
    server.requests.pop()
    server.respond = respond_with_title
    with interrupt_at_step(2):
        gistmill.distill(DOCUMENTS, **options)
    with forbid_step(1):
        assert gistmill.distill(reversed(DOCUMENTS), **options).directory == tmp_path
    assert len({request["prompt"] for request in server.requests}) == len(server.requests) == 20
    assert "220 input and 55 output tokens" in caplog.text


def test_shared_cache_and_minutes_reach_training(finished_run, server, options, tmp_path):
    starting_model, cache = finished_run.directory.path, finished_run.directory.cache
    options = options | {"steps": None, "minutes": 1000, "cache": cache, "max_labels": 20}
    options["settings"] = TINY_SETTINGS | {"patience": 1, "learning_rate": 1e-9}
    gistmill.distill(DOCUMENTS[2:], out=tmp_path, start_from=starting_model, **options)
    assert server.requests == []
    assert "| Student before " in (tmp_path / "README.md").read_text()


def test_training_rate_is_measured_without_leaving_files(tmp_path):
    rate = measure_training_rate(PAIRS, {"settings": TINY_SETTINGS, "minutes": 9}, "cpu", tmp_path)
    assert min(rate) > 0
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prompt": "Summarize"}, "must contain {document}"),
        ({"teacher_model": None}, "needs teacher_model"),
        ({"teacher_beam": 2}, "no effect with a teacher at a URL"),
        ({"concurrency": 0}, "concurrency must be"),
        ({"min_support": 2}, "min_support must be"),
        ({"max_labels": 3}, "max_labels must be"),
        ({"minutes": 1}, "minutes or steps"),
        ({"settings": {"dropot": 0}}, "dropot"),
        ({"start_from": "missing"}, "no model 'missing'"),
        ({"valid": "missing.jsonl"}, "missing.jsonl"),
        ({"documents": DOCUMENTS[:3]}, "at least 10 different documents"),
    ],
)
def test_invalid_argument_fails_before_any_request(server, options, tmp_path, changes, message):
    with pytest.raises(GistmillError, match=message):
        gistmill.distill(**{"documents": DOCUMENTS, "out": tmp_path} | options | changes)
    assert server.requests == []


@pytest.mark.parametrize("template", ["http://me:{key}@{address}", "http://{address}?key={key}"])
def test_key_in_url_is_rejected_and_not_quoted(server, options, tmp_path, template):
    url = template.format(key=KEY, address=server.url.removeprefix("http://"))
    with pytest.raises(GistmillError, match="OPENAI_API_KEY") as raised:
        gistmill.distill(DOCUMENTS, out=tmp_path, **options | {"teacher": url})
    assert KEY not in str(raised.value)


def test_output_directory_must_be_unused_and_outside_the_input(options, tmp_path):
    (tmp_path / "notes.txt").write_text("Mine.")
    with pytest.raises(GistmillError, match="holds other files"):
        gistmill.distill(DOCUMENTS, out=tmp_path, **options)
    with pytest.raises(GistmillError, match="inside the input directory"):
        gistmill.distill(tmp_path, out=tmp_path / "model", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
