"""Read the file layouts of published summarization corpora."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from gistmill.corpus import files
from gistmill.errors import GistmillError

_SUMMARY_NAME_PARTS = {"article": "title", "source": "target", "src": "tgt"}
_DOCUMENT_NAME_PART = re.compile(rf"(?<![a-z])({'|'.join(_SUMMARY_NAME_PARTS)})(?![a-z])")
_SENTENCE_TAG = re.compile(r"\s*</[st]>\s*|<[st]>\s*")


def remove_sentence_tags(summary: str) -> str:
    """Return `summary` with one sentence per line in place of `<s>` or `<t>` tags."""
    if not summary.lstrip().startswith(("<s>", "<t>")):
        return summary
    return "\n".join(filter(None, _SENTENCE_TAG.split(summary.strip())))


def find_summary_files(path: Path) -> list[Path]:
    """Return the summary files that are parallel, by naming convention, to the file `path`."""
    if path.name == "input.txt":
        return sorted(path.parent.glob("*ref*.txt"))
    summary_path = path.parent / _DOCUMENT_NAME_PART.sub(
        lambda match: _SUMMARY_NAME_PARTS[match[0]], path.name
    )
    return [summary_path] if summary_path != path and summary_path.exists() else []


def read_story(path: Path, encoding: str | None) -> dict[str, str]:
    """Return the id, document and summary of the CNN/DailyMail `.story` file `path`."""
    text, *highlights = re.split(r"^@highlight\s*$", files.read_text(path, encoding), flags=re.M)
    summary = "\n".join(" ".join(highlight.split()) for highlight in highlights)
    return {"id": path.name.partition(".")[0], "document": text.strip(), "summary": summary}


@cache
def _build_example_class() -> Any:
    """Return the subset of TensorFlow's `Example` message that See et al.'s files use."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    schema = descriptor_pb2.FileDescriptorProto(name="example.proto")
    field_proto = descriptor_pb2.FieldDescriptorProto
    messages: dict[str, dict[str, str | None]] = {
        "Values": {"value": None},
        "Feature": {"values": "Values"},
        "Entry": {"key": None, "feature": "Feature"},
        "Features": {"entries": "Entry"},
        "Example": {"features": "Features"},
    }
    for message, fields in messages.items():
        descriptor = schema.message_type.add(name=message)
        for number, (name, type_name) in enumerate(fields.items(), 1):
            field = descriptor.field.add(name=name, number=number, type_name=type_name)
            field.type = field_proto.TYPE_MESSAGE if type_name else field_proto.TYPE_BYTES
            field.label = (
                field_proto.LABEL_REPEATED if name == "entries" else field_proto.LABEL_OPTIONAL
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


def read_tf_examples(path: Path) -> Iterator[dict[str, str]]:
    """Yield the examples of `path`, a `.bin` file of See et al. Each follows its 8-byte length."""
    with files.translate_parse_errors(path, "a chunk of examples"), files.open_bytes(path) as file:
        while prefix := file.read(8):
            size = int.from_bytes(prefix, "little")
            if size > files.MAX_CHARACTERS or len(content := file.read(size)) < max(size, 1):
                raise GistmillError(f"{path} is truncated, or is not a chunk of examples.")
            entries = _build_example_class().FromString(content).features.entries
            yield {
                e.key.decode(): remove_sentence_tags(e.feature.values.value.decode().strip())
                for e in entries
            }
