import json
import os
import subprocess
import sys
from pathlib import Path

from support.commands import build_command

ARTICLE_PATH = Path(__file__).parents[2] / "examples/article.txt"
# The audit hook sees Python's sockets, and psutil those that native code holds.
MONITORED_COMMAND = """
import atexit, os, sys, psutil
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(7))
atexit.register(lambda: psutil.Process().net_connections() and os._exit(8))
from gistmill.cli.app import main
main()
"""


def test_output_is_utf8_under_a_legacy_code_page():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output(build_command("concepts", "語", "--jsonl"), env=environment)
    assert json.loads(output.decode("utf-8"))["word"] == "語"


def test_summarizing_touches_only_its_output(tmp_path):
    directories = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "TMPDIR"], str(tmp_path)
    )
    # ONNX Runtime also turns its telemetry off where a variable such as CI is set.
    inherited = {
        name: os.environ[name] for name in ("PYTHONPATH", "SYSTEMROOT") if name in os.environ
    }
    command = [sys.executable, "-c", MONITORED_COMMAND, "summarize", ARTICLE_PATH]
    subprocess.run(
        [*command, "--output=out.txt"], env=inherited | directories, cwd=tmp_path, check=True
    )
    assert [path.name for path in tmp_path.rglob("*")] == ["out.txt"]
