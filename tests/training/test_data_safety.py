import json
import shutil
from pathlib import Path

import pytest
import safetensors.numpy

import gistmill
from gistmill import GistmillError
from gistmill.storage.model_directory import write_weights
from support.synthetic import CONCEPTS_AND_TOPICS, FILLER, TINY_SETTINGS, generate_copy_pairs

LSTM_FIXTURE = Path(__file__).parent.parent / "fixtures/format1/lstm"
PAIRS = generate_copy_pairs(100)
IDENTIFIERS = ["jane.roe@clinic.example", "000-12-3456", "ab12-cd34-ef56", "jane_roe"]


def train_briefly(pairs, output_directory, **options):
    return gistmill.train(pairs, output_directory, steps=1, quiet=True, **options)


@pytest.mark.parametrize("banner_repeats", [7, 50])
def test_documents_that_share_an_opening_are_all_used(tmp_path, banner_repeats):
    banner = " ".join(FILLER * banner_repeats)
    pairs = [(f"{banner}. {document}", summary) for document, summary in PAIRS]
    train_briefly(pairs, tmp_path, settings=TINY_SETTINGS)
    card = (tmp_path / "README.md").read_text()
    line = next(line for line in card.splitlines() if "training pairs" in line)
    training_count, validation_count = (int(word) for word in line.split() if word.isdigit())
    assert training_count + validation_count == len(pairs)
    assert 1 <= validation_count <= 15


def test_model_directory_holds_no_identifier(tmp_path):
    contact = " ".join(IDENTIFIERS)
    pairs = [(f"Ask {contact}. {d}", f"Helpdesk {IDENTIFIERS[0]} {s}") for d, s in PAIRS[:20]]
    pairs += [(f"Ask helpdesk. {d}", f"Ask {contact}") for d, _ in PAIRS[20:40]]
    train_briefly(pairs + PAIRS[40:], tmp_path, settings=TINY_SETTINGS | CONCEPTS_AND_TOPICS)
    content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"helpdesk" in content
    assert [token for token in IDENTIFIERS if token.encode() in content] == []


def test_identifier_is_still_copied(tmp_path):
    pairs = [
        (
            document.replace("mayor", f"user{index % 9}@example.org"),
            f"Mail user{index % 9}@example.org",
        )
        for index, (document, _) in enumerate(generate_copy_pairs(400))
    ]
    model = gistmill.train(pairs, tmp_path, settings=TINY_SETTINGS, steps=80, quiet=True)
    document = PAIRS[0][0].replace("mayor", IDENTIFIERS[0])
    assert model.summarize(document).text == f"Mail {IDENTIFIERS[0]}"


@pytest.mark.parametrize("run_record", ['{"my": "experiment"}', '{"format": 1}', "[]", ""])
def test_directory_with_a_foreign_run_file_is_left_intact(tmp_path, run_record):
    files = {"run.json": run_record, "README.md": "Notes", "metrics.jsonl": "{}\n"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(GistmillError, match="other files"):
        train_briefly(PAIRS, tmp_path, settings=TINY_SETTINGS)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.fixture
def strict_model_directory(tmp_path):
    directory = shutil.copytree(LSTM_FIXTURE, tmp_path / "parent")
    manifest = json.loads((directory / "model.json").read_bytes())
    manifest["settings"]["guard"] = "words"
    (directory / "model.json").write_text(json.dumps(manifest))
    return directory


@pytest.mark.parametrize(
    "options", [{}, {"preset": "headline", "settings": TINY_SETTINGS}], ids=["inherited", "preset"]
)
def test_fine_tuning_keeps_the_guard(strict_model_directory, tmp_path, options):
    model = train_briefly(PAIRS, tmp_path / "out", start_from=strict_model_directory, **options)
    assert model.settings.guard == "words"


def test_fine_tuning_lowers_the_guard_on_request(strict_model_directory, tmp_path):
    options = {"start_from": strict_model_directory, "settings": {"guard": "splices"}}
    assert train_briefly(PAIRS, tmp_path / "out", **options).settings.guard == "splices"


@pytest.mark.parametrize("name", ["backbone.trail.steer.weight", "mixture.gates.copy.bias"])
def test_fine_tuning_refuses_a_model_with_a_missing_weight(tmp_path, name):
    directory = shutil.copytree(LSTM_FIXTURE, tmp_path / "parent")
    weights = safetensors.numpy.load_file(directory / "weights.safetensors")
    del weights[name]
    write_weights(directory, weights)
    with pytest.raises(GistmillError, match=name):
        train_briefly(PAIRS, tmp_path / "out", start_from=directory)


def test_training_reads_the_text_that_summarizing_reads(tmp_path):
    front_matter = "By Nora Pell\nMarch 5, 2024\n\n"
    variants = {
        "clean": PAIRS,
        "front_matter": [(front_matter + document, summary) for document, summary in PAIRS],
        "html": [(f"<p>{document}</p>", summary) for document, summary in PAIRS],
    }
    for name, pairs in variants.items():
        train_briefly(pairs, tmp_path / name, settings=TINY_SETTINGS)
    assert len({(tmp_path / name / "weights.safetensors").read_bytes() for name in variants}) == 1
