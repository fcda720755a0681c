import gc
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pypdfium2.internal
import pytest

from gistmill.document.formats import pdf_text
from gistmill.errors import GistmillError
from support.pdf_builder import BRIDGE, Text, build_pdf, parse_pages, stack_lines, wrap_text

BODY = stack_lines(wrap_text(BRIDGE))


def count_open_objects():
    return sum(map(len, pypdfium2.internal.bases.ObjectTracker.values()))


def test_encrypted_file_raises_error_naming_cause():
    with pytest.raises(GistmillError, match="encrypted"):
        parse_pages(BODY, is_encrypted=True)


@pytest.mark.parametrize("data", [b"", b"not really", build_pdf([BODY])[:200]])
def test_damaged_file_raises_error_naming_cause(data):
    with pytest.raises(GistmillError, match="damaged"):
        pdf_text.extract_pages(BytesIO(data))


def test_oversized_text_is_refused(monkeypatch):
    monkeypatch.setattr(pdf_text, "MAX_DOCUMENT_CHARACTERS", 300)
    with pytest.raises(GistmillError, match="over 300 characters"):
        parse_pages(BODY, BODY)


def test_ligatures_are_expanded():
    assert parse_pages([Text("The ﬁrst ﬂood came.")]) == [("paragraph", "The first flood came.")]


@pytest.mark.parametrize("angle", [45, 90, 270])
def test_rotated_margin_text_is_removed(angle):
    stamp = Text("Preprint of 5 March", 30, 160, 14, angle=angle)
    assert parse_pages([stamp, *BODY]) == [("paragraph", BRIDGE)]


def test_rotated_page_is_read_upright():
    assert parse_pages(BODY, is_rotated=True) == [("paragraph", BRIDGE)]


def test_bitmap_font_with_pixel_size_forms_paragraph():
    page = [line._replace(font="Bitmap", size=0.12) for line in BODY]
    assert parse_pages(page) == [("paragraph", BRIDGE)]


def test_text_outside_page_is_removed():
    assert parse_pages([*BODY, Text("Cropped text.", 700, 112)]) == [("paragraph", BRIDGE)]


def test_concurrent_reads_return_their_own_text():
    texts = [f"{BRIDGE} This is report {number}." for number in range(64)]
    with ThreadPoolExecutor(8) as executor:
        results = executor.map(lambda text: parse_pages(*[stack_lines(wrap_text(text))] * 3), texts)
        assert list(results) == [[("paragraph", text)] * 3 for text in texts]


def test_pdfium_objects_are_closed_under_lock_after_error(monkeypatch):
    gc.collect()
    open_count, lock_states = count_open_objects(), []
    close = pypdfium2.internal.bases._close_template

    def record_close(*args):
        lock_states.append(pdf_text._PDFIUM_LOCK.locked())
        close(*args)

    monkeypatch.setattr(pypdfium2.internal.bases, "_close_template", record_close)
    monkeypatch.setattr(pdf_text, "MAX_DOCUMENT_CHARACTERS", 300)
    with pytest.raises(GistmillError):
        parse_pages(BODY, BODY)
    assert count_open_objects() == open_count
    assert lock_states == [True] * 5  # Two pages, their text pages, the document
