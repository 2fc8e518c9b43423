"""Finding and running naga, and the cache that spares it."""

import shlex

import pytest

import metalwgsl as mw
from metalwgsl.msl import naga, translate
from tests.sources import DOUBLE

INSTALL = "cargo install naga-cli"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("METALWGSL_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def real():
    return shlex.quote(naga.find_naga().path)


@pytest.fixture
def install(tmp_path, monkeypatch, real):
    """Put a script in naga's place."""

    def install(body, version="30.0.1"):
        path = tmp_path / f"a folder; {version}" / "naga"
        path.parent.mkdir()
        path.write_text(f'#!/bin/sh\nif [ "$1" = --version ]; then echo "{version}"; exit; fi\n{body}\n')
        path.chmod(0o755)
        monkeypatch.setenv("METALWGSL_NAGA", str(path))
        return path

    return install


@pytest.fixture
def counted(install, real, tmp_path):
    """Installs the real naga behind a script, and gives the number of translations that it has made."""
    log = tmp_path / "log"
    log.touch()

    def count():
        return len(log.read_text())

    count.body = f'echo >> {shlex.quote(str(log))}; exec {real} "$@"'
    install(count.body)
    return count


@pytest.fixture
def nowhere(tmp_path, monkeypatch, real):
    monkeypatch.delenv("METALWGSL_NAGA", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))


def test_a_missing_naga_gives_the_install_command(nowhere):
    with pytest.raises(mw.InitError, match=f"neither on PATH nor in .*cargo/bin.*{INSTALL}"):
        translate(DOUBLE)


def test_naga_is_found_in_cargos_folder(nowhere, tmp_path, real):
    link = tmp_path / "cargo" / "bin" / "naga"
    link.parent.mkdir(parents=True)
    link.symlink_to(shlex.split(real)[0])
    assert naga.find_naga().path == str(link)


def test_a_wrong_variable_is_an_error_and_no_fallback(monkeypatch, tmp_path):
    monkeypatch.setenv("METALWGSL_NAGA", str(tmp_path / "absent"))
    with pytest.raises(mw.InitError, match=f"METALWGSL_NAGA.*absent.*{INSTALL}"):
        translate(DOUBLE)


@pytest.mark.parametrize(
    ("version", "words"), [("0.14.2", "0.14.2 .* too old"), ("hello", "not a working naga")]
)
def test_the_wrong_program_is_refused(install, version, words):
    install("", version)
    with pytest.raises(mw.InitError, match=f"{words}.*{INSTALL}"):
        translate(DOUBLE)


def test_a_file_that_is_no_program_is_refused(install):
    install("").write_bytes(b"\0\1\2")
    with pytest.raises(mw.InitError, match=f"cannot be started.*{INSTALL}"):
        translate(DOUBLE)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("echo panicked >&2; exit 101", "exit status 101: panicked"),
        ("exit 0", "wrote no MSL"),
        ("echo nonsense > kernel.metal; echo nonsense > kernel.txt", "form that is not known"),
    ],
)
def test_a_failure_is_reported_with_the_install_command(install, body, words):
    install(body)
    with pytest.raises(mw.CompileError, match=f"(?s){words}.*{INSTALL}"):
        translate(DOUBLE)


def test_a_naga_that_hangs_is_stopped(install, monkeypatch):
    install("exec sleep 60")
    naga.find_naga()
    monkeypatch.setattr(naga, "TIME_LIMIT_SECONDS", 0.2)
    with pytest.raises(mw.CompileError, match=r"did not finish within 0\.2 seconds"):
        translate(DOUBLE)


def test_the_cache_is_keyed_by_source_options_and_version(counted, install):
    first = translate(DOUBLE)
    assert translate(DOUBLE) == first
    assert counted() == 1
    translate(DOUBLE.replace("2 *", "3 *"))
    translate(DOUBLE, bounds_checks=False)
    assert counted() == 3
    install(counted.body, "31.0.0")
    translate(DOUBLE)
    assert counted() == 4


def test_a_cached_translation_still_warns(counted):
    for _ in range(2):
        with pytest.warns(mw.GpuWarning, match="rule 4"):
            translate(DOUBLE, fixups="borsalino")
    assert counted() == 1


def test_a_damaged_entry_is_rebuilt(counted, cache):
    first = translate(DOUBLE)
    (entry,) = cache.glob("*/*")
    entry.write_bytes(entry.read_bytes().replace(b"2.0", b"7.0"))
    assert translate(DOUBLE) == translate(DOUBLE) == first
    assert counted() == 2
