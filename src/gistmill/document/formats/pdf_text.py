"""Extract positioned text from a PDF with PDFium."""

import ctypes
import re
import struct
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from math import atan2, hypot, pi
from statistics import mode
from typing import IO, Any

import pypdfium2
from pypdfium2 import raw as pdfium

from gistmill.document.document import MAX_DOCUMENT_CHARACTERS
from gistmill.document.formats.pdf_layout import MAX_WORD_GAP, Page, TextRun
from gistmill.errors import ParseError

# PDFium is not thread-safe, even across documents. Every object is closed under this lock,
# so that no finalizer calls PDFium from the garbage collector.
_PDFIUM_LOCK = threading.Lock()
_BITMAP_FONT_SIZE = 10.0
"""Assumed for a Type 3 font whose nominal size is that of one pixel, as in older TeX output."""
_TOKEN = re.compile(r"(\s*)([^\W\d]+|\d+|\S)")
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|medi(?!um)|bx", re.IGNORECASE)
_MONOSPACE_FONT = re.compile(rb"mono(?!type)|courier|consol|menlo|monl|tt\d\d?$", re.IGNORECASE)
_REPLACEMENTS = {
    **dict.fromkeys([*range(9), *range(14, 32)], ""),
    **dict.fromkeys([0x2, 0xFFFE], "-"),  # PDFium's codes for a hyphen at the end of a line
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},
}
_ENCRYPTED = "it is encrypted. Save a copy without password protection"
_CAUSE_BY_ERROR_CODE = {pdfium.FPDF_ERR_PASSWORD: _ENCRYPTED, pdfium.FPDF_ERR_SECURITY: _ENCRYPTED}


def extract_pages(file: IO[bytes]) -> list[Page]:
    """Return the pages of `file`, or raise `ParseError` if it is unreadable or too long."""
    data, pages, character_count = file.read(), [], 0
    with _PDFIUM_LOCK:
        try:
            with closing(pypdfium2.PdfDocument(data)) as document:
                for page in document:
                    with closing(page), closing(page.get_textpage()) as text_page:
                        character_count += text_page.count_chars()
                        if character_count > MAX_DOCUMENT_CHARACTERS:
                            raise ParseError(f"it has over {MAX_DOCUMENT_CHARACTERS:,} characters")
                        pages.append(_PageReader(text_page, page.get_bbox()).read_page())
        except pypdfium2.PdfiumError as error:
            cause = _CAUSE_BY_ERROR_CODE.get(error.err_code, "it is damaged or is not a PDF")
            raise ParseError(cause) from error
    return pages


class _PageReader:
    """Reads the text that runs in the dominant direction of a page, rotated upright."""

    def __init__(self, text_page: Any, page_box: tuple[float, ...]) -> None:
        self._handle, self._box, self._matrix = text_page.raw, pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._doubles = [ctypes.c_double() for _ in range(4)]
        self._text: str = text_page.get_text_range()
        if len(self._text) != (count := text_page.count_chars()):
            self._text = "".join(
                chr(min(pdfium.FPDFText_GetUnicode(self._handle, index), 0x10FFFF))
                for index in range(count)
            )
        samples = [i for i in range(0, count, count // 50 + 1) if not self._text[i].isspace()]
        self._quarter_turns = mode([round(self._read_rotation(i)) % 4 for i in samples] or [0])
        self._bounds = self._rotate_box(*page_box)

    def read_page(self) -> Page:
        runs = list(filter(self._is_on_page, self._read_runs()))
        for run in runs:
            encoded = run.text.translate(_REPLACEMENTS).encode("utf-16", "surrogatepass")
            run.text = encoded.decode("utf-16", "ignore")
        return Page([run for run in runs if run.text.strip()], self._bounds[3] - self._bounds[1])

    def _is_on_page(self, run: TextRun) -> bool:
        left, top, right, bottom = self._bounds
        return run.right > left and run.left < right and 0 <= run.baseline <= bottom - top

    def _read_runs(self) -> Iterator[TextRun]:
        """Read a token's style only where its box differs from the last, which saves most calls."""
        run: TextRun | None = None
        extent = None
        for space, index, text, (left, top, right, bottom) in self._read_tokens():
            is_near = run and max(left - run.right, run.left - right) < MAX_WORD_GAP * run.size
            if not is_near or extent != (top, bottom):
                if not (start := self._start_run(index, left, right)):
                    continue
                extent = top, bottom
                if not (run and is_near and _has_same_style(run, start)):
                    yield (run := start)
                    space = space if space == " " else ""
            assert run is not None
            run.text += f" {text}" if space else text
            run.left, run.right = min(run.left, left), max(run.right, right)

    def _read_tokens(self) -> Iterator[tuple[str, int, str, tuple[float, ...]]]:
        """Yield the leading space, index, text and box of each stretch of one height."""
        for match in _TOKEN.finditer(self._text.rstrip()):
            (space, text), (start, end) = match.groups(), match.span(2)
            first = self._read_box(start)
            last = self._read_box(end - 1) if end - start > 1 else first
            if first[1::2] == last[1::2]:
                box = min(first[0], last[0]), first[1], max(first[2], last[2]), first[3]
                yield space, start, text, box
            else:
                for index, character in enumerate(text, start):
                    yield space if index == start else "", index, character, self._read_box(index)

    def _start_run(self, index: int, left: float, right: float) -> TextRun | None:
        """Return an empty run in the style of the character at `index`, unless that is rotated."""
        if 0.1 < (self._read_rotation(index) - self._quarter_turns) % 4 < 3.9:
            return None
        scale = hypot(self._matrix.c, self._matrix.d)
        size = max(round(abs(pdfium.FPDFText_GetFontSize(self._handle, index)) * scale, 1), 0.1)
        if size < 1 < right - left:
            size = _BITMAP_FONT_SIZE
        (x, y), font = self._doubles[:2], ctypes.create_string_buffer(128)
        pdfium.FPDFText_GetCharOrigin(self._handle, index, x, y)
        pdfium.FPDFText_GetFontInfo(self._handle, index, font, len(font), None)
        baseline = self._rotate_box(x.value, y.value, x.value, y.value)[1] - self._bounds[1]
        if self._text[index].isdigit() and baseline - self._read_ink_bottom(index) > 0.2 * size:
            # A font's own superscript glyph has the size and origin of an ordinary digit.
            baseline, size = baseline - 0.35 * size, 0.7 * size
        is_bold, is_monospace = _BOLD_FONT.search(font.value), _MONOSPACE_FONT.search(font.value)
        return TextRun("", left, right, baseline, size, bool(is_bold), bool(is_monospace))

    def _read_rotation(self, index: int) -> float:
        """Load the matrix of the character at `index`, and return its angle in quarter turns."""
        pdfium.FPDFText_GetMatrix(self._handle, index, self._matrix)
        return atan2(self._matrix.b, self._matrix.a) / (pi / 2)

    def _read_box(self, index: int) -> tuple[float, ...]:
        pdfium.FPDFText_GetLooseCharBox(self._handle, index, self._box)
        left, top, right, bottom = struct.unpack("4f", self._box)
        left, top, right, bottom = self._rotate_box(left, bottom, right, top)
        if self._text[index].isdigit():
            ink_bottom = self._read_ink_bottom(index) + self._bounds[1]
            bottom = ink_bottom if bottom - ink_bottom > 0.35 * (bottom - top) else bottom
        return left, top, right, bottom

    def _read_ink_bottom(self, index: int) -> float:
        left, bottom, right, top = self._doubles
        pdfium.FPDFText_GetCharBox(self._handle, index, left, right, bottom, top)
        return (
            self._rotate_box(left.value, bottom.value, right.value, top.value)[3] - self._bounds[1]
        )

    def _rotate_box(
        self, left: float, bottom: float, right: float, top: float
    ) -> tuple[float, ...]:
        """Return the upright left, top, right and bottom, with the y axis pointing down."""
        for _ in range(self._quarter_turns):
            left, bottom, right, top = bottom, -right, top, -left
        return left, -top, right, -bottom


def _has_same_style(run: TextRun, other: TextRun) -> bool:
    return (
        abs(run.baseline - other.baseline) < 0.1 * run.size
        and abs(run.size - other.size) < 0.05 * run.size
        and (run.is_bold, run.is_monospace) == (other.is_bold, other.is_monospace)
    )
