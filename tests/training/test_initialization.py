import pytest

import gistmill
from gistmill import GistmillError
from gistmill.storage.model_directory import read_model
from support.networks import read_metrics
from support.synthetic import CONCEPTS_AND_TOPICS, generate_copy_pairs
from support.training import PAIRS, read_files, train_tiny


def test_fine_tuning_extends_the_vocabulary(copy_task_model, tmp_path):
    pairs = [(document, summary.replace("visits", "tours")) for document, summary in PAIRS]
    model = gistmill.train(pairs, tmp_path, start_from=copy_task_model, steps=80, quiet=True)
    document, summary = generate_copy_pairs(1, seed=7)[0]
    assert model.summarize(document).text == summary.replace("visits", "tours")
    assert {"tours", "visits"} <= set(read_model(tmp_path).config.vocabulary.words)


def test_fine_tuning_leaves_the_parent_unchanged(copy_task_model, tmp_path):
    before = read_files(copy_task_model.directory)
    train_tiny(tmp_path, start_from=copy_task_model, steps=2)
    assert read_files(copy_task_model.directory) == before


def test_fine_tuning_rejects_a_new_shape(copy_task_model, tmp_path):
    with pytest.raises(GistmillError, match="can't change decoder_size"):
        train_tiny(tmp_path, settings={"decoder_size": 8}, start_from=copy_task_model)


@pytest.mark.parametrize(
    "name",
    ["coverage", "feed_context", "trail", "hints", "countdown", "copy", *CONCEPTS_AND_TOPICS],
)
def test_new_component_preserves_the_loss(tmp_path, name):
    pairs = [(" ".join(filter(str.islower, d.split())), "the weather was mild") for d, _ in PAIRS]
    train_tiny(tmp_path / "a", pairs, {name: False}, steps=8)
    train_tiny(tmp_path / "b", pairs, {name: True}, steps=1, start_from=tmp_path / "a")
    before, after = read_metrics(tmp_path / "a")[-1], read_metrics(tmp_path / "b")[0]
    assert after["step"] == 0
    assert after["valid_loss"] == pytest.approx(before["valid_loss"], abs=0.005)
