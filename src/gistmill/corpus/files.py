"""Open plain or compressed files, with size limits and with errors that name the file."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from gistmill.document.document import MAX_DOCUMENT_CHARACTERS
from gistmill.errors import GistmillError, ParseError

STDIN = Path("-")
MAX_CHARACTERS = MAX_DOCUMENT_CHARACTERS
"""The longest document, or row of a file, that is accepted."""
MAX_BYTES = 500_000_000
"""The largest file that is read whole, and the size that any compressed file may expand to."""
MAX_COMPRESSION_RATIO = 200
"""The limit for a file that expands past `MAX_BYTES`. The ratio of ordinary text is about 5."""

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".bz2": bz2.open,
}
_UNDECODED = re.compile("[\udc80-\udcff]")
_SUSPICIOUS_RATIO = 12
_BLOCK_SIZE = 1 << 20


def get_display_name(path: Path) -> str:
    """Return the name of `path` for messages."""
    return "stdin" if path == STDIN else str(path)


def is_compressed(path: Path) -> bool:
    """Return whether `path` has the extension of a compression format."""
    return path.suffix.lower() in _DECOMPRESSORS


def get_extension(path: Path) -> str:
    """Return the lowercase extension of `path`, ignoring a compression extension."""
    return (Path(path.stem) if is_compressed(path) else path).suffix.lower()


def check_expansion(path: Path, size: int) -> None:
    """Raise `GistmillError` if `size`, the expanded size of `path` in bytes, is over the limit."""
    if size > max(MAX_BYTES, MAX_COMPRESSION_RATIO * path.stat().st_size):
        raise GistmillError(
            f"{path} expands to over {MAX_BYTES // 10**6} MB and over {MAX_COMPRESSION_RATIO} "
            "times its size. If that is right, unpack it or split it first."
        )


class _BoundedDecompressor(io.RawIOBase):
    """Checks the full expanded size once the ratio is suspicious, which is faster than parsing."""

    def __init__(self, path: Path, compressed_file: IO[bytes]) -> None:
        self._path, self._compressed_file = path, compressed_file
        self._open = _DECOMPRESSORS[path.suffix.lower()]
        self._file, self._is_size_checked = self._open(compressed_file), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if (
            not self._is_size_checked
            and self._file.tell() > _SUSPICIOUS_RATIO * self._compressed_file.tell()
        ):
            self._is_size_checked = True
            with self._open(self._path) as second_reader:
                while second_reader.read(_BLOCK_SIZE):
                    check_expansion(self._path, second_reader.tell())
        return int(self._file.readinto(buffer))


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` for reading, decompressed. An I/O error becomes a `GistmillError`."""
    try:
        with open(
            sys.stdin.fileno() if path == STDIN else path, "rb", closefd=path != STDIN
        ) as file:
            yield (
                io.BufferedReader(_BoundedDecompressor(path, file), 1 << 16)
                if is_compressed(path)
                else file
            )
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise GistmillError(f"Can't read {get_display_name(path)}: {cause}.") from None


def read_bytes(path: Path) -> bytes:
    """Return the decompressed content of `path`. Raises `GistmillError` past `MAX_BYTES`."""
    with open_bytes(path) as file:
        content = io.BytesIO()
        while block := file.read(_BLOCK_SIZE):
            content.write(block)
            if content.tell() > MAX_BYTES:
                raise GistmillError(f"{path} has over {MAX_BYTES // 10**6} MB. Split it.")
    return content.getvalue()


def open_seekable(path: Path) -> IO[bytes]:
    """Open `path` for random access. Raises `GistmillError` for an oversized ZIP archive."""
    with open_bytes(path):
        file = io.BytesIO(read_bytes(path)) if is_compressed(path) else path.open("rb")
    if zipfile.is_zipfile(file):
        with translate_parse_errors(path, "ZIP"), zipfile.ZipFile(file) as archive:
            check_expansion(path, sum(member.file_size for member in archive.infolist()))
    file.seek(0)
    return file


@contextmanager
def translate_parse_errors(path: Path, format_name: str) -> Iterator[None]:
    """Convert any error from parsing `path` as `format_name` into a `GistmillError`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, GistmillError) and not isinstance(error, ParseError):
            raise
        cause = str(error).partition("\n")[0].rstrip(". ") or type(error).__name__
        raise GistmillError(f"Can't read {path} as {format_name}: {cause}.") from None


def _build_decode_error(location: str, encoding: str | None) -> GistmillError:
    return GistmillError(
        f"{location} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
        "as in --encoding cp1252 or --encoding utf-16."
    )


def check_decoded(text: str, location: str, encoding: str | None) -> str:
    """Return `text`, or raise `GistmillError` at `location` if it is invalid in `encoding`."""
    if "\0" in text or (not text.isascii() and _UNDECODED.search(text)):
        raise _build_decode_error(location, encoding)
    return text


def escape_undecoded(text: str) -> str:
    """Return `text` with each undecodable byte written as a hexadecimal escape."""
    return _UNDECODED.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", text)


@contextmanager
def open_text(path: Path, encoding: str | None, newline: str | None = None) -> Iterator[IO[str]]:
    """Open `path` as text. Undecodable bytes become surrogates, for `check_decoded` to find."""
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding or "utf-8-sig", "surrogateescape", newline)
        except LookupError:
            raise GistmillError(f"There is no text encoding {encoding!r}.") from None
        try:
            yield text
        except UnicodeError:
            raise _build_decode_error(get_display_name(path), encoding) from None


def _read_chunks(
    path: Path, encoding: str | None, is_whole_file: bool, newline: str | None = None
) -> Iterator[str]:
    with open_text(path, encoding, newline) as file:
        read_chunk, line_number = file.read if is_whole_file else file.readline, 0
        while chunk := read_chunk(MAX_CHARACTERS + 1):
            line_number += 1
            if len(chunk) > MAX_CHARACTERS:
                location = get_display_name(path) + f", line {line_number}," * (not is_whole_file)
                raise GistmillError(f"{location} has over {MAX_CHARACTERS:,} characters. Split it.")
            yield chunk.removeprefix("\ufeff")


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return the text of `path` in `encoding`. Raises `GistmillError` if invalid or too long."""
    return check_decoded(
        "".join(_read_chunks(path, encoding, is_whole_file=True)), get_display_name(path), encoding
    )


def read_raw_lines(path: Path, encoding: str | None, newline: str | None = None) -> Iterator[str]:
    """Return the lines of `path` with their line breaks, not yet checked by `check_decoded`."""
    return _read_chunks(path, encoding, is_whole_file=False, newline=newline)


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Yield the lines of `path` in `encoding`. Raises `GistmillError` at an invalid line."""
    name = get_display_name(path)
    for line in read_raw_lines(path, encoding):
        yield check_decoded(line.removesuffix("\n"), name, encoding)
