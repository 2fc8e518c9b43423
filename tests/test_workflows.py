"""The GitHub Actions workflows, under actionlint."""

import shutil
import subprocess

import pytest

from tests.msl.tools import require
from tests.sources import ROOT

WORKFLOW = ROOT / ".github" / "workflows" / "tests.yml"


@pytest.fixture
def actionlint():
    require(shutil.which("actionlint"), "actionlint")
    return lambda text: subprocess.run(["actionlint", "-"], input=text, capture_output=True, text=True)


def test_the_workflow_is_valid(actionlint):
    done = actionlint(WORKFLOW.read_text())
    assert (done.returncode, done.stdout) == (0, "")


def test_actionlint_notices_a_mistake(actionlint):
    done = actionlint(WORKFLOW.read_text().replace("matrix.targets", "matrix.target"))
    assert done.returncode == 1
    assert 'property "target" is not defined' in done.stdout
