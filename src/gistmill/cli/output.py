"""Open a command's output stream."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from gistmill.corpus.files import STDIN
from gistmill.errors import GistmillError
from gistmill.storage.atomic import open_atomic


def open_output(output: Path | None, inputs: list[Path]) -> AbstractContextManager[BinaryIO]:
    """Open stdout, or `output` atomically. Raises `GistmillError` if it is among `inputs`."""
    if output is None or output == STDIN:
        return nullcontext(sys.stdout.buffer)
    if output.exists() and not output.is_file():
        raise GistmillError(f"{output} is not a regular file, so it can't be the output.")
    for path in inputs if output.exists() else []:
        if path.exists() and (output.samefile(path) or path.resolve() in output.resolve().parents):
            raise GistmillError(f"{output} is an input, so it can't be the output too.")
    return open_atomic(output)
