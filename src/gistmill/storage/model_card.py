"""The model card of a model directory."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gistmill.config.settings import Settings
from gistmill.storage.atomic import write_bytes
from gistmill.storage.format_v1 import MODEL_CARD_FILE


def write_model_card(
    directory: Path, settings: Settings, sections: Mapping[str, Sequence[str]]
) -> None:
    """Write a card into `directory`: `sections` by title, the general limits, and `settings`."""
    limits = [
        f"- It reads {settings.source_words} tokens, selected from the whole document.",
        "- It can join parts of different sentences into a claim that the document doesn't make. "
        "Check a summary against its source before you rely on it.",
        "- It knows the language and the kind of text that it was trained on.",
        "- Its vocabulary lists words of the training text, names included.",
    ]
    table = ["| Setting | Value |", "|---|---|"]
    table += [
        f"| `{name}` | {str(value).lower()} |" for name, value in settings.to_flat_dict().items()
    ]
    _write_sections(directory, {**sections, "Limits": limits, "Settings": table})


def copy_model_card(source: Path, directory: Path, sections: Mapping[str, Sequence[str]]) -> None:
    """Write the card of `source` into `directory`, with `sections` before its own."""
    _, marker, body = (source / MODEL_CARD_FILE).read_text(encoding="utf-8").partition("\n## ")
    _write_sections(directory, sections, marker + body)


def _write_sections(
    directory: Path, sections: Mapping[str, Sequence[str]], suffix: str = ""
) -> None:
    lines = [
        f"# {directory.resolve().name}",
        "",
        "A gistmill summarizer. Run it with `gistmill summarize FILE --model DIRECTORY`.",
    ]
    for title, body in sections.items():
        lines += ["", f"## {title}", "", *body]
    write_bytes(directory / MODEL_CARD_FILE, "\n".join([*lines, suffix]).encode(errors="replace"))
