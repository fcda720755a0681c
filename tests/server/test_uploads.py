from contextlib import ExitStack

import pytest
from urllib3 import encode_multipart_formdata

import gistmill
from gistmill.server import uploads
from gistmill.server.api import create_summarization_app
from gistmill.server.request_limits import DEFAULT_LIMITS, UPLOAD_LIMITS
from support.pdf_builder import BRIDGE, FERRY, build_pdf, stack_lines, wrap_text
from support.servers import run_app, send_headers, wait_until

PDF = build_pdf([stack_lines(wrap_text(text)) for text in (BRIDGE, FERRY)])
NOTE = "note.txt", "Rain closed the port."


@pytest.fixture(scope="module")
def server():
    app = create_summarization_app({"fast": gistmill.load("article-fast")}, "s3cret")
    with run_app(app) as server:
        yield server


def upload_files(server, files, path="/summarize/files", token="s3cret", **options):
    fields = [*(("files", file) for file in files), *options.items()]
    body, content_type = encode_multipart_formdata(fields)
    headers = {"Content-Type": content_type, "Authorization": f"Bearer {token}"}
    return server.call(path, body, **headers)


def test_sources_name_the_file_and_the_page(server):
    status, rows = upload_files(server, [("é.PDF", PDF), NOTE], focus="ferry", sentences="1")
    assert (status, [row["id"] for row in rows]) == (200, ["é.PDF", "note.txt"])
    [source] = rows[0]["sentences"][0]["sources"]
    assert (source["document"], source["page"]) == ("é.PDF", 2)
    assert rows[1]["ending"] == "no_match"


def test_combined_files_of_one_name_are_told_apart(server):
    files = [NOTE, ("note.txt", "The mayor flew to Lima.")]
    _, row = upload_files(server, files, combine="true", sentences="2")
    names = [sentence["sources"][0]["document"] for sentence in row["sentences"]]
    assert names == ["note.txt", "note.txt (2)"]


def test_table_has_a_document_per_row(server):
    _, rows = upload_files(server, [("a.csv", "id,text\nx,Rain fell.\ny,Snow fell.\n")])
    actual = [(row["id"], row["summary"]) for row in rows]
    assert actual == [("a.csv#x", "Rain fell."), ("a.csv#y", "Snow fell.")]


@pytest.mark.parametrize("name", ["reports/a.txt", "a." + "x" * 200, "-"], ids=range(3))
def test_file_name_is_only_a_label(server, name):
    status, [row] = upload_files(server, [(name, NOTE[1])])
    assert (status, row["id"], row["summary"]) == (200, name, NOTE[1])


def test_file_may_exceed_the_limit_of_a_json_body(server):
    padded = PDF.replace(b"trailer", b" " * DEFAULT_LIMITS.max_bytes + b"trailer")
    assert upload_files(server, [("a.pdf", padded)])[0] == 200


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ([("a.pdf", "not a PDF")], {}, "Can't read a.pdf as PDF"),
        ([("a.png", b"\x89PNG\0")], {}, "a.png is not UTF-8"),
        ([("a.doc", "text")], {}, "a.doc: save it as .docx"),
        ([("a.txt.gz", "text")], {}, "a.txt.gz is compressed"),
        ([("a.csv", "text\n")], {}, "no documents"),
        ([("a.csv", "text\n" + "a\n" * 1001)], {}, "over 1,000 documents"),
        ([NOTE] * 101, {}, "files: List should have at most 100"),
        ([], {"sentences": "1"}, "files: Field required"),
        ([NOTE], {"sentences": "0"}, "sentences: "),
        ([NOTE], {"sentence": "1"}, "sentence: Extra inputs"),
    ],
    ids=range(10),
)
def test_invalid_upload_is_described(server, files, options, message):
    status, response = upload_files(server, files, **options)
    assert status == 422
    assert message in response["detail"]


def test_extracted_text_is_limited(server, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_UPLOAD_CHARACTERS", 30)
    assert upload_files(server, [NOTE])[0] == 200
    assert upload_files(server, [NOTE] * 2)[1] == {"detail": "The files have over 30 characters."}


def test_oversized_upload_is_rejected_before_its_body(server):
    with server.connect() as connection:
        send_headers(connection, UPLOAD_LIMITS.max_bytes + 1, "/summarize/files")
        assert connection.getresponse().status == 413


def test_upload_limit_does_not_block_texts(server):
    with ExitStack() as stack:
        for _ in range(UPLOAD_LIMITS.max_concurrent_count):
            connection = stack.enter_context(server.connect())
            send_headers(connection, 10, "/summarize/files")
            assert server.call("/health")[0] == 200
        wait_until(lambda: upload_files(server, [NOTE])[0] == 503)
        assert server.call("/summarize", {"text": "a"}, Authorization="Bearer s3cret")[0] == 200
    wait_until(lambda: upload_files(server, [NOTE])[0] == 200)


@pytest.mark.parametrize("path", ["/summarize/files", "/explanation/files"])
def test_upload_requires_the_token(server, path):
    assert upload_files(server, [NOTE], path, token="wrong")[0] == 401
