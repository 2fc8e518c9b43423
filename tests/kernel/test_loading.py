import pickle

import numpy as np
import pytest

import metalwgsl as mw
from tests.sources import DOUBLE, shader

SCALED = '#include "scale.wgsl"\n' + shader(
    "y[i] = scaled(BASE) + bias;", "y: array<i32>", head="override bias = 0;"
)


def test_a_pickled_kernel_carries_its_includes_defines_and_overrides(gpu, tmp_path):
    (tmp_path / "scale.wgsl").write_text("fn scaled(x: i32) -> i32 { return 10 * x; }")
    (tmp_path / "main.wgsl").write_text(SCALED)
    data = pickle.dumps(mw.load(tmp_path / "main.wgsl", defines={"BASE": 4}, overrides={"bias": 2}))
    (tmp_path / "scale.wgsl").unlink()
    y = np.zeros(1, np.int32)
    pickle.loads(data)(y=y)
    assert y[0] == 42


def test_an_error_in_an_include_points_at_that_file(gpu, tmp_path):
    (tmp_path / "scale.wgsl").write_text("fn scaled(x: i32) -> i32 {\n    return 1.5f * x;\n}")
    with pytest.raises(mw.CompileError, match=r"scale\.wgsl:2:") as caught:
        mw.Kernel(SCALED, defines={"BASE": 4}, include_dirs=[tmp_path])
    assert "1.5f * x" in str(caught.value)


def test_a_workgroup_size_set_by_an_override_is_checked(gpu):
    source = shader("", size="side", head="override side = 1;")
    with pytest.raises(mw.CompileError, match=str(gpu.capabilities.limits.max_workgroup_invocations)):
        mw.Kernel(source, overrides={"side": 4096})


def test_too_many_bindings_are_named(native):
    limits = native.capabilities.limits
    count = min(limits.max_storage_buffers, limits.max_buffers or limits.max_storage_buffers) + 1
    if count > 100:
        pytest.skip("this adapter has no practical limit")
    body = "".join(f"b{n} = 1;" for n in range(count))
    with pytest.raises(mw.CompileError, match=f"`b{count - 1}`"):
        mw.Kernel(shader(body, *[f"b{n}: u32" for n in range(count)]))


def test_a_path_and_text_are_not_confused():
    with pytest.raises(mw.CompileError, match=r"mw\.load"):
        mw.Kernel("saxpy.wgsl")
    with pytest.raises(mw.CompileError, match=r"mw\.Kernel"):
        mw.load(DOUBLE)
    with pytest.raises(mw.CompileError, match=r"nowhere\.wgsl"):
        mw.load("nowhere.wgsl")


def test_a_kernel_follows_its_arguments_unless_it_has_a_backend(native):
    other = mw.init("interpreter")
    x, y = other.create_buffer([1.0]), other.create_buffer_uninit(1)
    mw.Kernel(DOUBLE)(x=x, y=y)
    assert other.read_buffer(y)[0] == 2
    with pytest.raises(mw.BindingError, match="`x` got data on <interpreter"):
        mw.Kernel(DOUBLE, backend=native)(x=x, y=y)
    with pytest.raises(mw.BindingError, match="`y`"):
        mw.Kernel(DOUBLE)(x=x, y=native.create_buffer_uninit(1))
