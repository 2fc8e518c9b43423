"""The extension in a real IPython kernel."""

import base64
import io
import os
import re
import sys

import pytest
from jupyter_client import KernelManager
from PIL import Image

from tests.sources import ROOT, shader

CELLS = re.findall(r"^```ipython\n(.*?)^```", (ROOT / "docs/notebooks.md").read_text("utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a cell, and gives what it showed by kind, with an error's text under "error"."""
    folder = tmp_path_factory.mktemp("notebook")
    manager = KernelManager(connection_file=str(folder / "kernel.json"))
    manager.kernel_spec.argv[0] = sys.executable
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    manager.start_kernel(cwd=folder, env={**os.environ, "PYTHONPATH": path, "IPYTHONDIR": str(folder)})
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(120)

    def run(cell):
        shown = {}

        def keep(message):
            content = message["content"]
            shown.update(content.get("data", {}))
            if "traceback" in content or content.get("name") == "stderr":
                shown["error"] = "\n".join(content.get("traceback") or [content["text"]])

        client.execute_interactive(cell, output_hook=keep, timeout=120)
        return shown

    run(CELLS[0])
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_the_manual_runs(run):
    assert [run(cell) for cell in CELLS[1:]][-1] == {"text/plain": "[3.0, 3.0, 3.0, 3.0]"}


def test_several_entry_points_make_a_module(run):
    source = (
        shader("x[i] += STEP;", "x: array<f32>") + "@compute @workgroup_size(1) fn flip() { x[0] *= -1; }"
    )
    run(f"%%wgsl both -D STEP=2  # two passes\n{source}")
    assert run("x = mw.ones(1); both.main(1, x=x); both.flip(1, x=x); x.item()") == {"text/plain": "-3.0"}


@pytest.mark.parametrize(
    ("cell", "place"),
    [
        (
            "%%wgsl typo\nconst two = 2;\nconst four = tow * 2;\n@compute @workgroup_size(four) fn main() {}",
            ":3:14",
        ),
        ("mw.Kernel('const two = 2; @compute @workgroup_size(tow) fn main() {}')", ":1:41"),
    ],
)
def test_a_typo_shows_its_error_alone(run, cell, place):
    error = run(cell)["error"]
    assert f"{place}: unknown name `tow`" in error
    assert "metalwgsl/" not in error
    assert len(error.splitlines()) < 8


@pytest.mark.parametrize("line", ["", "for", "k --nope", "k --set N", "k 'open"])
def test_a_bad_first_line_says_how_to_write_it(run, line):
    assert "Write %%wgsl NAME" in run(f"%%wgsl {line}\nconst a = 1;")["error"]


def test_a_texture_shows_as_a_picture(run):
    shown = run("import numpy as np; mw.Texture(np.full((2, 3, 4), [9, 8, 7, 255], np.uint8))")
    picture = Image.open(io.BytesIO(base64.b64decode(shown["image/png"])))
    assert (picture.size, picture.getpixel((2, 1))[:3]) == ((3, 2), (9, 8, 7))


def test_a_profile_shows_as_a_table(run):
    html = run("with mw.profile() as p:\n    mw.softmax(mw.randn(8)).numpy()\np")["text/html"]
    assert "<table" in html
    assert "softmax" in html
