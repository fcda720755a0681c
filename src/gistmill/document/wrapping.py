"""Join hard-wrapped lines into paragraphs."""

import re
from itertools import pairwise
from statistics import median_high

from gistmill.document.correspondence import is_attribution
from gistmill.document.line_classifier import classify_line
from gistmill.document.lines import Line, group_runs
from gistmill.text.lexicon import FUNCTION_WORDS, LINKING_WORDS

MIN_WRAP_WIDTH = 16
COMMON_WRAP_WIDTHS = range(50, 121)
MIN_FILL_RATIO = 0.85
"""A wrapped line and the next word fill this share of the width, even in a proportional font."""
MAX_FILL_RATIO = 1.5
MIN_BREAK_SCORE = 6.0
"""The log odds against prose at which front matter ends at a break that looks like wrapping."""

# A token with an inner dot, a slash or an at sign is an address, and continues no sentence.
_FIRST_WORD = re.compile(r"[(\"'“‘]?([^\W\d_]{1,40}+)(?![@_]|[.:/]\S)")
_SENTENCE_OPENERS = frozenset(word.capitalize() for word in FUNCTION_WORDS) - {"I", "May", "Will"}


def group_paragraphs(lines: list[Line]) -> list[list[Line]]:
    """Group `lines`, as `mark_lines` returns them, into the lines of each block."""
    runs = group_runs(lines)
    run_widths = [_find_wrapped_lengths(run) for run in runs]
    document_width = median_high([width for widths in run_widths for width in widths] or [0])
    paragraphs: list[list[Line]] = []
    for run, widths in zip(runs, run_widths, strict=True):
        width = median_high(widths) if widths else document_width or _estimate_width(run)
        for line in run:
            if paragraphs and _is_continuation(paragraphs[-1], line, width, len(paragraphs) <= 4):
                paragraphs[-1].append(line)
            else:
                paragraphs.append([line])
    return paragraphs


def _find_wrapped_lengths(run: list[Line]) -> list[int]:
    """Return the lengths of the lines of `run` that plainly break in the middle of a sentence."""
    return [
        len(line.text)
        for line, following in pairwise(run)
        if not (line.is_terminated or following.kind)
        and len(line.text) >= max(MIN_WRAP_WIDTH, len(following.text) / 2)
        and (
            _get_first_word(following).islower()
            or (len(line.text) > 2 * MIN_WRAP_WIDTH and _has_loose_end(line))
        )
    ]


def _estimate_width(run: list[Line]) -> int:
    """Return the wrap width of a `run` in which no break is plain, or 0 if it is not wrapped."""
    if all(line.is_terminated or line.text[-1] in ")]" for line in run[:-1]):
        return 0
    width = max(len(line.text) for line in run)
    is_uncased = sum(sum(map(str.islower, line.text[:40])) for line in run) < 4 * len(run)
    is_filled = all(_compute_reach(a, b) >= MIN_FILL_RATIO * width for a, b in pairwise(run))
    is_one_paragraph = is_filled and run[-1].is_terminated and width in COMMON_WRAP_WIDTHS
    return width if is_uncased or is_one_paragraph else 0


def _is_continuation(paragraph: list[Line], following: Line, width: int, is_at_top: bool) -> bool:
    """Return whether `following` continues `paragraph`, in text wrapped at `width` (0 for none).

    With `is_at_top`, the classifier may end front matter at a line that happens to be full.
    """
    line = paragraph[-1]
    if following.kind or paragraph[0].kind not in (None, "list_item"):
        return _continues_marked(paragraph[0], following)
    if not line.is_terminated and _get_first_word(following).islower():
        return _continues_in_lower_case(paragraph, following)
    if following.follows_blank:
        return False
    if paragraph[0].kind and following.indent > paragraph[0].indent:
        return True
    if line.is_terminated:
        if not width or paragraph[0].kind or following.indent > line.indent:
            return False
    elif following.text[-1] == ":" and _completes_attribution(line, following):
        return True
    elif _has_loose_end(line):
        return _continues_loose_end(paragraph, following)
    elif _get_first_word(following) in _SENTENCE_OPENERS:
        return False
    is_full = _compute_reach(line, following) >= MIN_FILL_RATIO * width
    is_wrapped = is_full and max(len(line.text), len(following.text)) <= MAX_FILL_RATIO * width
    return is_wrapped and not (is_at_top and _is_front_matter(paragraph))


def _continues_marked(first: Line, following: Line) -> bool:
    """Join adjacent lines of code, of one quoted reply, or of one entry of a reference list."""
    if following.follows_blank:
        return False
    if first.marker.startswith("["):
        return not following.kind
    is_same_kind = (first.kind, first.marker.strip()) == (following.kind, following.marker.strip())
    return is_same_kind and first.kind in ("code", "reference")


def _continues_in_lower_case(paragraph: list[Line], following: Line) -> bool:
    """A line in lower case continues the sentence, unless either line is front matter or a note."""
    line, length = paragraph[-1], len(following.text)
    reach = _compute_reach(line, following)
    is_full = reach >= max(2 * MIN_WRAP_WIDTH, MIN_FILL_RATIO * length)
    if following.follows_blank:  # Double spacing, or a page break.
        is_cased = not (paragraph[0].text[:200].islower() or line.kind)
        return is_full and is_cased and not _is_front_matter(paragraph)
    if following.text[-1] == ":" and _completes_attribution(line, following):
        return True
    if len(paragraph) == 1 and length < 40 and _is_front_matter([following]):
        return False
    if is_full or (_has_loose_end(line) and line.text[-1] != ","):
        return True
    if (length > 4 * reach and following.text.islower()) or _is_front_matter(paragraph):
        return False
    is_hanging = len(paragraph) > 1 or following.indent > line.indent or line.text[-1] == ","
    return is_hanging or not (line.text[0].islower() or line.kind)


def _continues_loose_end(paragraph: list[Line], following: Line) -> bool:
    """A comma or a preposition continues the sentence, except in a greeting, title or note."""
    line = paragraph[-1]
    if len(paragraph) > 1:
        return True
    if len(line.text) <= 2 * MIN_WRAP_WIDTH and (
        line.text[-1] == "," or len(following.text) <= 2 * MIN_WRAP_WIDTH
    ):
        return False
    is_opener = _get_first_word(following) in _SENTENCE_OPENERS
    is_short = len(following.text) > MAX_FILL_RATIO * len(line.text)
    return not (is_opener and is_short) and not _is_front_matter([following])


def _completes_attribution(line: Line, following: Line) -> bool:
    """Return whether a mail client wrapped "On ... wrote:" into `line` and `following`."""
    return not is_attribution(following.text) and is_attribution(f"{line.text} {following.text}")


def _is_front_matter(paragraph: list[Line]) -> bool:
    if len(paragraph) > 5 or paragraph[0].kind:
        return False
    label, score, _ = classify_line(" ".join([line.text for line in paragraph]))
    return label != "heading" and score > MIN_BREAK_SCORE


def _get_first_word(line: Line) -> str:
    return match[1] if (match := _FIRST_WORD.match(line.text)) else ""


def _has_loose_end(line: Line) -> bool:
    return line.text[-1] in ",-‐\xad(、，" or line.text[-12:].split()[-1] in LINKING_WORDS


def _compute_reach(line: Line, following: Line) -> int:
    """Return the length that `line` would have with the first word of `following`."""
    return len(line.marker) + len(line.text) + 1 + len(following.text[:20].split()[0])
