"""Files that commit edf96e4 saved must open, unchanged, in every later release."""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.numpy

import gistmill
from support.commands import run_cli
from support.networks import read_metrics

FIXTURES = Path(__file__).parent.parent / "fixtures/format1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_bytes())
PAIRS = FIXTURES / "pairs.jsonl"
TOTAL_STEPS = 40


def resume_run(name, output_directory):
    options = {"steps": TOTAL_STEPS, "quiet": True}
    if name == "reinforce":
        return gistmill.reinforce(FIXTURES / "lstm", PAIRS, output_directory, **options)
    if name == "adapt":
        documents = EXPECTED["models"]["lstm"]["documents"][:3]
        return gistmill.adapt(FIXTURES / "lstm", PAIRS, output_directory, to=documents, **options)
    options |= {"start_from": FIXTURES / "t5"} if name == "adapters" else {}
    return gistmill.train(PAIRS, output_directory, settings=EXPECTED["settings"][name], **options)


@pytest.mark.parametrize("mode", ["fast", "exact"])
@pytest.mark.parametrize("name", EXPECTED["models"])
def test_model_writes_its_recorded_summaries(name, mode):
    model = gistmill.load(FIXTURES / name, exact=mode == "exact")
    summaries = model.summarize_many(EXPECTED["models"][name]["documents"])
    actual = json.loads(json.dumps([summary.as_dict(explain=True) for summary in summaries]))
    # The int8 kernels of different CPUs round differently.
    tolerance = 1e-3 if mode == "exact" else 0.05
    for row, expected_row in zip(actual, EXPECTED["models"][name][mode], strict=True):
        expected_words = [
            word | {"shares": pytest.approx(word["shares"], abs=tolerance)}
            for word in expected_row["words"]
        ]
        assert {key: row[key] for key in expected_row} == expected_row | {"words": expected_words}


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_fine_tuning_starts_from_every_stored_weight(name, tmp_path):
    documents = EXPECTED["models"][name]["documents"]
    expected = [row["summary"] for row in EXPECTED["models"][name]["exact"]]
    pairs = [*zip(documents, expected, strict=True)]
    options = {"settings": {"learning_rate": 1e-12}, "steps": 1, "quiet": True}
    gistmill.train(pairs, tmp_path, start_from=FIXTURES / name, **options)
    before, after = (
        safetensors.numpy.load_file(directory / "weights.safetensors")
        for directory in (FIXTURES / name, tmp_path)
    )
    assert after.keys() == before.keys()
    # Fine-tuning reorders the rows of the token tables.
    for weight_name in (key for key in before if not key.startswith("tables.")):
        assert after[weight_name] == pytest.approx(before[weight_name], abs=1e-6), weight_name
    summaries = gistmill.load(tmp_path, exact=True).summarize_many(documents)
    assert [summary.text for summary in summaries] == expected


@pytest.mark.parametrize("name", EXPECTED["checkpoints"])
def test_checkpoint_resumes_to_its_recorded_result(name, tmp_path):
    output_directory = shutil.copytree(FIXTURES / f"checkpoint_{name}", tmp_path / name)
    log_before = read_metrics(output_directory)
    resume_run(name, output_directory)
    *earlier_rows, final_row = read_metrics(output_directory)
    expected = EXPECTED["checkpoints"][name]
    assert earlier_rows == log_before
    assert (final_row["step"], final_row["pairs"]) == (expected["step"], expected["pairs"])
    # Reinforcement samples per worker thread, so its result depends on the thread count. A CPU
    # with bfloat16 trains a backbone in mixed precision.
    if name != "reinforce":
        tolerance = 0.02 if name == "adapters" else 1e-3
        assert final_row["valid_loss"] == pytest.approx(expected["valid_loss"], rel=tolerance)
    assert not (output_directory / "checkpoint.safetensors").exists()


def test_votes_file_gives_its_recorded_tally(tmp_path):
    votes = shutil.copy(FIXTURES / "votes.sqlite", tmp_path)
    actual = json.loads(run_cli("review", "--tally", "--json", "--votes", votes).stdout)
    expected = EXPECTED["tally"]
    standings = {
        criterion: {system: pytest.approx(standing) for system, standing in systems.items()}
        for criterion, systems in expected["standings"].items()
    }
    assert {key: actual[key] for key in expected} == expected | {"standings": standings}


def test_adaptation_to_markup_resumes_with_its_stored_vocabulary(tmp_path):
    """The text that format 1 extracted from markup differs from today's."""
    directory = shutil.copytree(FIXTURES / "checkpoint_adapt_markdown", tmp_path / "run")
    vocabulary = (directory / "vocabulary.json").read_bytes()
    options = {"to": FIXTURES / "targets/notes.md", "steps": TOTAL_STEPS, "quiet": True}
    model = gistmill.adapt(FIXTURES / "lstm", PAIRS, directory, **options)
    *_, previous_row, final_row = read_metrics(directory)
    assert (previous_row["step"], final_row["step"]) == (25, TOTAL_STEPS)
    assert final_row["valid_loss"] < previous_row["valid_loss"]
    assert (directory / "vocabulary.json").read_bytes() == vocabulary
    document = EXPECTED["models"]["lstm"]["documents"][0]
    assert model.summarize(document).text == EXPECTED["models"]["lstm"]["fast"][0]["summary"]
