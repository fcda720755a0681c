"""Per-call generation options. The command and the server derive theirs from these fields."""

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

import msgspec

from gistmill.config.settings import MAX_BEAM, Settings
from gistmill.errors import GistmillError


def _declare_integer(description: str, minimum: int = 1, maximum: int | None = None) -> Any:
    return field(default=None, metadata={"description": description, "ge": minimum, "le": maximum})


def _declare_option(description: str, default: bool | None = None) -> Any:
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True, kw_only=True)
class GenerationOptions:
    """Raises `GistmillError` for a value outside its range."""

    max_words: int | None = _declare_integer("The maximum number of words per summary.")
    max_bytes: int | None = _declare_integer("The maximum number of UTF-8 bytes per summary.")
    length: int | None = _declare_integer("The target length in words.")
    sentences: int | None = _declare_integer("The number of sentences.")
    ratio: float | None = _declare_option(
        "The target length, as a fraction of the document's words."
    )
    focus: str | None = _declare_option("Summarize what the document says about this topic.")
    by_section: bool = _declare_option("Summarize each top-level section.", False)
    verify: bool = _declare_option("Check each sentence with an entailment model.", False)
    beam: int | None = _declare_integer("The beam size. By default, the model's.", 1, MAX_BEAM)
    draws: int | None = _declare_integer(
        "The number of samples for minimum Bayes risk decoding.", 0, MAX_BEAM
    )
    truncate: bool = _declare_option("Read only the start of a long document.", False)

    def __post_init__(self) -> None:
        for option in fields(self):
            value, minimum = getattr(self, option.name), option.metadata.get("ge")
            if value is None or minimum is None:
                continue
            maximum = option.metadata["le"]
            if not (isinstance(value, Integral) and minimum <= int(value) <= (maximum or math.inf)):
                bounds = f"from {minimum} to {maximum}" if maximum else f"of at least {minimum}"
                raise GistmillError(f"{option.name} must be an integer {bounds}, not {value!r}.")
        ratio: object = self.ratio
        if ratio is not None and not (isinstance(ratio, Real) and 0 < float(ratio) <= 1):
            raise GistmillError(f"ratio must be a number above 0 and at most 1, not {ratio!r}.")
        if self.focus is not None and not (isinstance(self.focus, str) and self.focus.strip()):
            raise GistmillError(f"focus must be a string that is not blank, not {self.focus!r}.")
        sizes = [name for name in ("sentences", "ratio", "length") if getattr(self, name)]
        if len(sizes) > 1:
            raise GistmillError(f"Set only one of {' and '.join(sizes)}.")

    @property
    def has_size(self) -> bool:
        return any([self.sentences, self.ratio, self.length])

    def resolve_search_sizes(self, settings: Settings) -> tuple[int, int]:
        """Return the beam size and the sample count, which default to those of `settings`."""
        return self.beam or settings.beam, settings.draws if self.draws is None else self.draws


class CheckpointGenerationConfig(msgspec.Struct, frozen=True, kw_only=True):
    """A Hugging Face checkpoint's generation settings that `Settings` lacks. These are stored."""

    start_ids: tuple[int, ...]
    """The decoder start token, and any forced first token."""
    max_tokens: int
    """The maximum number of tokens after `start_ids`, including the end token."""
    forces_eos: bool
    never_stops_early: bool
    repetition_penalty: float
    encoder_no_repeat_ngram_size: int
    renormalize_logits: bool
    bad_words: tuple[tuple[int, ...], ...]
    suppress_tokens: tuple[int, ...]
    begin_suppress_tokens: tuple[int, ...]
    unsupported: tuple[str, ...]
    """`key=value` for each setting that gistmill can't honour."""

    def check_supported(self) -> None:
        """Raise `GistmillError` if any setting is `unsupported`."""
        if self.unsupported:
            raise GistmillError(
                "The model has generation settings that gistmill does not support: "
                f"{', '.join(self.unsupported)}. Remove them from generation_config.json or "
                "config.json in a local copy, or use the model as a --backbone, which ignores them."
            )
