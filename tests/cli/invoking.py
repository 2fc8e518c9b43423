"""Running the command line in this process, or in another."""

import json
import os
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from metalwgsl.cli.app import app

ROOT = Path(__file__).resolve().parents[2]


def cli(*arguments, input=None):
    """An exception that would be a traceback is raised here."""
    return CliRunner().invoke(
        app, list(map(str, arguments)), input, catch_exceptions=False, prog_name="metalwgsl"
    )


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def outputs(*arguments, input=None):
    """The outputs of a run that must succeed."""
    result = cli("run", *arguments, "--json", input=input)
    assert result.exit_code == 0, result.stderr
    return strict_json(result.stdout)["outputs"]


def refusal(*arguments, status=2, input=None):
    """The message of a run that must fail."""
    result = cli("run", *arguments, input=input)
    assert result.exit_code == status, result.output
    return result.stderr


def start(*arguments, python_flags=(), **options):
    """`python -m metalwgsl` as a process of its own."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, **options.pop("env", {})}
    command = [sys.executable, *python_flags, "-m", "metalwgsl", *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment, **(pipes | options))
