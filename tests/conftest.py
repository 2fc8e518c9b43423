"""Fixtures that make a backend the default for one test. Tests that use one get the marker `device`."""

import gc
import os
import runpy
import signal

import pytest
from hypothesis import HealthCheck, settings

import metalwgsl as mw
from tests.sources import ROOT
from tests.targets import DRIVER_TARGETS, POSING_AS_A_MAC, TARGETS, open_target

MAC_STARTUP = ROOT / "tests" / "mac" / "startup"
if POSING_AS_A_MAC and str(MAC_STARTUP) not in os.environ.get("PYTHONPATH", ""):
    runpy.run_path(str(MAC_STARTUP / "sitecustomize.py"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(MAC_STARTUP), os.environ.get("PYTHONPATH")]))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A run that was started in the background ignores Ctrl-C, and so would the processes that test it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=TARGETS)
def gpu(request):
    """Every backend."""
    with mw.use(open_target(request.param)) as backend:
        yield backend


@pytest.fixture(params=DRIVER_TARGETS)
def driver(request):
    """Every backend but the interpreter."""
    with mw.use(open_target(request.param)) as backend:
        yield backend


@pytest.fixture(params=["native"])
def native(request):
    """wgpu's best adapter alone."""
    with mw.use(open_target(request.param)) as backend:
        yield backend


@pytest.fixture(scope="session", autouse=True)
def _private_disk_cache(tmp_path_factory):
    os.environ["METALWGSL_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module", autouse=True)
def _short_collections():
    """The caches grow with each file, until one `gc.collect()` over them takes seconds."""
    gc.collect()
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"gpu", "driver", "native"} & set(item.fixturenames):
            item.add_marker(pytest.mark.device)
