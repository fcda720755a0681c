"""Choose and load the teacher that a name, a directory or a URL stands for."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from gistmill.distillation.teacher import Teacher
from gistmill.errors import GistmillError
from gistmill.extras import require_extra

DEFAULT_CONCURRENCY = 4


def is_url(teacher: str) -> bool:
    """Return whether `teacher` names a server."""
    return "://" in teacher


def check_url(url: str) -> None:
    """Raise `GistmillError` unless `url` is a base URL. It is not quoted: it may hold a key."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in url:
        raise GistmillError("The teacher URL must have the form http[s]://HOST[:PORT]/PATH.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise GistmillError(
            "The teacher URL must have no credentials, query or fragment, since the model card "
            "names it. Put the key in OPENAI_API_KEY."
        )


def _find_checkpoint(name: str, patterns: list[str]) -> Path:
    """Return the directory `name`, or the hub's snapshot with the files that match `patterns`."""
    if os.path.isdir(name):
        return Path(name)
    import huggingface_hub

    repository, _, revision = name.partition("@")
    try:
        return Path(
            huggingface_hub.snapshot_download(
                repository, revision=revision or None, allow_patterns=patterns
            )
        )
    except Exception as error:  # the HTTP and Xet clients' errors share no other base class
        raise GistmillError(
            f"The teacher {name} is not a directory or a URL, and its download from the Hugging "
            f"Face hub failed ({type(error).__name__}). Check the name and the network; a private "
            "or gated repository needs HF_TOKEN."
        ) from None


def load_teacher(
    name: str, device: str = "cpu", model: str | None = None, concurrency: int | None = None
) -> Teacher:
    """Return the teacher `name`, or raise `GistmillError`.

    Args:
        name: A hub name with an optional `@REVISION`, a `transformers` directory, or a base URL.
        device: "cpu" or "cuda", for a local model.
        model: The model to request from a URL.
        concurrency: The maximum number of open requests to a URL.
    """
    if is_url(name):
        check_url(name)
        require_extra("openai", "A teacher at a URL", module="openai")
        from gistmill.distillation.server_teacher import ServerTeacher

        return ServerTeacher(name, model or "", concurrency or DEFAULT_CONCURRENCY)
    require_extra("pretrained", "A local teacher")
    from gistmill.export.hub_download import MODEL_CLASSES, read_json_object

    config = read_json_object(_find_checkpoint(name, ["config.json"]) / "config.json", name)
    if config.get("is_encoder_decoder") or str(config.get("model_type")) in MODEL_CLASSES:
        from gistmill.distillation.seq2seq_teacher import Seq2SeqTeacher

        return Seq2SeqTeacher(name, device)
    from gistmill.distillation.chat_teacher import FILE_PATTERNS, ChatTeacher

    return ChatTeacher(name, _find_checkpoint(name, FILE_PATTERNS), device)
