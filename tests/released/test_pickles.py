"""Pickles of release 0.1.0 still open, and new ones name nothing that could move."""

import copy
import importlib
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl import pickling
from tests.released.samples import PARAMS, samples
from tests.subprocesses import run_python

FOLDER = Path(__file__).parent


@pytest.fixture(autouse=True)
def _on_the_interpreter():
    with mw.use("interpreter"):
        yield


def assert_work(loaded, present):
    for kernel in (loaded["kernel"], loaded["tuned"]):
        x = np.float32([7])
        kernel(1, x=x, params=PARAMS)
        assert x[0] == 42
    assert loaded["tuned"].choices == {"width": 1}
    assert loaded["tensor"].tolist() == [[1, 3], [2, 4]]
    for name in ("info", "grid", "capabilities", "dispatch plan", "access plan", "translation"):
        assert loaded[name] == present[name], name
    assert [(each.kind, each.line) for each in loaded["findings"]] == [("race", 7)] * len(loaded["findings"])
    assert str(loaded["findings"][0])
    assert [type(error) for error in loaded["errors"]] == [type(error) for error in present["errors"]]


def test_the_kernel_and_the_tensor_of_version_1_open_in_a_new_process():
    run_python(
        f"""
        import pickle
        stored = pickle.load(open({str(FOLDER / "version_1.pickle")!r}, "rb"))
        import numpy as np, metalwgsl as mw
        x = np.float32([1, 2])
        stored["kernel"](x=x)
        assert x.tolist() == [6, 12]
        assert type(stored["tensor"]) is mw.Tensor and stored["tensor"].dtype == np.int32
        assert type(stored["grid"]) is mw.Workgroups and stored["info"] == stored["kernel"].info
        """,
        {"METALWGSL_BACKEND": "interpreter"},
        prelude="",
    )


def test_everything_that_version_1_could_pickle_opens(tmp_path):
    loaded = pickle.loads((FOLDER / "version_1_samples.pickle").read_bytes())
    assert_work(loaded, samples(tmp_path))
    for (module, name), value in loaded["names"].items():
        public = getattr(importlib.import_module(module), name)
        assert value in (public, getattr(public, "__wrapped__", public)), name


def test_a_new_pickle_names_only_the_stable_function(tmp_path):
    present = samples(tmp_path)
    values = {name: value for name, value in present.items() if name not in ("names", "errors")}
    data = pickle.dumps(values | {"probed": mw.init("wgpu").capabilities}, protocol=3)
    named = {argument for code, argument, _ in pickletools.genops(data) if code.name == "GLOBAL"}
    assert {name for name in named if name.startswith("metalwgsl")} == {"metalwgsl.pickling restore"}
    (tmp_path / "twice.wgsl").unlink()
    assert_work(pickle.loads(data) | {"errors": present["errors"]}, present)


def test_every_private_kind_is_where_the_format_says():
    for kind in pickling.HOMES:
        assert pickling.find(kind).__name__ == kind


def test_a_pickle_of_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "FORMAT_VERSION", 99)
        data = pickle.dumps(mw.Workgroups(1))
    with pytest.raises(mw.UnsupportedError, match=r"version 99.*Upgrade"):
        pickle.loads(data)


class Labelled(mw.Workgroups):
    pass


def test_a_users_subclass_keeps_its_class():
    assert type(copy.deepcopy(pickle.loads(pickle.dumps(Labelled(2))))) is Labelled
