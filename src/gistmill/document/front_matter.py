"""Find titles, headings, bylines, captions and reference lists among a document's paragraphs."""

import re
from collections.abc import Sequence
from itertools import groupby

from gistmill.document.document import CONTENT_KINDS, BlockKind
from gistmill.document.line_classifier import (
    MAX_LINE_LENGTH,
    PROSE,
    LineClass,
    LineLabel,
    classify_line,
)
from gistmill.document.lines import ends_sentence

MAX_HEADING_RUN = 2
"""More adjacent headings than this, besides a title, are a list with no markers."""
MAX_CAPTION_LENGTH = 320
MAX_TITLE_LENGTH = 110

# The log odds against prose that a paragraph needs. Front matter comes in groups, so a paragraph
# beside some needs less, and one above a byline or a date needs least.
MIN_SENTENCE_SCORE = 5.0
MIN_FRAGMENT_SCORE = 3.0
MIN_SHORT_SCORE = 1.0
ADJACENT_DISCOUNT = 3.5
MIN_ENCLOSED_SCORE = -3.0
MIN_SCORE_BEFORE_CREDIT = -6.0
MIN_SCORE_AFTER_CREDIT = 0.0
MIN_FRAGMENT_SCORE_BESIDE_CREDIT = -14.0

_KINDS: dict[LineLabel, BlockKind] = {
    "heading": "heading",
    "metadata": "front_matter",
    "credit": "front_matter",
    "caption": "caption",
}
_CREDIT_PUNCTUATION = re.compile(r"[/:©|()\]]|\A\w+\.? \d|\A[A-Z]{3}")
_REFERENCES_HEADING = re.compile(
    r"[\dIVX. ]{0,6}(?:references|bibliography|(?:works|literature) cited|sources|(?:foot|end)notes"
    r"|literatur(?:verzeichnis)?|références|referencias|bibliogra(?:phie|f[ií]a)|参考文献):?",
    re.IGNORECASE,
)
_YEAR_OR_ADDRESS = re.compile(r"\b(?:1[89]|20)\d\d[a-z]?\b|https?:|doi:|\bpp?\. ?\d")


def classify_blocks(kinds: Sequence[BlockKind], texts: Sequence[str]) -> list[BlockKind]:
    """Return `kinds` with a more specific kind for each paragraph of `texts` that is not prose."""
    classes = _classify_paragraphs(kinds, texts)
    result = list(kinds)
    for index, line_class in enumerate(classes):
        if line_class is not PROSE and line_class.score > _get_min_score(line_class, texts[index]):
            result[index] = _KINDS[line_class.label]
    _mark_credited_captions(result, texts, classes)
    _extend_front_matter(result, texts, classes)
    _restore_content(result, kinds, texts)
    _mark_reference_lists(result, texts)
    if "title" not in result:
        first = next((kind for kind in result if kind not in ("front_matter", "caption")), None)
        if first == "heading":
            result[result.index(first)] = "title"
    return result


def _get_min_score(line_class: LineClass, text: str) -> float:
    is_heading = line_class.label == "heading"
    if ends_sentence(text) and not (is_heading and text[-1] == "?"):
        return MIN_SENTENCE_SCORE
    if is_heading and text.count(" ") < 3 and len(text) < 30 and text[0].isupper():
        return MIN_ENCLOSED_SCORE
    return MIN_SHORT_SCORE if len(text) <= (75 if is_heading else 60) else MIN_FRAGMENT_SCORE


def _classify_paragraphs(kinds: Sequence[BlockKind], texts: Sequence[str]) -> list[LineClass]:
    """Classify each paragraph, except sentences with no sign of a credit inside the body."""
    classes, prose_count = [], 0
    for index, (kind, text) in enumerate(zip(kinds, texts, strict=True)):
        is_inside_body = prose_count >= 2 and (len(text) > 100 or index < len(texts) - 3)
        is_skipped = kind != "paragraph" or (
            is_inside_body
            and ends_sentence(text)
            and not _CREDIT_PUNCTUATION.search(text[:16] + text[-32:])
        )
        classes.append(PROSE if is_skipped else classify_line(text))
        prose_count += kind == "paragraph" and classes[-1].score < MIN_ENCLOSED_SCORE
    return classes


def _extend_front_matter(
    kinds: list[BlockKind], texts: Sequence[str], classes: list[LineClass]
) -> None:
    """Accept weaker evidence for paragraphs that adjoin front matter, before the body begins."""
    if len(kinds) > 1 and _is_title(kinds, texts):
        kinds[0] = "heading"
    for index, line_class in enumerate(classes):
        if kinds[index] not in CONTENT_KINDS:
            continue
        if line_class.score <= (0 if ends_sentence(texts[index]) else MIN_ENCLOSED_SCORE):
            return
        is_enclosed = any(
            kinds[below] == "front_matter" and classes[below - 1].score > MIN_ENCLOSED_SCORE
            for below in range(index + 1, min(index + 3, len(kinds)))
        )
        neighbours = kinds[max(0, index - 1) : index + 2]
        is_adjacent = "front_matter" in neighbours or "caption" in neighbours
        min_score = _get_min_score(line_class, texts[index]) - ADJACENT_DISCOUNT * is_adjacent
        is_short = texts[index].count(" ") < 3 and not ends_sentence(texts[index])
        is_label = is_short and line_class.label == "metadata" and index > 0
        if not (is_enclosed or is_label or line_class.score > min_score):
            return
        kinds[index] = _KINDS[line_class.label]


def _is_title(kinds: list[BlockKind], texts: Sequence[str]) -> bool:
    """Match an unpunctuated first line above a list, or above front matter but no quoted reply."""
    title = texts[0]
    if kinds[0] != "paragraph" or len(title) > MAX_TITLE_LENGTH or ends_sentence(title):
        return False
    if kinds[1] == "list_item":
        return title[-1].isalnum() and classify_line(title).score > MIN_ENCLOSED_SCORE
    return kinds[1] == "front_matter" and texts[1][-1] not in ":,-"


def _mark_credited_captions(
    kinds: list[BlockKind], texts: Sequence[str], classes: list[LineClass]
) -> None:
    """Mark the neighbour of each credit line that reads more like a caption."""
    for index, line_class in enumerate(classes):
        is_credit = line_class.label == "credit" and kinds[index] == "front_matter"
        if not is_credit or "caption" in kinds[max(0, index - 1) : index + 2]:
            continue
        min_scores = {index - 1: MIN_SCORE_BEFORE_CREDIT, index + 1: MIN_SCORE_AFTER_CREDIT}
        margins = {
            neighbour: _compute_caption_margin(texts[neighbour], min_score)
            for neighbour, min_score in min_scores.items()
            if 0 <= neighbour < len(kinds)
            and (kinds[neighbour] == "paragraph" or (kinds[neighbour] == "heading" and neighbour))
            and len(texts[neighbour]) <= MAX_CAPTION_LENGTH
        }
        if max(margins.values(), default=0) > 0:
            kinds[max(margins, key=margins.__getitem__)] = "caption"


def _compute_caption_margin(text: str, min_score: float) -> float:
    score = classify_line(text).caption_score
    return score - (min_score if ends_sentence(text) else MIN_FRAGMENT_SCORE_BESIDE_CREDIT)


def _restore_content(
    kinds: list[BlockKind], original_kinds: Sequence[BlockKind], texts: Sequence[str]
) -> None:
    """Restore the reclassified paragraphs that are notes, or a list with no markers."""
    is_changed = [new != old for new, old in zip(kinds, original_kinds, strict=True)]
    if not any(is_changed):
        return
    content_length = sum(len(texts[i]) for i, kind in enumerate(kinds) if kind in CONTENT_KINDS)
    headings = [i for i, kind in enumerate(kinds) if kind == "heading" and is_changed[i]]
    is_notes = sum(len(texts[index]) for index in headings[1:] or headings) > content_length
    for is_run, group in groupby(range(len(kinds)), is_changed.__getitem__):
        if not is_run:
            continue
        run = list(group)
        previous = run[0] - 1
        is_introduced = (
            previous >= 0 and kinds[previous] == "paragraph" and texts[previous][-1] in ":："
        )
        is_final = run[-1] == len(kinds) - 1 and kinds[run[0]] == "heading"
        heading_count = sum(kinds[index] == "heading" for index in run)
        is_list = is_notes or is_final or heading_count > MAX_HEADING_RUN + (previous < 0)
        for index in run:
            is_only_prose = kinds[index] == "caption" and not content_length
            if is_introduced or is_only_prose or (is_list and kinds[index] == "heading"):
                kinds[index] = "paragraph"


def _mark_reference_lists(kinds: list[BlockKind], texts: Sequence[str]) -> None:
    """Mark the dated or linked entries under a heading that names a reference list."""
    is_in_list = False
    for index, text in enumerate(texts):
        if index and len(text) < 32 and _REFERENCES_HEADING.fullmatch(text):
            if is_in_list := kinds[index] in ("paragraph", "heading", "front_matter"):
                kinds[index] = "heading"
        elif is_in_list and len(text) <= MAX_LINE_LENGTH and _YEAR_OR_ADDRESS.search(text):
            kinds[index] = "reference"
        elif kinds[index] == "heading" or kinds[index - 1] != "reference":
            is_in_list = False
