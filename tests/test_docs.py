"""The manual's Python samples run, and its links lead somewhere."""

import re
import shutil

import pytest

from tests.sources import ROOT

pytestmark = pytest.mark.any_driver

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]+)")
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if SAMPLE.search(page.read_text())], ids=lambda p: p.name
)
def test_samples_run(native, page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(), {"__name__": "sample"}
    for sample in SAMPLE.finditer(text):
        blank_lines = "\n" * text.count("\n", 0, sample.start(1))  # A traceback then names the page's line.
        exec(compile(blank_lines + sample[1], str(page), "exec"), namespace)


def test_links_lead_to_files():
    links = [(page, target) for page in PAGES for target in LINK.findall(CODE.sub("", page.read_text()))]
    assert links
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []
