"""Write files atomically, through a temporary file and a rename."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from gistmill.errors import GistmillError

PARTIAL_SUFFIX = ".partial"


def _copy_permissions(descriptor: int, status: os.stat_result) -> None:
    """Give the open file `descriptor` the owner, group and mode in `status`, where permitted."""
    mode = stat.S_IMODE(status.st_mode)
    if hasattr(os, "fchown"):
        for owner_and_group in (-1, status.st_gid), (status.st_uid, -1):
            with suppress(OSError):
                os.fchown(descriptor, *owner_and_group)
        if os.fstat(descriptor).st_gid != status.st_gid:
            mode &= ~stat.S_IRWXG | mode << 3  # another group gets no more than all users had
    with suppress(PermissionError):  # a file system without modes
        os.fchmod(descriptor, mode)


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path`, with its mode, if the block raises no error.

    Raises `GistmillError` if the file cannot be written.
    """
    target = path.resolve()
    temporary_path = target.with_name(f".{target.name[:40]}.{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    try:
        status = target.stat() if target.exists() else None
        mode = status.st_mode & stat.S_IRWXU if status else 0o666
        with open(
            temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            if status:
                _copy_permissions(file.fileno(), status)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except BrokenPipeError:  # from another stream, such as stdout
        raise
    except OSError as error:
        raise GistmillError(f"Can't write {path}: {error.strerror}.") from None
    finally:
        if temporary_path.exists():
            temporary_path.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Write `data` to `path` atomically. Raises `GistmillError` on failure."""
    with open_atomic(path) as file:
        file.write(data)


def write_json(path: Path, value: object) -> None:
    """Write `value` to `path` atomically, as indented JSON. Raises `GistmillError` on failure."""
    write_bytes(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")
