"""The `gistmill` command. Each subcommand is imported on demand."""

import atexit
import gc
import io
import logging
import os
import sys
from importlib import import_module

import click

from gistmill.errors import GistmillError

_MODULES = {
    "summarize": "summarize",
    "train": "train",
    "distill": "distill",
    "reinforce": "train",
    "adapt": "train",
    "check": "check",
    "score": "score",
    "evaluate": "evaluate",
    "concepts": "knowledge",
    "topics": "knowledge",
    "serve": "serve",
    "review": "serve",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(
            import_module(f"gistmill.cli.{_MODULES[cmd_name]}"), cmd_name
        )
        return command


@click.group(cls=_Commands, context_settings={"show_default": True, "max_content_width": 100})
@click.version_option(package_name="gistmill", message="gistmill %(version)s")
def app() -> None:
    """Train a small abstractive summarizer in minutes, and run it fast."""


class _LogFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        template = {logging.WARNING: "note: {}.", logging.ERROR: "gistmill: {}"}
        return template.get(record.levelno, "{}").format(record.getMessage())


class _StderrHandler(logging.Handler):
    """Looks `sys.stderr` up for each record, since a progress bar replaces it while it runs."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def _configure_output() -> None:
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)
    handler, logger = _StderrHandler(), logging.getLogger("gistmill")
    handler.setFormatter(_LogFormatter())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False


def main() -> None:
    """Run the command that `sys.argv` names. Bad input exits with a message and status 1."""
    _configure_output()
    # NumPy's products here are small, and starting its threads would only delay the first result.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # spares PyTorch most page faults
    # A thread that returns from ONNX Runtime would wait up to 5 ms for the GIL.
    sys.setswitchinterval(0.0003)
    atexit.register(gc.freeze)  # skips the final garbage collection
    try:
        app(prog_name="gistmill")
    except (GistmillError, OSError) as error:
        sys.exit(f"gistmill: {error}")
