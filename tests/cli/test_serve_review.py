import json
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from gistmill.evaluation.study import Item, Study
from support.commands import run_cli
from support.servers import run_server
from support.synthetic import (
    generate_copy_pairs,
    write_pairs,
)

PAIRS = generate_copy_pairs(6)
TEXTS = {"alpha": "<b>Good</b>", "beta": "Bad", "gamma": "Bad"}


@pytest.fixture
def arguments(tmp_path, copy_task_model):
    systems = ["--model", copy_task_model.directory]
    for name, text in TEXTS.items():
        (tmp_path / name).write_text(f"{text}\n" * len(PAIRS))
        systems += ["--model", tmp_path / name]
    pairs = write_pairs(tmp_path / "pairs.jsonl", PAIRS)
    return "review", pairs, *systems, "--documents", 4, "--votes", tmp_path / "votes.sqlite"


def submit_vote(server, rater):
    """Vote on the rater's next document. Return the good summary's index, and the summary count."""
    html = server.call(f"/?rater={rater}")[1]
    summaries = re.findall(r'</legend><p dir="auto">(.*?)</p>', html)
    good_index = next(index for index, text in enumerate(summaries) if "Good" in text)
    form = {
        "study": re.search(r'name="study" value="(\w+)"', html)[1],
        "rater": rater,
        "number": re.search(r'name="number" value="(\d+)"', html)[1],
        "quality": good_index,
        "abstraction": [good_index, summaries.index("Bad")],
    }
    assert server.call("/", urlencode(form, doseq=True))[0] == 303
    return good_index, len(summaries)


def test_concurrent_votes_survive_sigkill(arguments):
    raters = [f"rater{index}" for index in range(12)]
    for _ in range(2):
        with run_server(*arguments) as server, ThreadPoolExecutor(12) as pool:
            orders = {
                order for _ in range(2) for order in pool.map(submit_vote, [server] * 12, raters)
            }
            last_page = server.call("/?rater=RATER0")[1]
    assert "Thank you" in last_page
    assert orders == {(0, 3), (1, 3), (2, 3)}
    result = json.loads(run_cli("review", "--tally", "--json", *arguments[-2:]).stdout)
    assert (result["raters"], result["votes"], result["documents"]) == (12, 48, 4)
    scores = {
        criterion: [system["score"] for system in systems.values()]
        for criterion, systems in result["standings"].items()
    }
    assert scores == {"abstraction": [0, 4, 4, 4], "quality": [0, 4, 0, 0]}


def test_tally_marks_significant_differences(tmp_path):
    study = Study(tmp_path / "votes", [Item("Text", {"a": "A", "b": "B"})] * 4)
    for index in range(4):
        study.record("x", index, {"abstraction": ["a"], "quality": ["a"]})
    assert "<0.001 *" in run_cli("review", "--tally", "--votes", study.path).stdout


def test_sigterm_prints_the_tally(arguments):
    with run_server(*arguments) as server:
        submit_vote(server, "a")
        server.process.terminate()
        assert "Raters: 1. Votes: 1." in server.process.stdout.read()


def test_another_seed_cannot_reuse_the_votes_file(arguments):
    with run_server(*arguments):
        process = run_cli(*arguments, "--seed", 1, "--port", 0)
    assert "other documents or summaries" in process.stderr


def test_single_system_is_rejected(arguments):
    assert "two systems" in run_cli(*arguments[:4], *arguments[-2:], "--port", 0).stderr


def test_token_is_read_from_the_environment(arguments, monkeypatch):
    monkeypatch.setenv("GISTMILL_TOKEN", "s3cret")
    with run_server(*arguments) as server:
        assert server.call("/")[0] == 401
        assert server.call("/", Authorization="Bearer s3cret")[0] == 200
