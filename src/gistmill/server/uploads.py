"""Parse uploaded files with the readers of `gistmill summarize`."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import UploadFile

from gistmill.corpus.documents import get_parsed_document, get_record_label, read_documents
from gistmill.corpus.files import is_compressed
from gistmill.corpus.reader import Input, raise_on_invalid_record
from gistmill.document.document import Document
from gistmill.errors import GistmillError
from gistmill.server.schema import MAX_TEXTS

MAX_UPLOAD_CHARACTERS = 10_000_000
"""The limit on the text that is extracted from the files of one request."""
_MAX_NAME_LENGTH = 255
_EXTENSION = re.compile(r"\.[a-z0-9]{1,16}\Z", re.ASCII | re.IGNORECASE)


def _list_unique_names(files: Sequence[UploadFile]) -> list[str]:
    """Return the name of each of `files`, numbered if it repeats, since sources cite by name."""
    names: list[str] = []
    for file in files:
        base_name = name = " ".join((file.filename or "").split())[:_MAX_NAME_LENGTH] or "file"
        number = 1
        while name in names:
            name = f"{base_name} ({(number := number + 1)})"
        names.append(name)
    return names


def _parse_file(file: UploadFile, name: str, format_name: str | None) -> Iterator[Document]:
    """Yield the documents of `file`: one, or one per row of a table or message of a mailbox."""
    extension = _EXTENSION.search(file.filename or "")
    with TemporaryDirectory() as directory:
        path = Path(directory, "upload" + (extension[0] if extension else ""))
        if is_compressed(path):
            raise GistmillError(f"{name} is compressed. Decompress it before uploading it.")
        with path.open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        try:
            for record in raise_on_invalid_record(read_documents(Input(path, format=format_name))):
                document = get_parsed_document(record)
                label = document.name or f"{path}#{get_record_label(record)}"
                yield replace(document, name=label.replace(str(path), name))
        except GistmillError as error:
            raise GistmillError(str(error).replace(str(path), name)) from None


def parse_uploads(files: Sequence[UploadFile], format_name: str | None) -> list[Document]:
    """Return the named documents of `files`. `format_name` applies if an extension gives none.

    Raises `GistmillError` if a file can't be read, and as soon as the documents exceed `MAX_TEXTS`
    or `MAX_UPLOAD_CHARACTERS`.
    """
    documents, character_count = list[Document](), 0
    for file, name in zip(files, _list_unique_names(files), strict=True):
        for document in _parse_file(file, name, format_name):
            documents.append(document)
            character_count += len(document.text)
            if len(documents) > MAX_TEXTS:
                raise GistmillError(f"The files have over {MAX_TEXTS:,} documents.")
            if character_count > MAX_UPLOAD_CHARACTERS:
                raise GistmillError(f"The files have over {MAX_UPLOAD_CHARACTERS:,} characters.")
    if not documents:
        raise GistmillError("The files have no documents.")
    return documents
