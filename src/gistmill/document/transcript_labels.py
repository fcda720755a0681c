"""Parse the speakers and times that label a transcript's lines, and judge whether it is one."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

from gistmill.document.lines import Line, ends_sentence
from gistmill.text.lexicon import LINKING_WORDS

MAX_LABEL_LENGTH = 200
MAX_CUE_INTERVAL_SECONDS = 120
"""A recording's first time is at most this late, and times inside a line at most this far apart."""

_CLOCK = r"\d{1,3}(?::[0-5]\d){1,2}(?:[.,]\d{1,3})?(?:\s?[AaPp][Mm]\b)?"
_TIME = (
    rf"[\[(]?(?P<clock>(?:\d{{1,4}}[./-]\d\d?[./-]\d{{1,4}},?\s)?{_CLOCK})"
    rf"(?:\s*+(?:-->|[-–])\s*+{_CLOCK})?[\])]?"
)
_NAME = r"[^\W\d_][\w.'’#-]{0,30}+(?:,?[^\S\t][\w.'’#&-]{1,30}+){0,5}"
_ROLE = r"(?:\s?[(\[](?!\d+:)(?:[^()\[\]]|\([^()]{1,60}\)){1,120}+[)\]])?"
_LEADING_TIME = re.compile(rf"{_TIME}(?:\s*+[-–—|:](?=\s))?(?:\s++|\Z)")
_COLON_LABEL = re.compile(
    rf"(?:>>\s*|- )?\**(?P<name>{_NAME}){_ROLE}(?:\s*+{_TIME})?\**\s{{0,5}}+"
    r"(?::\**(?:\s++|\Z)|：\s*+)"
)
_NAME_THEN_TIME = re.compile(rf"(?P<name>{_NAME}){_ROLE}\s*+(?:[-–—|·]\s*+)?(?<![\w:]){_TIME}\Z")
# "[Music]" has the same brackets as a name, but no colon, number or time.
_BRACKETED_LABEL = re.compile(
    rf"(?:<|\[(?=[^]]*+(?:(?<=\d)\]|\]:|\]\s++\d++:)))(?P<name>{_NAME})[\]>]:?"
    rf"(?:\s++{_TIME})?(?:\s++|\Z)"
)
_BARE_NAME = re.compile(_NAME)
_ANONYMOUS_LABEL = re.compile(r">>\s++")
_INLINE_TIME = re.compile(rf"(?<!\S){_TIME}(?=\s)")
_INLINE_LABEL = re.compile(r"(?<=[.?!…]\s)[A-Z][\w'’-]{0,20}+(?: [A-Z\d][\w'’-]{0,20}+){0,2}:\s")
_PERSONAL_SPEECH = re.compile(r"\b(?:[Ii]|[Mm]y|me|[Ll]et['’]s)\b(?!\.)|[?？]")
_EDITORIAL_LABELS = frozenset({"note", "update", "correction", "edit", "warning", "tip", "example"})


@dataclass(slots=True)
class Cue:
    """A line, with its label parsed. The speech starts `label_length` characters into it."""

    line: Line
    label_length: int = 0
    speaker: str | None = None
    """Empty if the speaker changes but has no name."""
    clock: str | None = None

    @property
    def speech(self) -> str:
        """The line without its label."""
        return self.line.text[self.label_length :]

    @property
    def time(self) -> float | None:
        """Seconds from the start, or None if `clock` is absent or a time of day."""
        return _convert_to_seconds(self.clock) if self.clock else None


def parse_cues(lines: list[Line], *, is_declared: bool) -> list[Cue]:
    """Return the cues of `lines` from the first turn on, or none if they are no transcript.

    With `is_declared`, one label is enough evidence.
    """
    if is_one_line := len(lines) == 1:
        lines = _split_at_inline_labels(lines[0])
    if not is_declared and sum(_may_have_label(line.text) for line in lines) < 2:
        return []
    cues = [_parse_cue(line) for line in lines]
    _accept_bare_names(cues, is_declared)
    _reject_false_labels(cues, is_declared)
    first = 0 if is_one_line and cues[0].label_length else _find_first_turn(cues)
    if is_one_line and first:
        return []
    is_transcript = is_declared or _has_recording_times(cues[first:]) or _has_dialogue(cues, first)
    return cues[first:] if is_transcript else []


def _may_have_label(text: str) -> bool:
    return ":" in (head := text[:MAX_LABEL_LENGTH]) or "：" in head or head.startswith(("[", "<"))


def _convert_to_seconds(clock: str) -> float | None:
    if clock[-1] in "Mm" or len(clock.split()) > 1:
        return None
    fields = clock.replace(",", ".").split(":")
    return sum(float(field) * 60.0**power for power, field in enumerate(reversed(fields)))


def _split_at_inline_labels(line: Line) -> list[Line]:
    """Split a transcript that lost its line breaks, if `line` starts with a time or a label."""
    if ":" not in line.text[:40]:
        return [line]
    if _LEADING_TIME.match(line.text):
        starts = _find_inline_times(line.text)
    elif _COLON_LABEL.match(line.text):
        starts = [match.start() for match in _INLINE_LABEL.finditer(line.text)]
    else:
        return [line]
    parts = []
    for start, end in pairwise([0, *starts, len(line.text)]):
        text, offset = line.text[start:end].rstrip(), line.start + start
        parts.append(Line(offset, offset + len(text), text, 0, False, ends_sentence(text)))
    return parts


def _find_inline_times(text: str) -> list[int]:
    """Return the offsets of the times after the first, without those that a speaker mentions."""
    starts, previous = [], 0.0
    for match in _INLINE_TIME.finditer(text):
        seconds = _convert_to_seconds(match["clock"]) or 0.0
        if (
            not match.start()
            or match[0][0] in "[("
            or 0 < seconds - previous <= MAX_CUE_INTERVAL_SECONDS
        ):
            starts.append(match.start())
            previous = seconds
    return [start for start in starts if start]


def _parse_time(line: Line) -> Cue:
    time = _LEADING_TIME.match(line.text)
    return Cue(line, time.end(), None, time["clock"]) if time else Cue(line)


def _parse_cue(line: Line) -> Cue:
    cue = _parse_time(line)
    head = cue.speech[:MAX_LABEL_LENGTH]
    if _may_have_label(head):
        for pattern in (_COLON_LABEL, _NAME_THEN_TIME, _BRACKETED_LABEL):
            if label := pattern.match(head):
                if label["name"].lower() in _EDITORIAL_LABELS:
                    return replace(cue, speaker="")
                name = " ".join(label["name"].split())
                return Cue(line, cue.label_length + label.end(), name, label["clock"] or cue.clock)
    if label := _ANONYMOUS_LABEL.match(head):
        return Cue(line, cue.label_length + label.end(), "", cue.clock)
    return cue


def _is_name(label: str) -> bool:
    words = label.split()
    return not (words[0][0].islower() or words[-1][0].islower())


def _accept_bare_names(cues: list[Cue], is_declared: bool) -> None:
    """Take names that are alone on their lines for labels, if one recurs in a transcript."""
    is_timed = sum(cue.clock is not None for cue in cues) >= 3
    if not (is_declared or is_timed) or sum(bool(cue.speaker) for cue in cues) >= 2:
        return
    named = [
        cue
        for cue in cues
        if len(cue.speech) <= 40 and not cue.line.is_terminated and cue.speaker is None
        if _BARE_NAME.fullmatch(cue.speech) and _is_name(cue.speech)
    ]
    counts = Counter(cue.speech for cue in named)
    if len(counts) >= 2 and max(counts.values()) >= 2:
        for cue in named:
            cue.speaker, cue.label_length = " ".join(cue.speech.split()), len(cue.line.text)


def _reject_false_labels(cues: list[Cue], is_declared: bool) -> None:
    """Restore a label that occurs once, if it is a clause or falls inside a wrapped sentence."""
    counts = Counter(cue.speaker for cue in cues if cue.speaker)
    has_handles = is_declared or any(name.islower() and count > 1 for name, count in counts.items())
    for index, cue in enumerate(cues):
        if not cue.speaker or (counts[cue.speaker] > 1 and len(cue.speaker.split()) <= 3):
            continue
        previous = cues[index - 1]
        is_wrapped = (
            index > 0 and not (cue.line.follows_blank or cue.clock) and len(previous.line.text) > 50
        )
        is_inside_sentence = is_wrapped and previous.line.text[-12:].split()[-1] in LINKING_WORDS
        is_handle = " " not in cue.speaker and (has_handles or cue.clock is not None)
        if not (_is_name(cue.speaker) or is_handle) or (
            is_inside_sentence and previous.speaker is None
        ):
            cues[index] = _parse_time(cue.line)


def _find_first_turn(cues: list[Cue]) -> int:
    """Return the index of the first labelled cue, after any header fields such as "Date: ..."."""
    counts = Counter(cue.speaker for cue in cues if cue.speaker)
    labelled = [index for index, cue in enumerate(cues) if cue.label_length]
    has_fields = counts.total() > len(counts) or any(cue.clock for cue in cues)
    for index in labelled:
        cue = cues[index]
        is_spoken = cue.line.is_terminated or not cue.speech or _PERSONAL_SPEECH.search(cue.speech)
        if not has_fields or is_spoken or cue.clock or counts[cue.speaker or ""] > 1:
            return index
    return len(cues)


def _has_recording_times(cues: list[Cue]) -> bool:
    """Return whether `cues` have ascending offsets, as opposed to the times of a timetable."""
    timed = [cue for cue in cues if cue.time is not None]
    times = [cue.time or 0.0 for cue in timed]
    min_count = 2 if all(cue.speaker for cue in timed) else 3
    if len(set(times)) < min_count or len(timed) * 8 < len(cues):
        return False
    if sum(a > b for a, b in pairwise(times)) * 5 >= len(times):
        return False
    label = timed[0].line.text[: timed[0].label_length]
    is_offset = label[0] in "[(" or (timed[0].clock or "").count(":") > 1
    is_alone = not (timed[0].speech or timed[0].speaker)
    return is_offset or is_alone or times[0] <= MAX_CUE_INTERVAL_SECONDS


def _has_dialogue(cues: list[Cue], first: int) -> bool:
    """Return whether the labels from `first` on name speakers, not mail headers or form fields."""
    labelled = [index for index in range(first, len(cues)) if cues[index].speaker]
    counts = Counter(cues[index].speaker for index in labelled)
    if len(labelled) < 2 or {"From", "To"} <= counts.keys() or {"From", "Subject"} <= counts.keys():
        return False
    speeches = [cues[i].speech or cues[min(i + 1, len(cues) - 1)].speech for i in labelled]
    personal_share = sum(bool(_PERSONAL_SPEECH.search(s, 0, 400)) for s in speeches) / len(speeches)
    spoken_share = sum(ends_sentence(s) or s.count(" ") >= 3 for s in speeches) / len(speeches)
    has_prose_above = any(cue.line.is_terminated for cue in cues[:first])
    unlabelled_count = sum(cue.line.is_terminated and cue.speaker is None for cue in cues[first:])
    if len(counts) == 1:
        return len(labelled) == len(cues) > 2 and personal_share > 0
    if len(counts) == len(labelled):  # No speaker recurs.
        return not has_prose_above and personal_share > 0.5
    if len(labelled) >= 6 and sum(count > 1 for count in counts.values()) >= 2:
        is_dense = unlabelled_count <= 3 * len(labelled) and spoken_share >= 0.7
        return personal_share >= 0.2 or is_dense or all(cues[index].clock for index in labelled)
    if personal_share >= 0.3:
        return not has_prose_above or unlabelled_count + first <= len(labelled)
    return not has_prose_above and spoken_share >= 0.3 and unlabelled_count * 2 <= len(labelled)
