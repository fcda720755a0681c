"""The interface of a teacher: its options, its replies and its fingerprint."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import msgspec

from gistmill.config.settings import MAX_BEAM
from gistmill.errors import GistmillError, check_positive_integers

PLACEHOLDER = "{document}"
CHAT_PROMPT = (
    "Summarize the following document in two to four sentences. Use only facts that it states, "
    f"and reply with the summary alone.\n\n{PLACEHOLDER}"
)


@dataclass(frozen=True)
class LabelOptions:
    """How a teacher generates labels. Raises `GistmillError` for an invalid value."""

    prompt: str = PLACEHOLDER
    min_tokens: int = 0
    max_tokens: int = 256
    beam: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.prompt, str) or PLACEHOLDER not in self.prompt:
            raise GistmillError(f"prompt must contain {PLACEHOLDER}, but is {self.prompt!r}.")
        check_positive_integers(max_tokens=self.max_tokens, teacher_beam=self.beam)
        if self.beam > MAX_BEAM:
            raise GistmillError(f"teacher_beam must be at most {MAX_BEAM}, not {self.beam}.")
        if not isinstance(self.min_tokens, int) or not 0 <= self.min_tokens < self.max_tokens:
            raise GistmillError(
                f"min_tokens must be an integer from 0 to {self.max_tokens - 1}, below "
                f"max_tokens, not {self.min_tokens!r}."
            )

    def format_prompt(self, document: str) -> str:
        """Return `prompt` with `document` in it. Other braces are ordinary text."""
        return self.prompt.replace(PLACEHOLDER, document)


class Reply(msgspec.Struct, frozen=True):
    """A teacher's raw output for one document. The field names are stored in the label cache."""

    text: str
    status: Literal["finished", "truncated", "refused", "failed"]
    """If `failed`, nothing was generated, and `text` is the cause."""
    input_tokens: int = 0
    output_tokens: int = 0


class Teacher(Protocol):
    name: str
    """For the report and the model card."""
    fingerprint: str
    """Differs between any two teachers that may reply differently."""
    default_options: LabelOptions
    """The options that apply without a prompt from the user."""
    batch_size: int
    worker_count: int
    """The number of threads that may call `generate_replies` at once."""

    def generate_replies(self, documents: Sequence[str], options: LabelOptions) -> list[Reply]:
        """Return a reply for each of at most `batch_size` non-blank `documents`."""


def hash_values(*values: object) -> str:
    """Return a 128-bit hash of the JSON encoding of `values`, in hexadecimal."""
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()[:32]


def hash_files(paths: Iterable[Path]) -> str:
    """Return a hash of the contents of `paths`, which copying or moving them does not change."""
    digests = []
    for path in sorted(paths):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hash_values(digests)
