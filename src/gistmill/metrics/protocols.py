"""ROUGE options, and the standard set of them for each corpus."""

from dataclasses import dataclass, replace
from typing import Literal

from gistmill.errors import GistmillError, check_positive_integers


@dataclass(frozen=True)
class RougeProtocol:
    name: str | None = None
    """A named protocol tokenizes exactly as ROUGE-1.5.5 does. None tokenizes any script."""
    stem: bool = True
    stop_words: bool = True
    """Whether stop words count."""
    max_words: int | None = None
    max_bytes: int | None = None
    best: bool = False
    """Use the reference with the highest recall instead of pooling all references."""
    measure: Literal["recall", "f1"] = "f1"
    """The measure that is reported."""

    @property
    def is_perl_compatible(self) -> bool:
        return self.name is not None

    @property
    def signature(self) -> str:
        limit = f"{self.max_bytes}bytes" if self.max_bytes else "none"
        parts = {
            "protocol": self.name or "none",
            "text": "rouge-1.5.5" if self.is_perl_compatible else "unicode",
            "stem": "yes" if self.stem else "no",
            "stop-words": "kept" if self.stop_words else "removed",
            "limit": f"{self.max_words}words" if self.max_words else limit,
            "references": "best" if self.best else "average",
            # Increment a version with any change that can move its scores.
            "scorer": "gistmill-1" if self.is_perl_compatible else "gistmill-2",
        }
        return "|".join(f"{name}:{value}" for name, value in parts.items())


PROTOCOLS = {
    "gigaword": RougeProtocol("gigaword"),
    "duc2004": RougeProtocol("duc2004", max_bytes=75, measure="recall"),
    "cnndm": RougeProtocol("cnndm"),
    "wikihow": RougeProtocol("wikihow"),
}


def choose_protocol(
    protocol: str | None,
    stem: bool = True,
    stop_words: bool = True,
    max_words: int | None = None,
    max_bytes: int | None = None,
    best: bool = False,
) -> RougeProtocol:
    """Return the protocol named `protocol` with the given options, which are those of `rouge`.

    `max_words` or `max_bytes` replaces the protocol's own limit. Raise `GistmillError` for an
    unknown name or invalid limits.
    """
    if protocol is not None and str(protocol).lower() not in PROTOCOLS:
        raise GistmillError(f"Unknown protocol {protocol!r}. Choose from {', '.join(PROTOCOLS)}.")
    if max_words is not None and max_bytes is not None:
        raise GistmillError(f"Set only one of max_words={max_words} and max_bytes={max_bytes}.")
    check_positive_integers(max_words=max_words, max_bytes=max_bytes)
    base = RougeProtocol() if protocol is None else PROTOCOLS[protocol.lower()]
    if max_words or max_bytes:
        base = replace(base, max_words=max_words, max_bytes=max_bytes)
    return replace(base, stem=stem, stop_words=stop_words, best=best)
