"""An append-only JSON Lines file of keyed records, which survives a kill."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import BinaryIO

import msgspec

from gistmill.errors import GistmillError
from gistmill.storage.locking import hold_lock


class KeyedRecord(msgspec.Struct, frozen=True):
    key: str


class RecordCache[T: KeyedRecord]:
    """The records of `schema` in the open `file`. Threads may share one."""

    def __init__(self, file: BinaryIO, schema: type[T]) -> None:
        self._file, self._lock = file, Lock()
        self.records: dict[str, T] = {}
        """By key, in order of first arrival. A later record replaces an earlier one."""
        decoder, line = msgspec.json.Decoder(schema), b"\n"
        file.seek(0)
        for line in file:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # from an interrupted write
                record = decoder.decode(line)
                self.records[record.key] = record
        self._has_partial_line = not line.endswith(b"\n")

    def append_records(self, records: Sequence[T]) -> None:
        """Write `records` through to the disk. Raises `GistmillError` on failure."""
        lines = msgspec.json.Encoder().encode_lines(records)
        with self._lock:
            try:
                self._file.write(b"\n" * self._has_partial_line + lines)
                self._file.flush()
                os.fsync(self._file.fileno())
            except OSError as error:
                self._has_partial_line = True
                raise GistmillError(f"Can't write {self._file.name}: {error.strerror}.") from None
            self._has_partial_line = False
            self.records |= {record.key: record for record in records}


@contextmanager
def open_record_cache[T: KeyedRecord](path: Path, schema: type[T]) -> Iterator[RecordCache[T]]:
    """Lock and read the cache at `path`, which is created if it is missing."""
    with hold_lock(path.with_name(f".{path.name}.lock")), path.open("a+b") as file:
        yield RecordCache(file, schema)
