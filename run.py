"""Run gistmill from a clone, and install the extras that a command needs into `.venv`.

    ./run summarize FILE    ./run test [PYTEST_OPTIONS]    py run.py summarize FILE

Any Python from 3.8 can start this script. It runs the command under the version that
`.python-version` names, with the library versions of `uv.lock`.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
UV_VENV = ROOT / ".uv"
STAMP = VENV / "gistmill-extras"
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
IS_PROJECT_VERSION = ".".join(map(str, sys.version_info[:2])) == PYTHON_VERSION
DEFAULT_EXTRAS = {"documents"}
TEST_EXTRAS = {"check", "dev", "documents", "openai", "pretrained", "ray", "serve"}


def run_installer(*command: str | Path) -> bool:
    """Run `command` with no access to the stdin or stdout of gistmill. Return True on success."""
    environment = os.environ.copy()
    environment["UV_PROJECT_ENVIRONMENT"] = str(VENV)
    arguments = list(map(str, command))
    return not subprocess.call(
        arguments, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=sys.stderr
    )


def find_uv() -> str:
    """Return the path of uv. If PATH has none, install it into `.uv` first."""
    search_path = os.pathsep.join([str(UV_VENV / SCRIPTS), os.environ.get("PATH", "")])
    if not shutil.which("uv", path=search_path) and run_installer(
        sys.executable, "-m", "venv", UV_VENV
    ):
        run_installer(UV_VENV / SCRIPTS / "python", "-m", "pip", "install", "--quiet", "uv")
    return shutil.which("uv", path=search_path) or sys.exit(
        "gistmill: pip could not install uv. Install it as "
        "https://docs.astral.sh/uv/getting-started/installation/ describes, and retry."
    )


def ensure_python(uv: str) -> None:
    """Create `.venv` under PYTHON_VERSION, replacing one that another version created."""
    if (VENV / "pyvenv.cfg").exists():
        command = [uv, "python", "find", "--no-project", "--show-version", str(VENV)]
        version = subprocess.run(command, capture_output=True, text=True).stdout
        if version.startswith(f"{PYTHON_VERSION}."):
            return
        shutil.rmtree(VENV)
    is_usable = IS_PROJECT_VERSION and sys.prefix == sys.base_prefix
    interpreter = sys.executable if is_usable else PYTHON_VERSION
    if not run_installer(uv, "venv", "--quiet", "--python", interpreter, VENV):
        sys.exit(
            f"gistmill: Python {PYTHON_VERSION} is required, and uv could neither find nor "
            "download it. Install it from https://www.python.org/downloads/ or with your package "
            f"manager, so that python{PYTHON_VERSION} is on PATH, and retry."
        )


def install_extras(*extras: str) -> None:
    """Install `extras`. After a change to the lock file, update the installed extras too."""
    inputs = [ROOT / name for name in (".python-version", "pyproject.toml", "uv.lock")]
    checksum = str(zlib.crc32(b"".join([os.fsencode(ROOT), *map(Path.read_bytes, inputs)])))
    stamp = STAMP.read_text().split() if STAMP.exists() else []
    required = sorted({*stamp[1:], *extras})
    has_interpreter = shutil.which("python", path=VENV / SCRIPTS)
    if stamp == [checksum, *required] and has_interpreter:
        return
    print(f"Installing into {VENV}: {', '.join(required)}", file=sys.stderr)
    uv = find_uv()
    ensure_python(uv)
    options = ["--quiet", "--locked", "--inexact", *(f"--extra={name}" for name in required)]
    if not run_installer(uv, "sync", *options):
        sys.exit("gistmill: `uv sync` failed with the error above.")
    STAMP.write_text(" ".join([checksum, *required]))


def exec_in_venv(*arguments: str) -> None:
    """Replace this process with the interpreter of `.venv`."""
    command = [str(VENV / SCRIPTS / "python"), *arguments]
    if os.name == "nt":  # execv on Windows returns to the console before the command ends
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def main() -> None:
    is_test = sys.argv[1:2] == ["test"]
    is_in_venv = Path(sys.prefix).resolve() == VENV.resolve()
    if is_in_venv and not IS_PROJECT_VERSION:
        STAMP.unlink(missing_ok=True)
    install_extras(*(TEST_EXTRAS if is_test else DEFAULT_EXTRAS))
    if is_test:
        os.chdir(ROOT)
        exec_in_venv("-m", "pytest", *sys.argv[2:])
    if not (is_in_venv and IS_PROJECT_VERSION):
        exec_in_venv(__file__, *sys.argv[1:])

    import site

    site.main()  # a first installation adds the path file of the editable package
    from gistmill import extras
    from gistmill.cli import app

    extras.installer = install_extras
    app.main()


if __name__ == "__main__":
    main()
