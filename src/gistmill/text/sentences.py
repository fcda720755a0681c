"""Sentence boundaries, found on words so that raw and tokenised text agree."""

import re
from collections.abc import Sequence

from gistmill.text.words import tokenize_words

SENTENCE_TERMINATORS = frozenset(".!?。！？।؟")
_CLOSERS = frozenset(")]}»」』）")
_MARKS = SENTENCE_TERMINATORS | {'"', "'"}
_NUMBERED = frozenset({"no", "nos", "fig", "vol", "art"})
_MAX_SENTENCE_WORDS, _MAX_PARENTHESIS_WORDS = 100, 12
_INNER_TERMINATOR = re.compile(f"[{''.join(SENTENCE_TERMINATORS)}]" + r"(?<!\d\.(?=\d))[^\w.]*\w")


def find_sentence_ends(words: Sequence[str]) -> list[int]:
    """Return the end position of each sentence of `words`, after closing quotes and brackets."""
    ends: list[int] = []
    is_quote_open = {'"': False, "'": False}
    is_terminated = False
    for position, word in enumerate(words):
        if not is_terminated and word not in _MARKS:
            continue
        if (
            is_terminated
            and word not in SENTENCE_TERMINATORS
            and word not in _CLOSERS
            and not is_quote_open.get(word)
        ):
            is_terminated = False
            is_numbered = (
                position > 1 and words[position - 2] in _NUMBERED and word[0] in "0123456789#"
            )
            # As in "Toomey (R-Pa.) said", or "(117 Stat. 1105)".
            before = list(words[max(0, position - _MAX_PARENTHESIS_WORDS) : position])
            is_parenthetical = "(" in before[-5:] and before[-2:] == [".", ")"]
            is_parenthetical = is_parenthetical or (
                before.count("(") > before.count(")") and word[0].isdigit()
            )
            if not (is_numbered or is_parenthetical or word in (",", ";")):
                ends.append(position)
        if word in is_quote_open:
            is_possessive = word == "'" and position > 0 and words[position - 1].endswith("s")
            is_quote_open[word] = not is_quote_open[word] and not is_possessive
        is_terminated = is_terminated or word in SENTENCE_TERMINATORS
    return [*ends, len(words)] if words else []


def split_sentences(words: Sequence[str]) -> list[Sequence[str]]:
    """Return the sentences of `words`."""
    ends = find_sentence_ends(words)
    return [words[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def ensure_sentence_lines(text: str) -> str:
    """Return `text` with one sentence per line, unless it already has line breaks."""
    return text if "\n" in text.strip() else insert_sentence_breaks(text)


def insert_sentence_breaks(text: str, max_sentences: int | None = None) -> str:
    """Return the first `max_sentences` sentences of the one-line `text`, one per line."""
    if not _INNER_TERMINATOR.search(text):
        return text
    passage = tokenize_words(
        text, None if max_sentences is None else _MAX_SENTENCE_WORDS * max_sentences
    )
    ends = [passage.spans[end - 1][1] for end in find_sentence_ends(passage.words)[:max_sentences]]
    return "\n".join(text[a:b].strip() for a, b in zip([0, *ends], ends, strict=False))
