"""The pytest plugin. Every suite loads it, so it imports nothing of weight until a test wants a GPU."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pytest

from metalwgsl.errors import GpuError

if TYPE_CHECKING:
    from metalwgsl.runtime.backend import Backend

MARKER = "gpu_features"
SETTING = "metalwgsl_backends"
# Only this plugin's `gpu` asks for it, which tells that from a suite's own fixture of the same name.
CHOICE_FIXTURE = "_metalwgsl_choice"
# Behind a kernel that timed out, a test would wait for ever.
EARLIER_WORK_SECONDS = 30

_CHOICES = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    help_ = "wgpu, metal or interpreter, with :ADAPTER for an index or part of a name, or all"
    parser.getgroup("metalwgsl").addoption(
        "--metalwgsl-backend",
        action="append",
        dest=SETTING,
        metavar="BACKEND[:ADAPTER]",
        help=f"Run the tests that use the gpu fixture here: {help_}. Repeat it for several.",
    )
    parser.addini(SETTING, f"Where the gpu fixture runs, one to a line: {help_}.", type="linelist")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f'{MARKER}(*names): skip on an adapter that lacks one, such as "f16" or "subgroups"'
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if CHOICE_FIXTURE in metafunc.fixturenames and (choices := _choices(metafunc.config)):
        metafunc.parametrize(CHOICE_FIXTURE, choices, indirect=True)


def pytest_report_header(config: pytest.Config) -> list[str]:
    """A flag shows that this run wants a GPU. Otherwise only the collected tests can."""
    return _header(config) if config.getoption(SETTING) else []


def pytest_report_collectionfinish(config: pytest.Config, items: list[pytest.Item]) -> list[str]:
    if config.getoption(SETTING) or config.getoption("verbose") < 0 or config.getoption("no_header"):
        return []
    wanted = any(CHOICE_FIXTURE in getattr(item, "fixturenames", ()) for item in items)
    return _header(config) if wanted else []


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """The marker also holds for a test that uses the default backend, or a `gpu` fixture of its own."""
    if item.get_closest_marker(MARKER) and CHOICE_FIXTURE not in getattr(item, "fixturenames", ()):
        own: Any = getattr(item, "funcargs", {}).get("gpu")
        _require_features(item, own if hasattr(own, "capabilities") else _open(None))


@pytest.fixture
def _metalwgsl_choice(request: pytest.FixtureRequest) -> str | None:
    return getattr(request, "param", None)


@pytest.fixture
def gpu(request: pytest.FixtureRequest, _metalwgsl_choice: str | None) -> Iterator[Backend]:
    """A metalwgsl backend, which is the default during the test. Choose with --metalwgsl-backend."""
    from metalwgsl.backends.selection import use

    try:
        backend = _open(_metalwgsl_choice)
        backend.synchronize(EARLIER_WORK_SECONDS)
    except TimeoutError:
        message = "The device is still running a kernel from an earlier test. Mend that one first."
        raise pytest.fail.Exception(message, pytrace=False) from None
    except GpuError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    _require_features(request.node, backend)
    with use(backend):
        yield backend


def _choices(config: pytest.Config) -> list[str]:
    if _CHOICES not in config.stash:
        given = config.getoption(SETTING) or config.getini(SETTING)
        listed = (choice for each in given for choice in (_every_adapter() if each == "all" else [each]))
        config.stash[_CHOICES] = list(dict.fromkeys(listed))
    return config.stash[_CHOICES]


def _every_adapter() -> list[str]:
    from metalwgsl.backends.wgpu.adapters import list_adapters

    choices = [f"wgpu:{index}" for index in range(len(list_adapters()))]
    if sys.platform == "darwin":
        from metalwgsl.backends.metal.device import find_devices

        with suppress(GpuError):  # Its extra may not be installed. The header shows what runs.
            choices += [f"metal:{index}" for index in range(len(find_devices()))]
    return [*choices, "interpreter"]


def _open(choice: str | None) -> Backend:
    from metalwgsl.backends.selection import init

    backend, _, adapter = (choice or "").partition(":")
    return init(backend or None, adapter or None)


def _header(config: pytest.Config) -> list[str]:
    from metalwgsl.runtime.backend import device_of

    lines = []
    for choice in _choices(config) or [""]:
        try:
            name = device_of(_open(choice)).label
        except GpuError as error:
            name = f"cannot be opened: {error}"
        lines.append(f"metalwgsl{f' [{choice}]' if choice else ''}: {name}")
    return lines


def _require_features(item: pytest.Item, backend: Backend) -> None:
    wanted = [name for marker in item.iter_markers(MARKER) for name in marker.args]
    if not wanted:
        return
    from metalwgsl.backends.interpreter.backend import FEATURES

    known = sorted(FEATURES | {"subgroups", "timestamps"})
    if unknown := [name for name in wanted if name not in known]:  # It would skip the test everywhere.
        pytest.fail(f"There is no feature {unknown[0]!r}. Choose from {', '.join(known)}.", pytrace=False)
    if missing := [name for name in wanted if name not in backend.capabilities.features]:
        pytest.skip(f"{backend.capabilities.adapter} ({backend.capabilities.api}) lacks {', '.join(missing)}")
