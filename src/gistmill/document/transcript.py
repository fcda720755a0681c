"""Find the turns of a transcript that has speakers, times or both."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

from gistmill.document.document import Block, Document, Span
from gistmill.document.inline_marks import OmissionFinder, merge_spans
from gistmill.document.layout import build_blocks
from gistmill.document.lines import Line, ends_sentence, split_lines
from gistmill.text.function_words import LINKING

MAX_FIRST_CUE_SECONDS = 120
"""Unbracketed times before text that start later than this are a timetable, not a recording."""

_CLOCK = r"\d{1,3}(?::[0-5]\d){1,2}(?:[.,]\d{1,3})?(?:\s?[AaPp][Mm]\b)?"
_TIME = (
    rf"[\[(]?(?:\d{{1,4}}[./-]\d\d?[./-]\d{{1,4}},?\s)?(?P<clock>{_CLOCK})"
    rf"(?:\s*+(?:-->|[-–])\s*+{_CLOCK})?[\])]?"
)
_NAME = r"[^\W\d_][\w.'’#-]{0,30}+(?:,?[^\S\t][\w.'’#&-]{1,30}+){0,5}"
_ROLE = r"(?:\s?[(\[](?!\d+:)[^()\[\]]{1,50}[)\]])?"
_LEADING_TIME = re.compile(rf"{_TIME}(?:\s*+[-–—|:](?=\s))?(?:\s++|\Z)")
_LABELS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:>>\s*|- )?\**(?P<name>{_NAME}){_ROLE}(?:\s*+{_TIME})?\**\s?(?::\**(?:\s++|\Z)|：\s*+)",
        rf"(?P<name>{_NAME}){_ROLE}\s*+(?:[-–—|·]\s*+)?(?<![\w:]){_TIME}\Z",
        # "[Music]" has the same brackets as a name, but no colon, number or time.
        rf"(?:<|\[(?=[^]]*+(?:(?<=\d)\]|\]:|\]\s++\d++:)))(?P<name>{_NAME})[\]>]:?"
        rf"(?:\s++{_TIME})?(?:\s++|\Z)",
    )
]
_BARE_NAME = re.compile(_NAME)
_ANONYMOUS_LABEL = re.compile(r">>\s++")
_STAGE_DIRECTION = re.compile(r"\[[^][]{1,40}\]|\([^()]{1,40}\)")
_PERSONAL_SPEECH = re.compile(r"\b(?:I|[Yy]our?|[Mm]y|me|[Ll]et['’]s)\b|[?？]")
_INLINE_TIME = re.compile(rf"(?<=\s)(?:[\[(]{_CLOCK}[\])]|{_CLOCK})(?=\s)")
_BRACKETED_TIME = re.compile(r" (?:\[\d\d?(?::\d\d){1,2}\]|\(\d\d?:\d\d:\d\d\))")
_INLINE_LABEL = re.compile(
    r"(?<=[.?!…]\s)(?:[A-Z][\w'’-]{0,20}+)(?: [A-Z\d][\w'’-]{0,20}+){0,2}:\s"
)


@dataclass(slots=True)
class _Cue:
    """A line, with its label parsed. The speech starts `label_length` characters into it."""

    line: Line
    label_length: int = 0
    speaker: str | None = None
    """Empty if the speaker changes but has no name."""
    time: float | None = None

    @property
    def speech(self) -> str:
        return self.line.text[self.label_length :]


def parse_transcript(text: str) -> Document:
    """Return `text`, unchanged, with a `turn` block for each speaker's or time's passage.

    Lines before the first label are read as plain text, and so is a text with no label.
    """
    lines, finder = split_lines(text), OmissionFinder(text)
    turns = find_turns(lines, finder, is_declared=True)
    return Document(text, turns or build_blocks(lines, finder))


def find_turns(lines: list[Line], finder: OmissionFinder, *, is_declared: bool) -> list[Block]:
    """Return the blocks of `lines` if they are a transcript, and otherwise an empty list.

    With `is_declared`, one label is enough evidence. `finder` supplies the omissions.
    """
    if len(lines) == 1:
        lines = _split_at_inline_labels(lines[0])
    label_count = sum(
        ":" in line.text[:100] or line.text[0] in "[<" or "：" in line.text for line in lines
    )
    if label_count < 2 and not is_declared:
        return []
    cues = [_parse_cue(line) for line in lines]
    _accept_bare_names(cues, is_declared)
    _reject_false_labels(cues, is_declared)
    if not (is_declared or _has_dialogue(cues) or _has_recording_times(cues)):
        return []
    first = _find_first_turn(cues)
    turns = _build_turns(cues[first:], finder)
    return build_blocks(lines[:first], finder) + turns if turns else []


def _split_at_inline_labels(line: Line) -> list[Line]:
    """Split a transcript that lost its line breaks, if `line` starts with a time or a label."""
    if ":" not in line.text[:40]:
        return [line]
    if _LEADING_TIME.match(line.text):
        starts = [match.start() for match in _INLINE_TIME.finditer(line.text)]
    elif _LABELS[0].match(line.text):
        starts = [match.start() for match in _INLINE_LABEL.finditer(line.text)]
    else:
        return [line]
    parts = [(a, line.text[a:b].rstrip()) for a, b in pairwise([0, *starts, len(line.text)])]
    return [
        replace(
            line,
            start=line.start + a,
            end=line.start + a + len(part),
            text=part,
            follows_blank=False,
        )
        for a, part in parts
    ]


def _convert_to_seconds(clock: str) -> float | None:
    """Return the offset that `clock` gives, or None for a time of day."""
    if clock[-1] in "Mm":
        return None
    fields = clock.replace(",", ".").split(":")
    return sum(float(field) * 60.0**power for power, field in enumerate(reversed(fields)))


def _parse_cue(line: Line) -> _Cue:
    cue = _Cue(line)
    if time := _LEADING_TIME.match(line.text):
        cue.label_length, cue.time = time.end(), _convert_to_seconds(time["clock"])
    head = cue.speech[:160]
    if ":" in head or "：" in head or head[:1] in "[<":
        for pattern in _LABELS:
            if label := pattern.match(head):
                cue.label_length += label.end()
                cue.speaker = label["name"]
                cue.time = _convert_to_seconds(label["clock"]) if label["clock"] else cue.time
                return cue
    if label := _ANONYMOUS_LABEL.match(head):
        cue.label_length, cue.speaker = cue.label_length + label.end(), ""
    return cue


def _is_name(label: str) -> bool:
    words = label.split()
    return not (words[0][0].islower() or words[-1][0].islower())


def _accept_bare_names(cues: list[_Cue], is_declared: bool) -> None:
    """Take a name that is alone on its line for a label, if it recurs in a transcript."""
    if not is_declared and sum(cue.time is not None for cue in cues) < 3:
        return
    if sum(bool(cue.speaker) for cue in cues) >= 2:
        return
    named = [
        cue
        for cue in cues
        if len(cue.speech) <= 40
        and _BARE_NAME.fullmatch(cue.speech)
        and _is_name(cue.speech)
        and not ends_sentence(cue.speech)
        and cue.speaker is None
    ]
    counts = Counter(cue.speech for cue in named)
    if len(counts) >= 2 and max(counts.values()) >= 2:
        for cue in named:
            cue.speaker, cue.label_length = cue.speech, len(cue.line.text)


def _reject_false_labels(cues: list[_Cue], is_declared: bool) -> None:
    """Restore a label that occurs once, if it is a clause or falls inside a wrapped sentence."""
    counts = Counter(cue.speaker for cue in cues)
    has_lower_case_names = any(
        name and name.islower() and count > 1 for name, count in counts.items()
    )
    for index, cue in enumerate(cues):
        if not cue.speaker or (counts[cue.speaker] > 1 and len(cue.speaker.split()) <= 3):
            continue
        previous = (
            cues[index - 1].speech.split()[-1:] if index and not cue.line.follows_blank else []
        )
        is_inside_sentence = bool(previous) and previous[0] in LINKING and cue.time is None
        is_handle = " " not in cue.speaker and (
            has_lower_case_names or is_declared or cue.time is not None
        )
        if is_inside_sentence or not (_is_name(cue.speaker) or is_handle):
            time = _LEADING_TIME.match(cue.line.text)
            cues[index] = _Cue(cue.line, time.end(), None, cue.time) if time else _Cue(cue.line)


def _has_dialogue(cues: list[_Cue]) -> bool:
    """Return whether the labels name speakers, not notes, mail headers or the fields of a form."""
    first = _find_first_turn(cues)
    cues = cues[first:]
    labelled = [index for index, cue in enumerate(cues) if cue.speaker]
    counts = Counter(cues[index].speaker for index in labelled)
    if len(labelled) < 2 or {"From", "Subject"} <= counts.keys():
        return False
    if all(cues[index].label_length and cues[index].time is not None for index in labelled):
        return _has_ascending_times(cues) and (
            len(counts) < len(labelled) or _has_recording_times(cues)
        )
    speeches = [
        cues[index].speech or "".join(cue.speech for cue in cues[index + 1 : index + 2])
        for index in labelled
    ]
    personal_count = sum(_PERSONAL_SPEECH.search(speech, 0, 400) is not None for speech in speeches)
    is_personal = personal_count * 3 >= len(labelled)
    unlabelled_count = sum(cue.line.follows_blank and cue.speaker is None for cue in cues)
    is_dense = first <= 2 * len(labelled) and unlabelled_count <= len(labelled)
    recurring_count = sum(count > 1 for count in counts.values())
    if len(counts) == 1:
        return first == 0 and len(labelled) == len(cues) > 2 and is_personal
    if not recurring_count:
        return (
            first == 0
            and is_dense
            and personal_count * 2 >= len(labelled)
            and personal_count >= 1 + (len(cues) > len(labelled))
        )
    if len(labelled) >= 6 and recurring_count >= 2 and is_personal:
        return True
    is_spoken = sum(len(speech) > 40 or ends_sentence(speech) for speech in speeches) * 2 >= len(
        labelled
    )
    is_all_labelled = (
        sum(ends_sentence(cue.speech) for cue in cues if cue.speaker is None) <= len(labelled) // 2
    )
    return is_dense and (is_personal or (is_spoken and is_all_labelled))


def _has_ascending_times(cues: list[_Cue]) -> bool:
    times = [cue.time for cue in cues if cue.time is not None]
    return sum(a > b for a, b in pairwise(times)) * 5 <= len(times) - 1 and len(set(times)) > 1


def _has_recording_times(cues: list[_Cue]) -> bool:
    timed = [cue for cue in cues if cue.time is not None]
    if len(timed) < 3 or len(timed) * 8 < len(cues) or not _has_ascending_times(cues):
        return False
    first = timed[0]
    label = first.line.text[: first.label_length]
    is_offset = not first.speech or label[0] in "[(" or label.count(":") > 1
    return is_offset or (first.time or 0) <= MAX_FIRST_CUE_SECONDS


def _find_first_turn(cues: list[_Cue]) -> int:
    """Return the index of the first labelled cue, after any header fields such as "Date: ..."."""
    counts = Counter(cue.speaker for cue in cues)
    labelled = [index for index, cue in enumerate(cues) if cue.label_length]
    if max((count for name, count in counts.items() if name), default=0) < 2:
        return labelled[0] if labelled else len(cues)
    return next(
        index
        for index in labelled
        if counts[(cue := cues[index]).speaker] > 1
        or cue.time is not None
        or ends_sentence(cue.speech)
        or _PERSONAL_SPEECH.search(cue.speech)
    )


def _build_turns(cues: list[_Cue], finder: OmissionFinder) -> list[Block]:
    """Join `cues` into turns. A time or a blank line starts a block only between sentences."""
    passages: list[tuple[str | None, float | None, list[_Cue]]] = []
    speaker, time, is_new_turn, is_new_paragraph = None, None, True, False
    for cue in cues:
        if cue.speaker is not None:
            is_same_speaker = (
                cue.speaker == speaker and cue.speech[:1].islower() and cue.time is not None
            )
            speaker, is_new_turn = cue.speaker or None, is_new_turn or not is_same_speaker
        time = time if cue.time is None else cue.time
        is_new_paragraph |= cue.line.follows_blank or cue.label_length > 0
        if not cue.speech or _STAGE_DIRECTION.fullmatch(cue.speech):
            continue
        if is_new_turn or (is_new_paragraph and ends_sentence(passages[-1][2][-1].speech)):
            passages.append((speaker, time, []))
        passages[-1][2].append(cue)
        is_new_turn = is_new_paragraph = False
    return [_build_turn(*passage, finder) for passage in passages]


def _build_turn(
    speaker: str | None, time: float | None, cues: list[_Cue], finder: OmissionFinder
) -> Block:
    start, end = cues[0].line.start + cues[0].label_length, cues[-1].line.end
    # Between two cues, one white-space character stays.
    gaps: list[Span] = [(a.line.end + 1, b.line.start + b.label_length) for a, b in pairwise(cues)]
    spans = [gap for gap in gaps if gap[0] < gap[1]]
    for cue in cues:
        if "[" in cue.speech or "(" in cue.speech:
            offset = cue.line.start + cue.label_length
            spans += [
                (offset + m.start(), offset + m.end()) for m in _BRACKETED_TIME.finditer(cue.speech)
            ]
    omissions = merge_spans([*spans, *finder.find_omissions(start, end)])
    return Block("turn", start, end, omissions, speaker=speaker, time=time)
