import subprocess
import sys
from io import BytesIO

import pytest

from gistmill.document.formats.pdf import parse_pdf
from gistmill.errors import GistmillError
from support.pdf_builder import BRIDGE, FERRY, Text, build_pdf, parse_pages, stack_lines, wrap_text


def test_blocks_have_page_numbers():
    pages = [stack_lines(wrap_text(BRIDGE)), [], stack_lines(wrap_text(FERRY))]
    assert [block.page for block in parse_pdf(BytesIO(build_pdf(pages))).blocks] == [1, 3]


@pytest.mark.parametrize("pages", [[[]], [[Text("1", y=760)], [Text("2", y=760)]]])
def test_scan_raises_error_naming_ocr(pages):
    with pytest.raises(GistmillError, match="OCR"):
        parse_pages(*pages)


def test_partial_scan_logs_warning(caplog):
    parse_pages(stack_lines(wrap_text(BRIDGE)), [], [])
    assert "2 of 3 PDF pages have no text" in caplog.text


def test_missing_extra_raises_error_naming_it():
    script = (
        "import sys; sys.modules['pypdfium2'] = None\n"
        "from gistmill.document.formats.pdf import parse_pdf; parse_pdf(sys.stdin.buffer)"
    )
    result = subprocess.run([sys.executable, "-c", script], input=b"", capture_output=True)
    assert b'needs the "documents" extra' in result.stderr


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("founda-", "tions", "foundations"),
        ("long-", "term", "long-term"),
        ("10-", "20", "10-20"),
        ("10–", "20", "10–20"),
        ("anti-", "American", "anti-American"),
        ("short-", "and long-term", "short- and long-term"),
    ],
)
def test_line_end_hyphen_is_kept_only_if_real(left, right, expected):
    start, end = "The council said on Monday that it would discuss the", "plans in the spring."
    page = stack_lines([f"{start} {left}", f"{right} {end}"])
    assert parse_pages(page) == [("paragraph", f"{start} {expected} {end}")]


def test_bracketed_citations_are_removed():
    page = [Text("Cracks grow in cold weather [3, 7]. Sensors can detect them [12].")]
    assert parse_pages(page)[0][1] == "Cracks grow in cold weather. Sensors can detect them."


def test_long_document_is_read_to_its_end():
    pages = [stack_lines(wrap_text(f"{BRIDGE} This is day {day}.")) for day in range(200)]
    assert parse_pages(*pages) == [("paragraph", f"{BRIDGE} This is day {d}.") for d in range(200)]
