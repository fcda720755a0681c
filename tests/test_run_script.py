"""`run` and `run.py`, on a copy of the repository's root files, with a mock of uv."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    os.name == "nt", reason="`run` and the mock of uv need a POSIX shell"
)

ROOT = Path(__file__).parent.parent
ROOT_FILES = ["run", "run.py", ".python-version", "pyproject.toml", "uv.lock"]
MOCK_UV = r"""#!/bin/sh
echo "$*" >> uv.log
case $1 in
  python) sed -n 's/^version = //p' .venv/pyvenv.cfg ;;
  venv) [ -z "$MOCK_NO_PYTHON" ] && "$MOCK_PYTHON" -m venv --without-pip .venv ;;
  sync)
    [ -z "$MOCK_SYNC_ERROR" ] || exit 1
    for site in .venv/lib/python*/site-packages; do
      echo "$MOCK_PACKAGES" > "$site/packages.pth"
      case $* in *--extra=train*) ln -s "$MOCK_TRAIN_PACKAGES"/* "$site" ;; esac
    done ;;
esac
"""
TRAIN_PACKAGES = ("torch", "onnx", "tomotopy")
SUMMARIZE = "summarize", "--model", ROOT / "tests/fixtures/format1/lstm"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Variables under which uv "installs" links to this interpreter's packages."""
    directory = tmp_path_factory.mktemp("mock")
    tools, base, train = (directory / name for name in ("bin", "base", "train"))
    for path in (tools, base, train):
        path.mkdir()
    for package in Path(pytest.__file__).parents[1].iterdir():
        if package.suffix != ".pth":
            ((train if package.name in TRAIN_PACKAGES else base) / package.name).symlink_to(package)
    (tools / "uv").write_text(MOCK_UV)
    (tools / "uv").chmod(0o755)
    for name in ("bash", "dirname", "ln", "sed"):
        (tools / name).symlink_to(shutil.which(name))
    return {
        "PATH": str(tools),
        "PYTHON": sys.executable,
        "MOCK_PYTHON": sys.executable,
        "MOCK_PACKAGES": f"{ROOT / 'src'}\n{base}",
        "MOCK_TRAIN_PACKAGES": str(train),
    }


@pytest.fixture
def run_script(tmp_path, environment):
    for name in ROOT_FILES:
        shutil.copy(ROOT / name, tmp_path)

    def run_command(*arguments, **variables):
        return subprocess.run(
            [tmp_path / "run", *arguments],
            input="Today the weather was mild, as mayor Bdfg flew to Lima with 12 aides, all day.",
            cwd=tmp_path,
            env=environment | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run_command


def read_uv_calls(root, subcommand):
    calls = map(str.split, (root / "uv.log").read_text().splitlines())
    return [arguments for name, *arguments in calls if name == subcommand]


def read_requested_extras(root):
    calls = read_uv_calls(root, "sync")
    return [[a.removeprefix("--extra=") for a in call if "--extra=" in a] for call in calls]


def test_summarizing_installs_the_default_extra_once(run_script, tmp_path):
    for _ in range(2):
        result = run_script(*SUMMARIZE)
        assert "visits Lima" in result.stdout, result.stderr
    assert read_requested_extras(tmp_path) == [["documents"]]


def test_exact_requests_the_train_extra(run_script, tmp_path):
    result = run_script(*SUMMARIZE, "--exact")
    assert "visits Lima" in result.stdout, result.stderr
    assert read_requested_extras(tmp_path) == [["documents"], ["documents", "train"]]


def test_venv_of_another_python_is_rebuilt(run_script, tmp_path):
    (tmp_path / ".venv/lib/python3.11").mkdir(parents=True)
    (tmp_path / ".venv/pyvenv.cfg").write_text("version = 3.11.9\n")
    assert run_script("--help").returncode == 0
    assert not (tmp_path / ".venv/lib/python3.11").exists()
    assert "version = 3.14." in (tmp_path / ".venv/pyvenv.cfg").read_text()


def test_new_lock_file_updates_the_existing_venv(run_script, tmp_path):
    run_script("--help")
    (tmp_path / "uv.lock").write_text("# changed")
    assert run_script("--help").returncode == 0
    assert [len(read_uv_calls(tmp_path, name)) for name in ("venv", "sync")] == [1, 2]


def test_missing_python_message(run_script, tmp_path):
    result = run_script("--help", MOCK_NO_PYTHON="1")
    assert (result.returncode, result.stdout) == (1, "")
    message = result.stderr.splitlines()[-1]
    assert message.startswith("gistmill: Python 3.14 is required")
    assert "Install it from https://www.python.org/downloads/" in message
    assert read_uv_calls(tmp_path, "sync") == []


def test_failed_installation_is_retried(run_script):
    assert "`uv sync` failed" in run_script("--help", MOCK_SYNC_ERROR="1").stderr
    assert run_script("--help").returncode == 0
