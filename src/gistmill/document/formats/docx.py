"""Parse Word documents."""

import posixpath
import zipfile
from typing import IO, TYPE_CHECKING

from gistmill.document.document import Document
from gistmill.document.formats.docx_blocks import extract_blocks
from gistmill.document.formats.docx_styles import StyleTable, get_name
from gistmill.errors import ParseError

if TYPE_CHECKING:
    from lxml.etree import _Element

MAX_PART_BYTES = 200_000_000
"""The limit on one uncompressed XML part. Images are not read."""


def parse_docx(file: IO[bytes]) -> Document:
    """Return the body and the notes of the seekable Word `file`, with tracked changes accepted.

    Headers, footers and comments are left out. Raises `ParseError` if the archive has no Word
    document or a part exceeds `MAX_PART_BYTES`, and the library's error if it is damaged.
    """
    with zipfile.ZipFile(file) as archive:
        main_path = _read_relationships(archive, "").get("officeDocument", "")
        body = _read_part(archive, main_path)
        if body is None or get_name(body) != "document":
            raise ParseError("the archive has no Word document")
        paths = _read_relationships(archive, main_path)
        styles = StyleTable(_read_part(archive, paths.get("styles", "")))
        notes = [_read_part(archive, paths.get(name, "")) for name in ("footnotes", "endnotes")]
    parts = [part for part in (body, *notes) if part is not None]
    return Document.from_extracted(
        block for part in parts for block in extract_blocks(part, styles)
    )


def _read_part(archive: zipfile.ZipFile, path: str) -> _Element | None:
    """Return the root of the XML part at `path`, or None if `archive` has no such part."""
    from lxml import etree

    if path not in archive.namelist():
        return None
    if (size := archive.getinfo(path).file_size) > MAX_PART_BYTES:
        raise ParseError(f"its part {path} has {size:,} bytes; the limit is {MAX_PART_BYTES:,}")
    parser = etree.XMLParser(
        huge_tree=True, resolve_entities=False, remove_comments=True, remove_pis=True
    )
    with archive.open(path) as part:
        return etree.parse(part, parser).getroot()


def _read_relationships(archive: zipfile.ZipFile, path: str) -> dict[str, str]:
    """Return the paths of the parts that the part at `path` refers to, by relationship type."""
    directory, name = posixpath.split(path)
    root = _read_part(archive, posixpath.join(directory, "_rels", f"{name}.rels"))
    paths = {}
    for relationship in () if root is None else root:
        target = posixpath.join("/", directory, relationship.get("Target", ""))
        paths[posixpath.basename(relationship.get("Type", ""))] = posixpath.normpath(target)[1:]
    return paths
