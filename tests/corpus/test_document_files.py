import gzip
import html
import json
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docx
import pytest

from gistmill import GistmillError, Input
from gistmill.corpus.documents import read_documents, read_parsed_documents
from gistmill.document.content import Content
from gistmill.text.words import normalize_word, tokenize_words
from support.commands import run_cli
from support.synthetic import FILLER
from support.tables import read_texts

ARTICLE = (Path(__file__).parents[2] / "examples/article.txt").read_text()
TITLE = "A battery in a quarry"
PARAGRAPHS = [" ".join(paragraph.split()) for paragraph in ARTICLE.split("\n\n")]
WORDS = tokenize_words(ARTICLE).words


def read_words(path):
    (document,) = read_parsed_documents(path)
    return tokenize_words(Content(document).text).words


def build_pdf(pages):
    def build_page(number):
        font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica"
        font += "/Encoding/WinAnsiEncoding>>>>>>"
        return f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{font}/Contents {number + 1} 0 R>>"

    numbers = range(3, 3 + 2 * len(pages), 2)
    kids = " ".join(f"{number} 0 R" for number in numbers)
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for number, lines in zip(numbers, pages, strict=True):
        operators = "".join(f"<{line.encode('cp1252').hex()}>Tj T* " for line in lines)
        stream = f"BT/F 10 Tf 14 TL 40 760 Td {operators}ET"
        objects += [build_page(number), f"<</Length {len(stream)}>>stream\n{stream}\nendstream"]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>".encode()


def test_pdf_page_margins_are_removed(tmp_path):
    lines = [
        TITLE,
        *(line for each in PARAGRAPHS for line in textwrap.wrap(each, 70, break_on_hyphens=False)),
    ]
    pages = [
        ["Energy Weekly", *lines[start : start + 6], f"Page {start}"]
        for start in range(0, len(lines), 6)
    ]
    (tmp_path / "a.pdf").write_bytes(build_pdf(pages))
    assert read_words(tmp_path / "a.pdf") == WORDS


def test_pdf_without_text_is_refused(tmp_path):
    (tmp_path / "a.pdf").write_bytes(build_pdf([[]]))
    with pytest.raises(GistmillError, match="OCR"):
        read_words(tmp_path / "a.pdf")


def test_pdfs_can_be_read_from_several_threads(tmp_path):
    (tmp_path / "a.pdf").write_bytes(build_pdf([textwrap.wrap(each, 70) for each in PARAGRAPHS]))
    with ThreadPoolExecutor(8) as executor:
        results = list(executor.map(read_words, [tmp_path / "a.pdf"] * 200))
    assert results == [read_words(tmp_path / "a.pdf")] * 200


def test_docx_yields_its_paragraphs(tmp_path):
    document = docx.Document()
    document.add_heading(TITLE)
    for paragraph in PARAGRAPHS:
        document.add_paragraph(paragraph[:9]).add_run(paragraph[9:]).bold = True
    document.save(tmp_path / "a.docx")
    assert read_words(tmp_path / "a.docx") == WORDS


def test_html_navigation_is_removed(tmp_path):
    menu = "".join(f'<li><a href="/{word}">{word}</a></li>' for word in FILLER)
    body = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in PARAGRAPHS)
    (tmp_path / "a.html").write_text(
        f"<html><head><script>var x</script></head><body><nav><ul>{menu}</ul></nav><article><h1>"
        f"{TITLE}</h1>{body}</article><footer>Cookies and terms</footer></body></html>"
    )
    assert read_words(tmp_path / "a.html") == WORDS


@pytest.fixture
def markdown_path(tmp_path):
    body = ARTICLE.replace("quarry", "**[quarry](https://example.org)**")
    (tmp_path / "a.md").write_text(
        f"---\ntitle: x\n---\n# {TITLE}\n\n![a](b)\n\n{body}\n```\nx\n```"
    )
    return tmp_path / "a.md"


def test_markdown_markup_is_removed(markdown_path):
    assert read_words(markdown_path) == WORDS


def test_spans_index_the_extracted_text(markdown_path):
    row = json.loads(run_cli("summarize", markdown_path, "--jsonl", "--explain").stdout)
    copied = [word for word in row["words"] if word["source"]]
    assert len(copied) > 10
    assert all(
        normalize_word(row["document"][slice(*w["source"])]) == normalize_word(w["text"])
        for w in copied
    )


@pytest.mark.parametrize("name", ["a.pdf", "a.docx"])
def test_damaged_document_is_refused(tmp_path, name):
    (tmp_path / name).write_text("not really")
    with pytest.raises(GistmillError, match=f"Can't read .*{name} as"):
        read_words(tmp_path / name)


def test_mailbox_continues_after_an_unreadable_message(tmp_path):
    messages = b"Content-Type: application/pkcs7-mime\n\nMIAG\n", b"Subject: Ferry\n\nIt runs.\n"
    path = tmp_path / "inbox.mbox.gz"
    path.write_bytes(gzip.compress(b"".join(b"From ann\n" + message for message in messages)))
    failed, record = read_documents(path)
    assert f"{path}#1" in str(failed.error)
    assert (record.position, record.document) == (f"{path}#2", "Ferry\n\nIt runs.")


def test_directory_reports_its_unsupported_files(tmp_path, caplog):
    for name in ("a.txt", "b.png", "c.log", ".hidden"):
        (tmp_path / name).write_text("Text.")
    assert list(read_texts(tmp_path)) == ["Text."]
    assert caplog.messages[0].endswith(
        "2 files of no supported format, which gistmill skips: b.png, c.log"
    )


@pytest.mark.parametrize(("name", "expected"), [("a.txt", "Bold"), ("a.srt", "**Bold**")])
def test_format_applies_only_where_the_extension_gives_none(tmp_path, name, expected):
    cue = "1\n00:00:01,000 --> 00:00:02,000\n" * name.endswith(".srt")
    (tmp_path / name).write_text(f"{cue}**Bold**\n")
    assert list(read_texts(Input(tmp_path / name, format="Markdown"))) == [expected]
