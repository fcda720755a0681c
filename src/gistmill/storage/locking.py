"""The lock that keeps two runs from writing to one directory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from gistmill.errors import GistmillError


@contextmanager
def hold_lock(lock_path: Path) -> Iterator[None]:
    """Create the parent of `lock_path`, and lock it. Raises `GistmillError` if another run has."""
    lock, directory = filelock.FileLock(lock_path, timeout=0), lock_path.parent
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise GistmillError(f"Another run is using {directory} right now.") from None
    except OSError as error:
        raise GistmillError(f"Can't use {directory} as a directory: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()
