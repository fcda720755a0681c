"""Find the code blocks of the manual, and expand shell blocks into commands."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_RECORDER = r"""
exec 3>&1 >/dev/null
set -e
PATH=/dev/null
cat() { command -p cat "$@"; }
command_not_found_handle() { printf '%s\0' "$(cat)" "$@" >&3; printf '\1' >&3; }
./run() { command_not_found_handle ./run "$@"; }
.ci/run() { command_not_found_handle .ci/run "$@"; }
"""
"""Bash finds no program on this PATH, and writes the stdin and arguments of each instead."""


class Block(NamedTuple):
    language: str
    code: str
    line_number: int


class Command(NamedTuple):
    stdin: str
    arguments: list[str]


def read_blocks(page):
    """Return the code blocks of `page`. Of a terminal session, only the commands are kept."""
    blocks = []
    for token in MarkdownIt().parse(page.read_text()):
        language, code = token.info, token.content
        if language == "console":
            lines = code.replace("\\\n", "").splitlines()
            language, code = "sh", "\n".join(line[2:] for line in lines if line.startswith("$ "))
        if token.type in ("fence", "code_block"):
            blocks.append(Block(language, code, token.map[0] + 1))
    return blocks


def expand_commands(script):
    """Return the commands of `script`, with quotes, variables, pipes and redirections applied."""
    command = [shutil.which("bash"), "-c", _RECORDER + script]
    output = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True, env={})
    records = (record.split("\0")[:-1] for record in output.split("\1")[:-1])
    return [Command(stdin, arguments) for stdin, *arguments in records]
