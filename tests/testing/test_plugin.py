"""The pytest plugin, in suites of its own."""

import os

import pytest

import metalwgsl as mw
from tests.targets import TARGETS, open_target

pytest_plugins = ["pytester"]

SUITE = """
import pytest
import metalwgsl as mw

def test_default(gpu):
    assert mw.init() is gpu

@pytest.mark.gpu_features("subgroups")
def test_subgroups(gpu):
    assert "subgroups" in gpu.capabilities.features
"""


@pytest.fixture(scope="module", autouse=True)
def _opened_before_pytester():
    """pytester forgets the modules that are first imported while it is in use."""
    mw.init("wgpu"), mw.init("interpreter")


@pytest.fixture
def run(pytester, monkeypatch):
    """In this process, whose devices are open already."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(suite, *flags):
        pytester.makepyfile(suite)
        return pytester.runpytest_inprocess("-p", "metalwgsl.testing.plugin", "--strict-markers", *flags)

    return run


def test_the_fixture_gives_the_default_adapter_and_the_header_names_it(run):
    result = run(SUITE)
    result.assert_outcomes(passed=2)
    assert f"metalwgsl: {mw.init().capabilities.adapter}" in result.stdout.str()


def test_flags_choose_adapters_and_the_marker_skips_where_a_feature_is_missing(run):
    plain = "interpreter:no subgroups"
    result = run(SUITE, "-v", "--metalwgsl-backend=wgpu", f"--metalwgsl-backend={plain}", "-rs")
    result.assert_outcomes(passed=3, skipped=1)
    result.stdout.fnmatch_lines(
        ["metalwgsl *: *(wgpu, *)", "metalwgsl *: NumPy interpreter*", "*lacks subgroups"]
    )
    assert f"test_default[{plain}] PASSED" in result.stdout.str()


def test_all_is_every_adapter_and_can_be_set_in_the_ini_file(run, pytester):
    pytester.makeini("[pytest]\nmetalwgsl_backends = all")
    output = run(SUITE, "-k", "default").stdout.str()
    apis = [open_target(target).capabilities.api for target in TARGETS]
    assert all(name in output for name in (*apis, "NumPy interpreter"))


def test_a_missing_adapter_or_an_unknown_feature_never_skips(run):
    result = run(SUITE, "--metalwgsl-backend=wgpu:no such card")
    result.assert_outcomes(errors=2)
    assert "There is no adapter 'no such card'" in result.stdout.str()
    result = run(SUITE.replace('("subgroups")', '("subgroup")'))
    result.assert_outcomes(passed=1, errors=1)
    assert "There is no feature 'subgroup'" in result.stdout.str()


def test_a_device_that_is_stuck_fails_the_next_test_and_does_not_hang_it(run, monkeypatch):
    def busy(timeout=None):
        assert timeout is not None
        raise TimeoutError

    monkeypatch.setattr(mw.init(), "synchronize", busy)
    result = run(SUITE)
    result.assert_outcomes(errors=2)
    assert "still running a kernel from an earlier test" in result.stdout.str()


def test_a_suites_own_gpu_fixture_is_left_alone(run, pytester):
    pytester.makeconftest("""
        import pytest
        import metalwgsl as mw

        @pytest.fixture
        def gpu():
            with mw.use(mw.init("interpreter", "no subgroups")) as backend:
                yield backend
    """)
    run(SUITE, "--metalwgsl-backend=all").assert_outcomes(passed=1, skipped=1)


def test_it_is_installed_and_costs_nothing_in_a_suite_that_does_not_use_it(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(os.path.dirname(mw.__file__)), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # Other plugins may import NumPy.
    pytester.makepyfile("""
        import sys

        def test_imports(pytestconfig):
            assert pytestconfig.pluginmanager.has_plugin("metalwgsl")
            assert not {"numpy", "wgpu", "hypothesis", "metalwgsl.backends"} & set(sys.modules)
    """)
    result = pytester.runpytest_subprocess("-p", "metalwgsl")
    result.assert_outcomes(passed=1)
    assert "metalwgsl:" not in result.stdout.str()
