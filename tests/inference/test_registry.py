import json
import pickle
import shutil
import sys
import zlib
from pathlib import Path

import onnx
import pytest

import gistmill
from gistmill import GistmillError
from gistmill.inference.registry import resolve_model_directory
from gistmill.storage.model_directory import BUNDLED_DIRECTORY, read_model
from support.backbones import update_json
from support.hub import COMMIT, build_error, serve_hub
from support.synthetic import generate_copy_pairs

FIXTURES = Path(__file__).parents[1] / "fixtures/format1"
DOCUMENT = generate_copy_pairs(1)[0][0]


@pytest.fixture(scope="module")
def t5_graphs(t5_checkpoint):
    return read_model(resolve_model_directory(t5_checkpoint)).graphs


@pytest.fixture
def repository(tmp_path):
    """The files of `owner/mine`."""
    return shutil.copytree(FIXTURES / "lstm", tmp_path / "repository")


@pytest.fixture(autouse=True)
def hub(t5_checkpoint, t5_graphs, repository, tmp_path, monkeypatch):
    """Serves a T5 and a gistmill model. The T5's graphs are traced only once."""
    monkeypatch.setattr("gistmill.export.huggingface.export_graphs", lambda *_: t5_graphs)
    repositories = {"owner/model": t5_checkpoint, "owner/mine": repository}
    with serve_hub(repositories, tmp_path / "cache") as hub:
        yield hub


def assert_rejected(name, tmp_path, message):
    with pytest.raises(GistmillError, match=message):
        resolve_model_directory(name)
    assert not list((tmp_path / "cache/gistmill").rglob("model.json"))


def replace_file(directory, name, content):
    """Write `content` with a valid checksum, as the author of a repository can."""
    (directory / name).write_bytes(content)
    checksums = json.loads((directory / "model.json").read_text())["checksums"]
    update_json(directory / "model.json", checksums=checksums | {name: zlib.crc32(content)})


def test_revision_is_resolved_to_one_commit(hub):
    source = read_model(resolve_model_directory("owner/model@refs/pr/1")).config.pretrained
    first, *others = [revision for _, revision, _ in hub.requests]
    assert (first, set(others)) == ("refs/pr/1", {COMMIT})
    assert (source.name, source.revision) == ("owner/model", COMMIT)


def test_each_revision_is_cached_separately(hub):
    main, tagged = map(resolve_model_directory, ["owner/model", "owner/model@v1"])
    hub.requests.clear()
    assert resolve_model_directory("owner/model@main") == main != tagged
    assert hub.requests == []


def test_trained_model_records_the_backbone_revision(tmp_path):
    options = {"settings": {"topics.count": 4}, "steps": 1, "quiet": True}
    gistmill.train(generate_copy_pairs(60), tmp_path / "out", backbone="owner/model", **options)
    assert read_model(tmp_path / "out").config.pretrained.revision == COMMIT


def test_conversion_by_an_older_converter_is_not_reused(tmp_path):
    old_directory = tmp_path / "cache/gistmill/format-1/owner/model"
    shutil.copytree(BUNDLED_DIRECTORY / "headline-fast", old_directory)
    assert read_model(resolve_model_directory("owner/model")).config.pretrained.revision == COMMIT


@pytest.mark.parametrize(
    ("file", "error", "message"),
    [
        ("config.json", build_error(403, "GatedRepo"), "gated.*HF_TOKEN"),
        ("model.safetensors", build_error(403, "GatedRepo"), "gated.*HF_TOKEN"),
        ("model.safetensors", OSError("Consistency check failed"), "download .* failed"),
        ("config.json", RuntimeError("peer closed connection"), "--revision v1"),
        ("model.safetensors", RuntimeError("peer closed connection"), f"--revision {COMMIT}"),
    ],
)
def test_failed_download_is_reported(hub, tmp_path, file, error, message):
    hub.file_errors[file] = error
    assert_rejected("owner/model@v1", tmp_path, message)


@pytest.mark.parametrize(
    ("name", "message"),
    [("owner/model@v2", "no revision 'v2'"), ("owner/absent", "Check the name")],
)
def test_unknown_name_is_reported(tmp_path, name, message):
    assert_rejected(name, tmp_path, message)


@pytest.mark.parametrize(
    "directory",
    [FIXTURES / "lstm", FIXTURES / "t5", BUNDLED_DIRECTORY / "article"],
    ids=lambda path: path.name,
)
def test_gistmill_model_loads_without_transformers(hub, monkeypatch, directory):
    monkeypatch.setitem(sys.modules, "transformers", None)
    hub.repositories["owner/mine"] = directory
    expected = gistmill.load(directory).summarize(DOCUMENT * 2)
    assert gistmill.load("owner/mine").summarize(DOCUMENT * 2).to_dict() == expected.to_dict()


def test_only_model_files_are_downloaded(hub, repository):
    for name in ("pytorch_model.bin", "model.pkl", "modeling.py", "checkpoint.safetensors"):
        (repository / name).write_text("unused")
    cached = resolve_model_directory("owner/mine")
    assert hub.list_downloads() == {path.name for path in cached.iterdir()}
    assert {Path(name).suffix for name in hub.list_downloads()} == {
        ".json",
        ".onnx",
        ".safetensors",
    }


def test_hub_model_pickles_by_name(tmp_path, monkeypatch):
    model = gistmill.load("owner/mine@v1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "worker"))
    restored = pickle.loads(pickle.dumps(model))
    assert restored.summarize(DOCUMENT) == model.summarize(DOCUMENT)
    assert restored.directory.is_relative_to(tmp_path / "worker")


def test_repository_without_a_model_is_rejected(repository, tmp_path):
    (repository / "model.json").unlink()
    assert_rejected("owner/mine", tmp_path, "neither model.json nor config.json")


def test_incomplete_upload_is_rejected(repository, tmp_path):
    (repository / "step.onnx").unlink()
    assert_rejected("owner/mine", tmp_path, "owner/mine.*step.onnx")


@pytest.mark.parametrize("name", ["vocabulary.json", "step.onnx", "topics.safetensors"])
def test_malformed_file_with_a_valid_checksum_is_rejected(repository, tmp_path, name):
    replace_file(repository, name, b"malformed")
    assert_rejected("owner/mine", tmp_path, "Can't load the gistmill model owner/mine")


def test_weights_of_another_model_are_rejected(repository, tmp_path):
    shutil.copy(FIXTURES / "t5/weights.safetensors", repository)
    assert_rejected("owner/mine", tmp_path, "Can't load the gistmill model owner/mine")


@pytest.mark.parametrize("location", ["notes.txt", "weights.safetensors"])
@pytest.mark.parametrize("is_attribute", [False, True])
def test_graph_that_reads_a_file_is_rejected(repository, tmp_path, location, is_attribute):
    model = onnx.load(repository / "explain.onnx", load_external_data=False)
    tensor = onnx.TensorProto(name="extra", data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=location)
    if is_attribute:
        model.graph.node.append(onnx.helper.make_node("Constant", [], ["extra"], value=tensor))
    else:
        model.graph.initializer.append(tensor)
    replace_file(repository, "explain.onnx", model.SerializeToString())
    assert_rejected("owner/mine", tmp_path, f"explain.onnx refers to the external file.*{location}")


def test_missing_hub_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert_rejected("owner/mine", tmp_path, 'needs the "hub" extra')
