"""The Lead baseline: a prefix of the document."""

from collections.abc import Sequence
from statistics import median
from typing import Literal, NamedTuple

from gistmill.text.sentences import insert_sentence_breaks
from gistmill.text.words import count_words, truncate_words

_MAX_CHARACTERS_PER_UNIT = 1500


class Lead(NamedTuple):
    size: int
    unit: Literal["sentences", "words", "bytes"]

    @property
    def name(self) -> str:
        return f"Lead ({self.size} {self.unit.removesuffix('s' if self.size == 1 else '')})"

    def summarize(self, document: str) -> str:
        """Return the first `size` units of `document`."""
        prefix = " ".join(document[: _MAX_CHARACTERS_PER_UNIT * self.size].split())
        if self.unit == "sentences":
            return insert_sentence_breaks(prefix, self.size)
        if self.unit == "words":
            return truncate_words(prefix, self.size)
        return prefix.encode(errors="replace")[: self.size].decode(errors="ignore")


_STANDARD_BASELINES = {
    "gigaword": Lead(8, "words"),
    "duc2004": Lead(75, "bytes"),
    "cnndm": Lead(3, "sentences"),
    "wikihow": Lead(3, "sentences"),
}
_MAX_HEADLINE_WORDS = 20
_SAMPLE_SIZE = 300


def choose_lead(protocol: str | None, documents: Sequence[str], references: Sequence[str]) -> Lead:
    """Return the standard baseline of `protocol`.

    Without a protocol, return the one whose length on `documents` is closest to the median length
    of `references`.
    """
    if protocol in _STANDARD_BASELINES:
        return _STANDARD_BASELINES[protocol]
    word_count = max(1, round(median(map(count_words, references))))
    if word_count <= _MAX_HEADLINE_WORDS:
        return Lead(word_count, "words")
    sample = documents[:: -(-len(documents) // _SAMPLE_SIZE)]
    lead_length = median(
        count_words(Lead(3, "sentences").summarize(document)) for document in sample
    )
    return Lead(max(1, round(word_count / max(lead_length / 3, 1))), "sentences")
