import os
import stat
import sys
from pathlib import Path

import pytest

from metalwgsl.disk_cache import DiskCache, cache_folder, write_atomically


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("METALWGSL_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_value_is_found_under_its_own_key_and_name_only(folder):
    DiskCache("a").put({"x": 1, "y": [2]}, {"tile": 64})
    assert DiskCache("a").get({"y": [2], "x": 1}) == {"tile": 64}
    assert DiskCache("a").get({"x": 1, "y": [3]}) is None
    assert DiskCache("b").get({"x": 1, "y": [2]}) is None


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-2], lambda data: data[:-1] + b"5", lambda data: b"\xff" * 200],
)
def test_a_damaged_entry_is_missing_until_it_is_put_again(folder, damage):
    cache = DiskCache("a")
    cache.put("key", 1234)
    (entry,) = (folder / "a").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.get("key") is None
    cache.put("key", 1234)
    assert cache.get("key") == 1234


def test_a_folder_that_cannot_be_made_keeps_nothing(folder):
    folder.write_text("a file is in the way")
    DiskCache("a").put("key", 1)
    assert DiskCache("a").get("key") is None


@pytest.mark.parametrize(
    ("platform", "expected"), [("darwin", "~/Library/Caches/metalwgsl"), ("linux", "~/.cache/metalwgsl")]
)
def test_the_default_folder_is_the_platforms(monkeypatch, platform, expected):
    monkeypatch.delenv("METALWGSL_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(sys, "platform", platform)
    assert cache_folder() == Path(expected).expanduser()


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    target = tmp_path / "out"
    target.write_bytes(b"old")
    with pytest.raises(TypeError):
        write_atomically(target, "not bytes")
    assert target.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [target]


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent/out"):
        write_atomically(tmp_path / "absent" / "out", b"")


def test_a_write_follows_a_link_and_keeps_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(b"old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert real.read_bytes() == b"new"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(pipe, b"through")
    assert os.read(reader, 100) == b"through"
    os.close(reader)
