"""Read a file that holds one document, or a mailbox. Parsers are imported on demand."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gistmill.corpus import files
from gistmill.document.document import Document
from gistmill.document.parsing import parse_text, refine_blocks
from gistmill.errors import GistmillError

FORMATS_BY_EXTENSION = {
    **dict.fromkeys((".md", ".markdown", ".qmd", ".mdx", ".rmd"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".srt", ".vtt"), "subtitles"),
    ".eml": "email",
    ".mbox": "mailbox",
    ".pdf": "PDF",
    ".docx": "Word",
}


def _parse_file(path: Path, format_name: str | None, encoding: str | None) -> Document:
    has_html_extension = FORMATS_BY_EXTENSION.get(files.get_extension(path)) == "html"
    content: str | bytes
    if format_name in ("PDF", "Word"):
        with files.open_seekable(path) as file, files.translate_parse_errors(path, format_name):
            if format_name == "PDF":
                from gistmill.document.formats.pdf import parse_pdf

                return refine_blocks(parse_pdf(file))
            from gistmill.document.formats.docx import parse_docx

            return refine_blocks(parse_docx(file))
    if encoding is None and (has_html_extension or format_name == "email"):
        content = files.read_bytes(path)  # these formats declare their own encoding
    else:
        content = files.read_text(path, encoding)
    with files.translate_parse_errors(path, format_name or "a document"):
        if has_html_extension:
            from gistmill.document.formats.html import parse_html

            return refine_blocks(parse_html(content))
        if isinstance(content, bytes):
            from gistmill.document.formats.email import parse_email

            return parse_email(content)
        return parse_text(content, format_name, files.get_display_name(path))


def read_document_file(
    path: Path, format_name: str | None, encoding: str | None
) -> Iterator[tuple[str, Document | GistmillError]]:
    """Yield the name and the document of `path`, or of each message of a mailbox or its error.

    `format_name` applies if the extension gives no format. Raises `GistmillError` if the file
    can't be read.
    """
    name = files.get_display_name(path)
    format_name = FORMATS_BY_EXTENSION.get(files.get_extension(path), format_name)
    if format_name != "mailbox":
        document = _parse_file(path, format_name, encoding)
        yield name, document if path == files.STDIN else replace(document, name=name)
        return
    from gistmill.document.formats.email import parse_email, split_mailbox

    with files.open_bytes(path) as file, files.translate_parse_errors(path, "a mailbox"):
        for number, message in enumerate(split_mailbox(file), 1):
            message_name = f"{name}#{number}"
            try:
                yield message_name, replace(parse_email(message), name=message_name)
            except GistmillError as error:
                yield message_name, GistmillError(f"Can't read {message_name}: {error}.")
