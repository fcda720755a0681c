"""Split text into the lower-cased words that models read.

Raw text and its Treebank-tokenised form give the same words. No rule crosses white space, so
each run of other characters (a chunk) is split once and then cached.
"""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, pairwise

import regex

from gistmill.text.memo import Memo

UNKNOWN = "<unk>"

UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
    r"\u30fc\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]"
)
_ABBREVIATIONS = (
    "mr|mrs|ms|dr|prof|st|jr|sr|gen|gov|sen|sens|rep|reps|rev|lt|col|sgt|capt|maj|adm|cmdr|cpl|det"
    "|supt|mt|ft|inc|corp|co|cos|ltd|bros|dept|univ|ave|blvd|vs|etc|al|approx|ph\\.d|sec"
    "|jan|feb|aug|sep|sept|oct|nov|dec|ala|ariz|calif|colo|conn|fla|ga|ind|kan|ky|md|mich|minn"
    "|mont|neb|nev|okla|tenn|va|vt|wis|wyo"
)
_CLITIC = r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b"
_LETTERS = rf"(?:(?!{_CLITIC})[[\w#\xad]--{UNSPACED}])+"
# A full stop joins "cnn.com", but not two sentences that lack a space between them.
_CONNECTOR = (
    rf"(?:(?!{_CLITIC})[-‐‑'’&/]|\\/|(?<=[\d#])[,:](?=[\d#])"
    r"|(?!(?-i:(?<=\p{Ll})\.\p{Lu}\p{Ll}))\.)"
)
_WORD = "|".join(
    [
        r"-[lr][rsc]b-|<unk>|&amp;",
        r"https?://[!#-~]*[a-z0-9/]",
        r"[a-z0-9][a-z0-9.+_-]{0,63}@[a-z0-9-]+(?:\.[a-z0-9-]+)+",
        _CLITIC,
        r"can(?=not\b)|(?:gon|wan)(?=na\b)|got(?=ta\b)",
        rf"(?:(?:[a-z]\.){{2,}}|(?:{_ABBREVIATIONS}|[a-hj-z])\.(?!\.))(?:-{_LETTERS})*(?!\w)",
        rf"{_LETTERS}(?:{_CONNECTOR}{_LETTERS})*",
        r"\.{2,}|-{2,}|``|''",
        r"(?![\s\p{Cc}\p{Cf}\p{Cs}])\X",
    ]
)
_UNSPACED_CHARACTER = regex.compile(UNSPACED)
_COUNTED = regex.compile(rf"{UNSPACED}|[\S--{UNSPACED}]+", regex.VERSION1)
_CHARACTERS = str.maketrans("’‘`“”„‐‑", "'''\"\"\"--", "\xad")
_ESCAPES = {"``": '"', "''": '"', "&amp;": "&"} | {
    f"-{name}b-": bracket
    for name, bracket in zip(("lr", "rr", "ls", "rs", "lc", "rc"), "()[]{}", strict=True)
}
# Treebank tokenisers write the pound sign as "#". Output takes the source's own sign.
_SYNONYMS = {"—": "--", "–": "--", "…": "...", "£": "#"}
_MAX_CHUNK_LENGTH = 20_000
_MAX_PIECE_LENGTH = 4_000
_CHUNK_PIECE = re.compile(rf"\S{{1,{_MAX_PIECE_LENGTH}}}")
"""A longer chunk is split piece by piece, so that the work stops at the word limit."""
_ATOM = re.compile(
    r"(?<![^(\[\"“~≈=<>])(?:[-−–+±][$£€¥]?\.?|\.)\d"  # -3.5, -$2, .5
    r"|.[⁰¹²³⁴-⁾₀-₎]+[^\W_]?"  # 10⁶, H₂O
    r"|\w\^[-−]?\w"
    r"|\b(?!US)[A-Z]{1,3}\$(?=\d)"  # A$40 and HK$40, which are not $40
    r"|[a-z]\.[A-Z][a-z]{1,40}(?:\.[A-Za-z]|[A-Z]|(?=\())"  # System.Text.Json, Console.WriteLine
    r"(?:\w{0,40}\.\w){0,20}"
)

type ChunkWords = tuple[tuple[str, int, int], ...]


@cache
def _compile_word_pattern() -> regex.Pattern[str]:
    """Compile on first use, since this is 5% of the start-up time."""
    return regex.compile(_WORD, regex.IGNORECASE | regex.VERSION1)


def unescape_word(surface: str) -> str:
    """Return `surface` in NFC with plain quotes and no Treebank escapes, keeping its case."""
    if escaped := _ESCAPES.get(surface.lower()):
        return escaped
    return unicodedata.normalize("NFC", surface.translate(_CHARACTERS)).replace("\\/", "/")


def normalize_word(surface: str) -> str:
    """Return the lower-cased word that a model reads for `surface`."""
    if surface == "UNK":
        return UNKNOWN
    word = unescape_word(surface).lower()
    return _SYNONYMS.get(word, word)


def split_chunk_treebank(chunk: str) -> ChunkWords:
    """Return each word of `chunk` by Treebank conventions, with its start and end offset."""
    if chunk.isascii() and chunk.isalpha() and len(chunk) < 64 and chunk.lower() not in _FUSED:
        return ((normalize_word(chunk), 0, len(chunk)),)
    matches = _compile_word_pattern().finditer(chunk, endpos=_MAX_CHUNK_LENGTH)
    return tuple((word, *match.span()) for match in matches if (word := normalize_word(match[0])))


def split_chunk(chunk: str) -> ChunkWords:
    """As `split_chunk_treebank`, but keep a sign, exponent, dollar prefix or identifier whole."""
    words = split_chunk_treebank(chunk)
    if len(words) < 2:
        return words
    joined = {i for match in _ATOM.finditer(chunk) for i in range(match.start() + 1, match.end())}
    spans: list[tuple[int, int]] = []
    for _, start, end in words:
        spans.append((spans.pop()[0] if spans and start in joined else start, end))
    return tuple((normalize_word(chunk[start:end]), start, end) for start, end in spans)


_FUSED = frozenset({"cannot", "gonna", "wanna", "gotta"})
_words_by_chunk = Memo(split_chunk, capacity=100_000)


@dataclass(frozen=True, slots=True)
class Passage:
    """An ordered selection of the words of `text`, with their character spans."""

    text: str
    words: list[str]
    spans: list[tuple[int, int]]
    is_complete: bool
    """Whether `words` covers all of `text`."""
    gap_positions: list[int] = field(default_factory=list)
    """The positions that follow an unselected part of `text`."""
    sentence_ends: list[int] = field(default_factory=list)
    """The position after each sentence. Sentence selection sets it."""

    @property
    def covered_spans(self) -> list[tuple[int, int]]:
        """The character span of each contiguous run of words."""
        edges = pairwise([0, *self.gap_positions, len(self.words)])
        return [(self.spans[first][0], self.spans[last - 1][1]) for first, last in edges]

    def truncate(self, count: int) -> Passage:
        """Return the passage of the first `count` words."""
        gaps = [position for position in self.gap_positions if position < count]
        is_complete = self.is_complete and count >= len(self.words)
        ends = sorted({min(end, count) for end in self.sentence_ends})
        return Passage(self.text, self.words[:count], self.spans[:count], is_complete, gaps, ends)

    def skip_words(self, count: int) -> Passage:
        """Return the passage without its first `count` words, which count as read."""
        gaps, ends = (
            [p - count for p in positions if p > count]
            for positions in (self.gap_positions, self.sentence_ends)
        )
        return Passage(
            self.text, self.words[count:], self.spans[count:], self.is_complete, gaps, ends
        )

    def get_surface(self, position: int) -> str:
        """Return the word at `position` as `text` spells it."""
        start, end = self.spans[position]
        return self.text[start:end]


def tokenize_words(text: str, limit: int | None = None, offset: int = 0) -> Passage:
    """Return the first `limit` words of `text`, with `offset` added to their spans."""
    words: list[str] = []
    spans: list[tuple[int, int]] = []
    limit = len(text) if limit is None else limit
    index, is_long = 0, len(text) > _MAX_PIECE_LENGTH
    chunks = (match[0] for match in _CHUNK_PIECE.finditer(text)) if is_long else text.split()
    for chunk in chunks:
        index = text.find(chunk, index)
        shift = index + offset
        for word, start, end in _words_by_chunk[chunk]:
            words.append(word)
            spans.append((shift + start, shift + end))
        index += len(chunk)
        if len(words) > limit:
            break
    return Passage(text, words[:limit], spans[:limit], len(words) <= limit)


def is_unspaced(character: str) -> bool:
    """Return whether the script of `character` puts no spaces between words."""
    return not character.isascii() and _UNSPACED_CHARACTER.match(character) is not None


def count_words(text: str) -> int:
    """Count the space-separated words of `text`, and each character of an unspaced script."""
    if not text.isascii():
        text = _UNSPACED_CHARACTER.sub(" x ", text)
    return len(text.split())


def truncate_words(text: str, count: int) -> str:
    """Return the prefix of `text` that has `count` words, as `count_words` counts them."""
    words = list(islice(_COUNTED.finditer(text), count))
    return text[: words[-1].end()] if words else ""
