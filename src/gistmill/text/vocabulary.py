"""The word vocabulary."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import regex

from gistmill.text.words import UNKNOWN

END_WORD, BREAK_WORD = "<end>", "\n"
SPECIALS = (UNKNOWN, END_WORD, BREAK_WORD)
UNK, END, BREAK = range(len(SPECIALS))
"""The ids of the unknown word, of the start and end of a summary, and of a sentence break."""

_NUMERIC = regex.compile(r"[\d#]")


def is_copy_only(word: str) -> bool:
    """Return whether `word` has a digit or a `#`, so that it may be copied but not generated."""
    return not word.isalpha() and _NUMERIC.search(word) is not None


def join_sentences(sentences: Iterable[Iterable[str]]) -> list[str]:
    """Return the words of `sentences` with a break token between sentences."""
    return [word for sentence in sentences for word in (BREAK_WORD, *sentence)][1:]


class Vocabulary:
    """Words by id: the specials, then the rest by use in summaries, with copy-only words last.

    The first `generatable_count` ids may be generated, so any shortlist is a prefix.
    """

    def __init__(self, words: list[str], generatable_count: int, cased: Iterable[str] = ()) -> None:
        self.words = words
        self.generatable_count = generatable_count
        self.cased = list(cased)
        """The usual form within a sentence of each word that was seen in cased text."""
        self.ids = dict(zip(words, range(len(words)), strict=True))

    @classmethod
    def build(
        cls, ranked: Iterable[str], forms: Mapping[str, str], invent_names: bool = False
    ) -> Vocabulary:
        """Build from the frequency-`ranked` words and their usual cased `forms`.

        Unless `invent_names` is set, a word whose usual form is capitalized is copy-only.
        """
        words = list(dict.fromkeys([*SPECIALS, *ranked]))
        copy_only = [
            word
            for word in words
            if is_copy_only(word) or not (invent_names or forms.get(word, word) == word)
        ]
        cased = [forms[word] for word in words if word in forms]
        copy_only_set = set(copy_only)
        generatable = [word for word in words if word not in copy_only_set]
        return cls([*generatable, *copy_only], len(generatable), cased)

    @cached_property
    def forms(self) -> dict[str, str]:
        return dict(zip(map(str.lower, self.cased), self.cased, strict=True))

    def __len__(self) -> int:
        return len(self.words)
