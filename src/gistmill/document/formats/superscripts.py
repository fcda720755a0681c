"""Tell exponents from footnote marks, and write superscripts and subscripts as plain text."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal, NamedTuple

type Script = Literal["baseline", "superscript", "exponent", "subscript"]
"""An `exponent` is a superscript in a formula, which is never a footnote mark."""


class Run(NamedTuple):
    """Text at one vertical position."""

    text: str
    script: Script = "baseline"


_ANCHOR = "\ufff9"
"""Unicode's annotation anchor stands for a mark until `join_runs` removes it."""
FOOTNOTE_MARK = Run(_ANCHOR, "superscript")
"""Replaces a footnote mark or a citation that markup identifies."""

_PLAIN = "0123456789+-−–=()"
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾"
_SUPERSCRIPTS = dict(zip(_PLAIN + "ni", _RAISED + "ⁿⁱ", strict=True))
_SUBSCRIPTS = dict(zip(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎", strict=True))
_FROM_SUPERSCRIPTS = str.maketrans(_RAISED, _PLAIN)
_UNICODE_SUPERSCRIPT = re.compile("([⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻]+)")
_CONTEXT_LENGTH = 40

_MARK = re.compile(
    r"\[.*\]|[*†‡§¶#↩,;\s]+|\(\d{1,3}\)|\d{1,3}\)|\d+(?:\s?[,;–-]\s?\d+)+,?|:\s?\d[\d\s,–-]*"
)
_ANCHORS = rf"{_ANCHOR}(?:[,;–-]?\s?{_ANCHOR})*+"
_MARK_GROUP = re.compile(rf"\s?(?:\[{_ANCHORS}\]|\({_ANCHORS}\)|{_ANCHORS})")
_NUMBER_OR_LETTER = re.compile(r"\d{1,3},?|[a-z](?:,\s?[a-z])*|[ivx]{2,4}")
_AMOUNT = re.compile(r"(?:[$£€¥₹]\s?[\d.,]*\d[a-z]{0,2}|\d,\d{3}|\b(?:1[5-9]|20)\d\d)$")
_VARIABLE = re.compile(
    r"(?:(?<![^\W\d_])(?<!\w['’])[a-zA-Zα-ωΑ-Ω]|[₀-₉]|\([^()]*(?:[+−=*/^]| - |\b\w-\w\b)[^()]*\))$"
)
_UNIT = re.compile(
    r"(?<![^\W\d_])(?:[kcdmnµμ]m|[ксдм]?м|ft|yd|mi|sec|mc|sin|cos|tan|sp|[Cc]hi|(?:(?<=[\d/])|(?<=\d\s))"
    r"(?:in|inch|foot|feet|miles?|(?:kilo|centi|milli)?met(?:re|er)s?))$"
)
_ISOTOPE_OR_DENOMINATOR = re.compile(r"(?!A\s|I[nt]?\s|A[nst]\s|He\s)[A-Z][a-z]?(?![a-z])|[/⁄]")
_ORDINAL_SUFFIX = re.compile(r"st|nd|rd|th|[eè](?:r|re|me|s)?|re|[aod]")


def join_runs(runs: Iterable[Run]) -> str:
    """Return the text of `runs`, with Unicode exponents and subscripts and no footnote marks."""
    merged = [
        Run("".join(run.text for run in group), script)
        for script, group in groupby(_split_unicode_superscripts(runs), lambda run: run.script)
    ]
    parts, before = [], ""
    for index, (text, script) in enumerate(merged, 1):
        if script != "baseline" and (content := text.strip()):
            after = merged[index].text[:_CONTEXT_LENGTH] if index < len(merged) else ""
            text = text.replace(content, _format_script(content, script, before, after))
        parts.append(text)
        before = (before + text)[-_CONTEXT_LENGTH:]
    text = "".join(parts)
    return _MARK_GROUP.sub(_replace_marks, text) if _ANCHOR in text else text


def _replace_marks(match: re.Match[str]) -> str:
    """Leave a space only before a word."""
    following = match.string[match.end() : match.end() + 1]
    return " " if following.isalnum() and following < "\u3040" else ""


def _split_unicode_superscripts(runs: Iterable[Run]) -> Iterator[Run]:
    for run in runs:
        for index, text in enumerate(_UNICODE_SUPERSCRIPT.split(run.text)):
            if index % 2:
                script: Script = "superscript" if run.script == "baseline" else run.script
                yield Run(text.translate(_FROM_SUPERSCRIPTS), script)
            elif text:
                yield Run(text, run.script)


def _format_script(text: str, script: Script, before: str, after: str) -> str:
    if script == "subscript":
        return _translate_script(text, _SUBSCRIPTS) or text
    follows_digit = before[-1:].isdecimal()
    if script == "superscript":
        if (follows_digit or before.endswith(tuple("IVX"))) and _ORDINAL_SUFFIX.fullmatch(text):
            return text
        if _is_footnote_mark(text, before, after):
            return _ANCHOR
    if raised := _translate_script(text, _SUPERSCRIPTS):
        return raised
    is_power = follows_digit or _VARIABLE.search(before)
    if script == "exponent" or (is_power and (len(text) == 1) == text.isalpha()):
        if text in "°º®™′":
            return text
        return f"^{text}" if re.fullmatch(r"[-−]?[\w.]+", text) else f"^({text})"
    return text


def _translate_script(text: str, characters: dict[str, str]) -> str | None:
    """Return `text` in `characters`, or None if they do not cover it."""
    return "".join(map(characters.__getitem__, text)) if set(text) <= characters.keys() else None


def _is_footnote_mark(text: str, before: str, after: str) -> bool:
    """Decide by the base in `before`. A bare number keeps its superscript, which may be a power."""
    if _ANCHOR in text or _MARK.fullmatch(text):
        return True
    if not _NUMBER_OR_LETTER.fullmatch(text):
        return False
    if text.isdecimal() and not before[-1:].strip("([ \n") and _ISOTOPE_OR_DENOMINATOR.match(after):
        return False
    if after[:1] in ("/", "⁄"):
        return False
    if _AMOUNT.search(before):
        return not re.search(r"[×x*]\s?10$", before)
    if text == "1":
        return not re.search(r"(?<![\d.,])(?:10|2)$", before)
    is_unit = text in ("2", "3", "4") and _UNIT.search(before)
    return not (before[-1:].isdecimal() or is_unit or _VARIABLE.search(before))
