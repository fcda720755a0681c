"""Resolve a model name to a directory. A hub model or a checkpoint is read once, into a cache."""

import logging
import os
import re
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

from gistmill.extras import require_extra
from gistmill.storage.format_v1 import FORMAT_VERSION, MANIFEST_FILE
from gistmill.storage.model_config import StoredModel
from gistmill.storage.model_directory import BUNDLED_DIRECTORY, find_model_directory, write_model

logger = logging.getLogger(__name__)

_HUB_NAME = re.compile(r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(@(?P<revision>\S+))?")
_CONVERTER_VERSION = 3
"""Part of the cache path. Increment it when the converter's checks or output change."""


def _get_cache_directory() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "gistmill", f"format-{FORMAT_VERSION}-converter-{_CONVERTER_VERSION}")


def _fingerprint_directory(directory: Path) -> str:
    """Return a hash of the paths, sizes and modification times of the files in `directory`."""
    files = sorted(
        (str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in directory.iterdir() if p.exists()
    )
    return f"{zlib.crc32(repr(files).encode()):08x}"


def _match_hub_name(model: str | os.PathLike[str]) -> re.Match[str] | None:
    match = _HUB_NAME.fullmatch(model) if isinstance(model, str) else None
    return match if match and not Path(match["owner"]).exists() else None


def resolve_model_directory(model: str | os.PathLike[str]) -> Path:
    """Return the model directory for `model`, or raise `GistmillError`.

    `model` is a bundled name, a model directory, a `transformers` directory, or a hub's
    `OWNER/NAME` with an optional `@REVISION`. The last two are read once, into a cache.
    """
    path = Path(model)
    if (path / "config.json").exists() and not (path / MANIFEST_FILE).exists():
        source = path.resolve()
        cached = _get_cache_directory() / _fingerprint_directory(source) / source.name
        return _cache_model(cached, partial(_convert_directory, source))
    if match := _match_hub_name(model):
        repository, revision = match["repository"], match["revision"]
        cached = _get_cache_directory() / f"{repository}@{quote(revision or 'main', safe='')}"
        return _cache_model(cached, partial(_download_model, repository, revision))
    return find_model_directory(model)


def get_portable_name(model: str | os.PathLike[str], directory: Path) -> str:
    """Return a name for `model`, which resolved to `directory`, that another process can load."""
    if directory.parent == BUNDLED_DIRECTORY:
        return directory.name
    return str(model if _match_hub_name(model) else Path(model).resolve())


def _import_converter(name: str) -> Callable[..., StoredModel]:
    require_extra("pretrained", f"{name} is no gistmill model. Reading it as a T5 or a BART")
    from gistmill.export.huggingface import convert_checkpoint

    return convert_checkpoint


def _convert_directory(source: Path) -> StoredModel:
    return _import_converter(source.name)(source, source.name)


def _download_model(repository: str, revision: str | None) -> StoredModel:
    require_extra("hub", f"{repository} is not a local directory. Downloading it")
    from gistmill.export import hub_download, hub_model

    snapshot = hub_download.download_configuration(repository, revision)
    if (snapshot / MANIFEST_FILE).exists():
        hub_download.download_files(repository, snapshot.name, hub_download.MODEL_FILES)
        return hub_model.read_hub_model(snapshot, repository)
    convert_checkpoint = _import_converter(repository)
    hub_download.download_files(repository, snapshot.name, hub_download.CHECKPOINT_FILES)
    return convert_checkpoint(snapshot, repository, snapshot.name)


def _cache_model(cached: Path, create_model: Callable[[], StoredModel]) -> Path:
    """Write the result of `create_model` to `cached`, unless that directory has a model."""
    if not (cached / MANIFEST_FILE).exists():
        model = create_model()
        logger.info("Caching the model in %s.", cached)
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as temporary_directory:
            (staged := Path(temporary_directory, "model")).mkdir()
            write_model(staged, model)
            with suppress(OSError):  # another process finished first
                staged.rename(cached)
    return find_model_directory(cached)
