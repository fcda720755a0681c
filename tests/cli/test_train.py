import math

import pytest

from support.commands import run_cli
from support.networks import read_metrics
from support.synthetic import TINY_SETTINGS, generate_copy_pairs, write_pairs


def test_set_requires_a_value(tmp_path):
    assert "KEY=VALUE" in run_cli("train", "p.jsonl", "--out", tmp_path, "--set", "coverage").stderr


@pytest.fixture(scope="module")
def pairs_path(tmp_path_factory):
    pairs = generate_copy_pairs(300)
    pairs[1:1] = [(" ", "x"), ("x", None)]
    return write_pairs(tmp_path_factory.mktemp("train") / "p.jsonl", pairs)


@pytest.fixture(scope="module")
def result(pairs_path):
    options = (f"--set={key}={value}" for key, value in TINY_SETTINGS.items())
    return run_cli("train", pairs_path, "--out", pairs_path.parent / "model", "--steps=2", *options)


def test_blank_pairs_are_reported(result, pairs_path):
    locations = f"{pairs_path}, line 2; {pairs_path}, line 3"
    expected = f"note: Skipped 2 with a blank document or summary. The first: {locations}."
    assert expected in result.stderr.splitlines()


@pytest.mark.usefixtures("result")
def test_blank_pairs_keep_the_loss_finite(pairs_path):
    assert math.isfinite(read_metrics(pairs_path.parent / "model")[-1]["valid_loss"])


def test_report_goes_to_stderr(result):
    assert "| Lead " in result.stderr
    assert result.stdout == ""
