"""Check that the optional dependencies of a feature are installed."""

from collections.abc import Callable
from importlib import invalidate_caches
from importlib.util import find_spec

from gistmill.errors import GistmillError

_TRAIN_MODULES = ("torch", "onnx", "filelock", "tomotopy")
_MODULES_BY_EXTRA = {
    "train": _TRAIN_MODULES,
    "hub": ("huggingface_hub", "onnx", "tokenizers"),
    "documents": ("pyarrow", "pypdfium2", "trafilatura"),
    "pretrained": (*_TRAIN_MODULES, "transformers", "peft", "tokenizers", "sentencepiece"),
    "check": ("huggingface_hub", "onnx", "tokenizers"),
    "serve": ("fastapi", "python_multipart", "uvicorn"),
    "ray": ("ray", "pyarrow"),
}

installer: Callable[[str], None] | None = None
"""Installs an extra by name. Only the `run` script of a clone sets it."""


def require_extra(extra: str, feature: str, module: str | None = None) -> None:
    """Raise `GistmillError`, naming `feature`, unless `extra` is installed or can be.

    If `module` is given, only that module of the extra is required.
    """
    if all(map(find_spec, [module] if module else _MODULES_BY_EXTRA[extra])):
        return
    if installer is None:
        raise GistmillError(
            f'{feature} needs the "{extra}" extra. In a clone of gistmill: pip install ".[{extra}]"'
        )
    installer(extra)
    invalidate_caches()
