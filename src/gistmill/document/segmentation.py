"""Find the sentences of a block's text.

`sentencex` proposes the boundaries. They are corrected from the words on either side, and a
learned scorer splits what is left too long. Treebank-tokenised text keeps the word-level rules.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from math import inf
from typing import NamedTuple

import regex
import sentencex

from gistmill.document.boundary_model import load_lexicon, normalize_word, score_boundaries
from gistmill.document.document import Span
from gistmill.text.sentences import find_sentence_ends
from gistmill.text.words import UNSPACED, count_words, tokenize_words

MAX_SENTENCE_WORDS = 120
MAX_WORDS_PER_MARK = 40
"""A sentence with more words than this for each punctuation mark counts as unpunctuated."""


class _SplitSettings(NamedTuple):
    min_words: int
    max_words: int
    bias: float
    """Added to each boundary's logit. A lower value gives fewer parts."""


_UNPUNCTUATED = _SplitSettings(min_words=8, max_words=30, bias=-1.0)
_OVERLONG = _SplitSettings(min_words=20, max_words=80, bias=-12.0)

# `sentencex` takes quadratic time on text without spaces, so it gets overlapping windows.
_WINDOW_CHARACTERS, _CONTEXT_CHARACTERS = 2000, 60
_OTHER_LANGUAGES = ("de", "es", "fr", "pt", "ru")
_CLOSERS = tuple("\"”’')]")
_MAX_ABBREVIATION_LENGTH = 5
_MIN_LOGIT_AFTER_ABBREVIATION = -4.0
_MARK_BONUSES = {";": 12.0, ":": 9.0, ",": 7.0, "；": 12.0, "，": 7.0, "、": 5.0}
_NO_SPACE_BONUS = -6.0

# `sentencex` never splits inside quotation marks, and it rejects lone surrogates.
_MASKED = re.compile(r"""[\x00-\x1f\ud800-\udfff"“”„«»‘’'](?<!\w['’](?=\w))""")
_TOKENISED_STOP = re.compile(r" [.?!](?<![.\s] .)(?! ?\.)(?!\S)")
_RAW_STOP = re.compile(r"\.(?<=[a-z]{3}\.)(?:\s+[A-Z]|\Z)")
_STOP_BEFORE_CAPITAL = re.compile(r"""[.!?…]["”’')\]]*(?=\s+["“‘'(]?[A-Z])""")
_UNAMBIGUOUS_END = re.compile(r"(?<=[a-z]{5}\.)\s+[A-Z]")
_INITIALISM = re.compile(r"(?:[A-Za-z]\.){2,}")
_MARK = re.compile(r"[.,;:!?](?!\w)")
_GERMAN_ORDINAL = re.compile(r"\b(?:[aiAI]m|[dD](?:e[mnrs]|ie|as)|[zZ]u[mr]|[vV]om) \d{1,3}\.$")
_TRAILER = regex.compile(
    r"""(?:[.!?…”’)\]]|["'»«“](?!\w)|\s[»”](?!\w)|\s*[:;]-?[()DP](?!\S)"""
    r"|\s*(?![©®])[\p{Extended_Pictographic}\p{Regional_Indicator}]"
    r"|[\p{Emoji_Modifier}\u200d\ufe0f\U000e0020-\U000e007f])*"
)
_SPACED_WORD = re.compile(r"\S+")
_WORD = rf"(?V1)(?:{UNSPACED}\p{{M}}*|[^\s\x1c-\x1f{UNSPACED}]+)\p{{P}}*"  # slow to compile
_UNSPACED_RANGES = re.compile(r"[\u0e00-\u19ff\u2e80-\U0003ffff]")


def find_sentences(text: str) -> list[Span]:
    """Return the ascending spans of the sentences of `text`, without surrounding white space.

    The spans cover every non-space character. A line break is no boundary. Unpunctuated text, and
    a sentence of over `MAX_SENTENCE_WORDS` words, are split at their most plausible positions.
    """
    ends = _find_tokenised_ends(text) if _is_tokenised(text) else _find_raw_ends(text)
    spans: list[Span] = []
    for start, end in pairwise([0, *ends, len(text)]):
        if sentence := text[start:end].strip():
            start = text.index(sentence[0], start)
            if settings := _choose_split(sentence):
                spans += ((start + a, start + b) for a, b in _split_by_score(sentence, settings))
            else:
                spans.append((start, start + len(sentence)))
    return spans


def _is_tokenised(text: str) -> bool:
    if " ." not in text and " ?" not in text and " !" not in text:
        return False
    return len(_TOKENISED_STOP.findall(text)) > len(_RAW_STOP.findall(text))


def _find_tokenised_ends(text: str) -> list[int]:
    passage = tokenize_words(text)
    return [passage.spans[end - 1][1] for end in find_sentence_ends(passage.words)[:-1]]


def _find_raw_ends(text: str) -> Iterator[int]:
    proposed = set(_propose_stops(text))
    candidates = proposed.union(match.start() + 1 for match in _STOP_BEFORE_CAPITAL.finditer(text))
    start = trailer_end = 0
    for stop in sorted(candidates):
        if stop <= trailer_end:
            continue
        if stop in proposed and _UNAMBIGUOUS_END.match(text, stop):
            yield (start := stop)
        elif trailer := _TRAILER.match(text, stop):
            trailer_end = trailer.end()
            before = text[max(start, stop - _CONTEXT_CHARACTERS) : stop]
            after = text[trailer_end : trailer_end + _CONTEXT_CHARACTERS]
            is_proposed = not proposed.isdisjoint(range(stop, trailer_end + 1))
            if _is_boundary(before, trailer[0], after, is_proposed):
                yield (start := trailer_end)


def _propose_stops(text: str) -> Iterator[int]:
    """Yield the index after the last non-space character of each sentence of `sentencex`."""
    for start in range(0, len(text), _WINDOW_CHARACTERS):
        position, end = max(0, start - _CONTEXT_CHARACTERS), start + _WINDOW_CHARACTERS
        window = _MASKED.sub(" ", text[position : end + _CONTEXT_CHARACTERS])
        for sentence in sentencex.segment("en", window)[:-1]:
            if start < (stop := position + len(sentence.rstrip())) <= end:
                yield stop
            position += len(sentence)


def _is_boundary(before: str, trailer: str, after: str, is_proposed: bool) -> bool:
    """Decide on the stop that ends `before`. `trailer` holds its closing marks and emoji."""
    previous_words, next_words = before.split(), after.split()
    if not previous_words or not next_words:
        return is_proposed
    previous, following = previous_words[-1], next_words[0]
    if following[0] in ",;:":
        return False
    if previous[-1].isascii() and after[0].isascii() and not after[0].isspace():
        return _is_missing_space(previous, following)
    if following.lstrip(".…")[:1].islower() and following.islower():
        is_name = previous[-1] in "!?" and previous[0].isupper() and len(previous_words) > 1
        if is_name or previous.endswith(("..", "…")) or trailer.endswith(_CLOSERS):
            return False
    if previous[-1] != ".":
        return True
    if normalize_word(previous) in load_lexicon().prefixes and len(previous) > 2:
        return False
    if is_proposed and not _INITIALISM.fullmatch(previous):
        return not _is_abbreviation(previous_words, following)
    return _starts_sentence(previous_words, next_words)


def _is_missing_space(previous: str, following: str) -> bool:
    """Tell "was shut.The road" from the identifier "System.Text.Json"."""
    lexicon, stem, following = load_lexicon(), previous[:-1], following.strip('",')
    if not (stem.isalpha() and len(stem) > 1 and following.istitle()):
        return False
    if stem in lexicon.common_words and following.lower() in lexicon.common_words:
        return True
    if stem.islower() and len(stem) > _MAX_ABBREVIATION_LENGTH and following.isalpha():
        return True  # package names are short, as in "json.Marshal"
    return following.lower() in lexicon.sentence_starters


def _is_abbreviation(previous_words: list[str], following: str) -> bool:
    """Whether the last of `previous_words` is an ordinal, or an abbreviation new to `sentencex`."""
    lexicon, stem = load_lexicon(), previous_words[-1][:-1]
    if stem.replace(".", "").isdigit():
        is_item_number = len(previous_words) == 1
        return is_item_number or _GERMAN_ORDINAL.search(" ".join(previous_words[-2:])) is not None
    if len(stem) > _MAX_ABBREVIATION_LENGTH or not stem.isalpha() or stem.isupper():
        return False
    if stem.lower() in lexicon.word_ids or stem.lower() in lexicon.common_words:
        return False
    if following.islower():
        return not "".join(previous_words).islower() or _is_foreign_abbreviation(stem)
    is_starter = following.lower() in lexicon.sentence_starters
    return following[0].isdigit() or (not is_starter and _is_foreign_abbreviation(stem))


def _starts_sentence(previous_words: list[str], next_words: list[str]) -> bool:
    """Whether the capital after an abbreviation starts a sentence, rather than a name."""
    lexicon, word = load_lexicon(), next_words[0].lstrip("\"“‘'(").rstrip(",").lower()
    if word not in lexicon.sentence_starters and word not in lexicon.common_words:
        return False
    if not any(previous.islower() for previous in previous_words[-5:-1]):
        return False
    if word in lexicon.sentence_starters:
        return True
    is_initial = len(previous_words[-1]) == 2
    if is_initial or not (next_words[0].istitle() and "".join(next_words[1:2]).islower()):
        return False
    logits = score_boundaries(previous_words + next_words)
    return bool(logits[len(previous_words)] > _MIN_LOGIT_AFTER_ABBREVIATION)


@lru_cache(maxsize=4096)
def _is_foreign_abbreviation(word: str) -> bool:
    probe = f"Xx {word}. Xx"
    return any(len(sentencex.segment(language, probe)) == 1 for language in _OTHER_LANGUAGES)


def _choose_split(sentence: str) -> _SplitSettings | None:
    """Return how to split `sentence`, or None if it stays whole."""
    if len(sentence) <= 2 * MAX_WORDS_PER_MARK:
        return None
    word_count = len(sentence.split())
    if word_count > MAX_WORDS_PER_MARK:
        mark_count = len(_MARK.findall(sentence))
        if word_count > MAX_WORDS_PER_MARK * (1 + mark_count):
            return _UNPUNCTUATED
    if _may_be_unspaced(sentence):
        word_count = count_words(sentence)
    return _OVERLONG if word_count > MAX_SENTENCE_WORDS else None


def _may_be_unspaced(text: str) -> bool:
    return not text.isascii() and _UNSPACED_RANGES.search(text) is not None


def _split_by_score(sentence: str, settings: _SplitSettings) -> list[Span]:
    """Return the parts of `sentence`, within `settings`, whose boundary logits sum highest."""
    min_words, max_words, bias = settings
    pattern = regex.compile(_WORD) if _may_be_unspaced(sentence) else _SPACED_WORD
    spans = [match.span() for match in pattern.finditer(sentence)]
    if len(spans) <= max_words:
        return [(0, len(sentence))]
    logits = score_boundaries([sentence[start:end] for start, end in spans]).tolist()
    # totals[index] is the best sum for the words before `index`, given a boundary there.
    totals = [0.0] + [-inf] * len(spans)
    for index in range(min_words, len(spans)):
        end = spans[index - 1][1]
        bonus = _MARK_BONUSES.get(
            sentence[end - 1], 0.0 if sentence[end].isspace() else _NO_SPACE_BONUS
        )
        best_total = max(totals[max(0, index - max_words) : index - min_words + 1])
        totals[index] = best_total + logits[index] + bonus + bias
    parts, index = [], len(spans)
    while index:
        starts = range(max(0, index - max_words), index - min_words + 1)
        first = max(starts, key=totals.__getitem__)
        parts.append((spans[first][0], spans[index - 1][1]))
        index = first
    return parts[::-1]
