"""The commands that the manual shows run as they are written."""

import re
import shlex
import shutil

import pytest

from tests.cli.invoking import cli
from tests.sources import ROOT

pytestmark = pytest.mark.any_driver

COMMAND = re.compile(r"^metalwgsl (.* examples.*)$", re.MULTILINE)


@pytest.mark.parametrize("page", ["cli.md", "projects.md", "textures.md", "tuning.md"])
def test_the_commands_on_the_examples_succeed(folder, native, page, monkeypatch):
    monkeypatch.setattr("metalwgsl.tuning.search.MAX_ROUNDS", 5)
    monkeypatch.setattr("metalwgsl.tensor.bandwidth.BYTES_BY_DEVICE_TYPE", {"software": 1 << 16})
    shutil.copytree(ROOT / "examples", "examples")
    commands = COMMAND.findall((ROOT / "docs" / page).read_text())
    assert commands
    for command in commands:
        result = cli(*shlex.split(command, comments=True))
        assert result.exit_code == 0, (command, result.stderr)
