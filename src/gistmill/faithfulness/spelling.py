"""Detect a misspelled inflection, which a decoder can assemble from word pieces."""

import re

from gistmill.document.hyphenation import load_lexicon

_S_FORM = re.compile(r"(.+)ies|(.+(?:[sxz]|[cs]h))es|(.+)(?<![sxz])(?<![cs]h)(?<!ed)s")


def is_known_word(word: str) -> bool:
    """Return whether the lower-case `word` is in the lexicon, or is the -s form of one that is."""
    if word in (lexicon := load_lexicon()):
        return True
    match = _S_FORM.fullmatch(word)
    return match is not None and (match[1] + "y" if match[1] else match[2] or match[3]) in lexicon
