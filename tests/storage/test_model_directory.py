import json
import shutil
from pathlib import Path

import pytest

import gistmill
from gistmill import GistmillError

FILES = ["model.json", "vocabulary.json"]
FILES += [f"{name}.onnx" for name in ("prepare", "encode", "step", "explain")]
FILES += [f"{name}.safetensors" for name in ("weights", "concepts", "topics")]


@pytest.fixture
def model_directory(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "fixtures/format1/lstm", tmp_path / "model")


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["missing", "truncated", "bit_flip"])
def test_corruption_error_names_the_file(model_directory, name, damage):
    path = model_directory / name
    data = path.read_bytes()
    path.unlink()
    if damage == "truncated":
        path.write_bytes(data[:-9])
    elif damage == "bit_flip":
        path.write_bytes(data[:-2] + bytes([data[-2] ^ 1]) + data[-1:])
    with pytest.raises(GistmillError, match=name):
        gistmill.load(model_directory)


def update_manifest(model_directory, edit):
    path = model_directory / "model.json"
    manifest = json.loads(path.read_text())
    edit(manifest)
    path.write_text(json.dumps(manifest))


def test_newer_format_is_rejected(model_directory):
    update_manifest(model_directory, lambda manifest: manifest.update(format=99, settings=None))
    with pytest.raises(GistmillError, match=r"format 99.*Upgrade"):
        gistmill.load(model_directory)


def test_edited_shortlist_is_rejected(model_directory):
    update_manifest(model_directory, lambda manifest: manifest["settings"].update(shortlist=9))
    with pytest.raises(GistmillError, match=r"damaged: model\.json"):
        gistmill.load(model_directory)
