"""Parse SubRip (SRT) and WebVTT subtitles into turns."""

import html
import logging
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from gistmill.document.boundary_model import load_lexicon
from gistmill.document.document import Document, ExtractedBlock
from gistmill.document.lines import ends_sentence
from gistmill.document.segmentation import find_sentences
from gistmill.errors import ParseError
from gistmill.text.lexicon import LINKING_WORDS

logger = logging.getLogger(__name__)

MAX_ROLLING_LINES = 8
MIN_ROLLING_SHARE = 1 / 3
"""Captions are rolling if this share of cues repeats the previous cue's end, then adds to it."""

_TIMING_LINE = re.compile(r"^[ \t]*+\d++:\d++(?P<third_field>:\d++)?[.,\d]*+[ \t]*+-->.*", re.M)
_VOICE_TAG = re.compile(r"<v(?:\.[^\s<>]*+)?[ \t]([^<>]*+)>|</v>")
_TAG = re.compile(r"<rt>[^<]*+|<[^<>]*+>")
_SOUND = re.compile(
    r"\[[^][]{0,200}+\](?!:)|[♪♫][^♪♫]{0,200}+[♪♫]|[♪♫][^\n]*+|^\*[^*\n]++\*$|\([A-Z ]{6,80}\)(?!:)"
    r"|(?:^|(?<=[-–>:.!?…] )|(?<=^-))\([^()\d]{1,80}+\)(?! ?[a-z:,.])",
    re.MULTILINE,
)
_NAME = r"[^\W\d_][\w.'’#-]{0,30}+(?:,? [\w.'’#-]{1,30}+){0,3}"
_LABEL = re.compile(rf"\[?(?P<name>{_NAME})\]?(?: ?[(\[][^()\[\]]{{1,40}}[)\]])?(?::(?:\s+|$)|：)")
_CHANGE_MARK = re.compile(r"(?:>{2,}|[-‐–—](?![\d-]))\s*")
_BRACKETED_NAME = re.compile(r"^(?=\[[A-Z][^][\n]{0,40}\] [A-Z])", re.MULTILINE)
_LINE_OR_INLINE_CHANGE = re.compile(rf"\n| (?=>>)|(?<=[.?!…]) (?=[-–—] ?[A-Z]|{_NAME}: )")


class _Line(NamedTuple):
    words: list[str]
    voice: str | None


class _Cue(NamedTuple):
    start: float
    end: float
    lines: list[_Line]


class _Utterance(NamedTuple):
    """A line of speech, or its part between two changes of speaker."""

    text: str
    time: float
    voice: str | None
    change_mark: str
    is_cue_start: bool


def parse_subtitles(text: str) -> Document:
    """Return the speech of the SRT or WebVTT `text` as `turn` blocks of whole sentences.

    Raises `ParseError` if `text` has no cue, or a cue with an invalid timing line.
    """
    cues = _remove_rolling_repeats(_read_cues(text))
    utterances = [utterance for cue in cues for utterance in _split_cue(cue)]
    turns = _group_turns(utterances)
    return Document.from_extracted(block for turn in turns for block in _split_turn(*turn))


def _read_cues(text: str) -> list[_Cue]:
    import webvtt

    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not (first := _TIMING_LINE.search(text)):
        raise ParseError("it has no subtitle cue, such as '00:00:01,000 --> 00:00:04,000'")
    is_srt = "WEBVTT" not in text[: first.start()] and first["third_field"] is not None
    # The library rejects a title above the first cue, and decimal commas in WebVTT.
    body = _TIMING_LINE.sub(lambda line: line[0].strip().replace(",", "."), text[first.start() :])
    try:
        header, subtitle_format = ("1\n", "srt") if is_srt else ("WEBVTT\n\n", "vtt")
        captions = webvtt.from_string(header + body, format=subtitle_format)
    except webvtt.errors.WebVTTError as error:
        raise ParseError(f"it is not valid SRT or WebVTT: {error}") from error
    for issue in captions.parse_issues:
        _report_skipped_block(issue.lines)
    return [
        _Cue(
            caption.start_in_milliseconds / 1000,
            caption.end_in_milliseconds / 1000,
            # The library escapes SRT text as if it had no character references.
            _read_lines(caption.raw_text.replace("&amp;", "&") if is_srt else caption.raw_text),
        )
        for caption in captions.captions
    ]


def _report_skipped_block(lines: list[str]) -> None:
    if timing_line := next((line for line in lines[:-1] if "-->" in line), None):
        raise ParseError(f"it has a cue with the invalid timing line {timing_line[:80]!r}")
    if "-->" not in lines[-1] and any(map(str.isalpha, lines[0])):
        logger.warning("Skipped subtitle text outside any cue: %r", lines[0][:80])


def _read_lines(payload: str) -> list[_Line]:
    parts = [None, *_VOICE_TAG.split(payload)]
    return [
        _Line(words, " ".join(html.unescape(voice or "").split()) or None)
        for voice, markup in zip(parts[::2], parts[1::2], strict=True)
        for line in html.unescape(_TAG.sub("", markup or "")).splitlines()
        if (words := line.split())
    ]


def _count_repeated_words(previous: _Cue, cue: _Cue) -> int:
    """Return how many words at the start of `cue` repeat the last lines of `previous`."""
    words = [word for line in cue.lines for word in line.words]
    lines = previous.lines[-MAX_ROLLING_LINES:]
    for index, first_line in enumerate(lines):
        suffix = [word for line in lines[index:] for word in line.words]
        if words[: len(suffix)] == suffix and cue.lines[0].voice in (None, first_line.voice):
            is_said_again = suffix == words and cue.start - previous.end > 0.5
            return 0 if is_said_again else len(suffix)
    return 0


def _remove_rolling_repeats(cues: list[_Cue]) -> list[_Cue]:
    cues = [cue for cue in cues if cue.lines]
    repeats = [(cue, _count_repeated_words(previous, cue)) for previous, cue in pairwise(cues)]
    rolling_count = sum(
        0 < count < sum(len(line.words) for line in cue.lines) for cue, count in repeats
    )
    if rolling_count < MIN_ROLLING_SHARE * len(repeats):
        return cues
    return cues[:1] + [_drop_words(cue, count) for cue, count in repeats]


def _drop_words(cue: _Cue, word_count: int) -> _Cue:
    lines = []
    for words, voice in cue.lines:
        if word_count < len(words):
            lines.append(_Line(words[word_count:], voice))
        word_count = max(0, word_count - len(words))
    return cue._replace(lines=lines)


def _split_cue(cue: _Cue) -> Iterator[_Utterance]:
    """Yield the utterances of `cue`, without sound descriptions and song lyrics."""
    is_cue_start = True
    for voice, lines in groupby(cue.lines, lambda line: line.voice):
        text = "\n".join(" ".join(line.words) for line in lines)
        # "[Anna] Hello" cannot be told from "[Music] Hello", so its speaker is left unnamed.
        text = _SOUND.sub("", _BRACKETED_NAME.sub(">>", text))
        for part in map(str.strip, _LINE_OR_INLINE_CHANGE.split(text)):
            mark = match[0] if (match := _CHANGE_MARK.match(part)) else ""
            if part:
                yield _Utterance(part[len(mark) :], cue.start, voice, mark, is_cue_start)
                is_cue_start = False


def _ends_in_linking_word(utterance: _Utterance) -> bool:
    return utterance.text.rpartition(" ")[2] in LINKING_WORDS


def _continues_sentence(previous: _Utterance, utterance: _Utterance) -> bool:
    is_lower_case = utterance.text[:1].islower() and not ends_sentence(previous.text)
    return is_lower_case or previous.text.endswith(",") or _ends_in_linking_word(previous)


def _find_speaker_names(utterances: list[_Utterance]) -> set[str]:
    """Return the labels that name a speaker, as "Anna:" does and "Remember:" does not."""
    matches = [_LABEL.match(utterance.text) for utterance in utterances]
    cue_count = sum(utterance.is_cue_start for utterance in utterances)
    is_mostly_labelled = 2 * sum(map(bool, matches)) > cue_count > 1
    is_mid_sentence = [False, *map(_ends_in_linking_word, utterances)]
    labels = [
        label
        for index, label in enumerate(matches)
        if label and (is_mostly_labelled or label["name"].isupper() or not is_mid_sentence[index])
    ]
    counts = Counter(label["name"] for label in labels)

    def is_speaker(name: str, speech: str) -> bool:
        words = name.split()
        if words[0].islower() or words[-1].islower():
            return is_mostly_labelled and (counts[name] > 1 or len(words) <= 2 < len(labels))
        is_proper_name = words[0].lower() not in load_lexicon().common_words
        evidence = [is_proper_name, len(labels) > 1, not speech[:1].islower(), is_mostly_labelled]
        return name.isupper() or sum(evidence) >= 2

    return {each["name"] for each in labels if is_speaker(each["name"], each.string[each.end() :])}


def _group_turns(utterances: list[_Utterance]) -> list[tuple[str | None, list[_Utterance]]]:
    """Return each turn's speaker and utterances, without their labels."""
    names = _find_speaker_names(utterances)
    # Film subtitles put dashes between the speakers of one cue, and no mark between two cues.
    has_unmarked_changes = any(
        each.change_mark.strip("> ") and not each.is_cue_start for each in utterances
    )
    turns: list[tuple[str | None, list[_Utterance]]] = [(None, [])]
    is_voice_turn = False
    for utterance in utterances:
        (speaker, speech), name = turns[-1], utterance.voice
        if (label := _LABEL.match(utterance.text)) and label["name"] in names:
            name = name or label["name"]
            utterance = utterance._replace(text=utterance.text[label.end() :])
        if name:
            is_new_turn = name != speaker
        elif utterance.change_mark or (
            is_voice_turn and speech and speech[-1].voice and not utterance.is_cue_start
        ):
            is_new_turn = True
        elif speaker and speech and utterance.is_cue_start:
            is_named_per_cue = is_voice_turn or has_unmarked_changes
            is_new_turn = is_named_per_cue and not _continues_sentence(speech[-1], utterance)
        else:
            is_new_turn = False
        if is_new_turn:
            turns.append((name, []))
            is_voice_turn = utterance.voice is not None
        if utterance.text:
            turns[-1][1].append(utterance)
    return turns


def _split_turn(speaker: str | None, utterances: list[_Utterance]) -> Iterator[ExtractedBlock]:
    """Yield a block for the sentences that start in each cue."""
    text = " ".join(utterance.text for utterance in utterances)
    ends = list(accumulate(len(utterance.text) + 1 for utterance in utterances))
    sentences = find_sentences(text)
    for time, group in groupby(
        sentences, lambda span: utterances[bisect_right(ends, span[0])].time
    ):
        spans = list(group)
        yield ExtractedBlock("turn", text[spans[0][0] : spans[-1][1]], speaker=speaker, time=time)
