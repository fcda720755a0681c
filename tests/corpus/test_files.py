import json
import lzma
import zipfile

import pytest

from gistmill import GistmillError
from gistmill.corpus import files
from support.tables import read_text_pairs, read_texts, write_file


def test_files_past_the_limits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10**6)
    monkeypatch.setattr(files, "MAX_CHARACTERS", 10**5)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", b" " * 10**7)
    for path, message in [
        (tmp_path / "a.xlsx", "expands to over 1 MB"),
        (write_file(tmp_path, "a.jsonl.xz", lzma.compress(b"\n" * 10**7)), "expands to over 1 MB"),
        (
            write_file(tmp_path, "a.csv", 'text,title\n"' + "word\n" * 10**5 + '",b'),
            "line 2.*100,000",
        ),
        (write_file(tmp_path, "a.json", json.dumps([{"text": "x" * 10**6}])), "over 100,000"),
    ]:
        with pytest.raises(GistmillError, match=message):
            read_text_pairs(path)


def test_document_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_CHARACTERS", 10)
    (tmp_path / "a.txt").write_text("x" * 11)
    with pytest.raises(GistmillError, match="over 10 characters"):
        list(read_texts(tmp_path / "a.txt"))
