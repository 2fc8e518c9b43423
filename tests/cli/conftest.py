import pytest

import metalwgsl as mw
from tests.sources import shader


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, and the interpreter as the default backend, since it compiles at once."""
    monkeypatch.chdir(tmp_path)
    with mw.use("interpreter"):
        yield tmp_path


@pytest.fixture
def holder(folder):
    """Writes a kernel that leaves its one binding `data` as it came."""

    def holder(type_="array<f32>", structs=""):
        (folder / "holder.wgsl").write_text(shader("_ = &data;", f"data: {type_}", head=structs))
        return "holder.wgsl"

    return holder
