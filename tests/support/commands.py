"""Run the gistmill command in a subprocess, or in this process."""

import subprocess
import sys

from click.testing import CliRunner

from gistmill.cli.app import app


def build_command(*arguments):
    return [sys.executable, "-m", "gistmill", *map(str, arguments)]


def run_cli(*arguments, stdin=""):
    return subprocess.run(
        build_command(*arguments), input=stdin, capture_output=True, encoding="utf-8"
    )


def invoke_cli(*arguments):
    """Run a command in this process, and return its stdout. Its log goes to `caplog`."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
