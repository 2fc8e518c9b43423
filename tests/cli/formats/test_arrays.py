""".npy, .npz, raw bytes and JSON."""

import io
import json
import os
import struct
import threading
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.cli.invoking import cli, outputs, refusal
from tests.sources import DOUBLE

PARTICLE = "array<Particle>", "struct Particle { id: u32, position: vec3f }"
PARTICLES = [{"id": 4294967295, "position": [0.5, 1, -2]}, {"id": 7, "position": [3, 4, 5]}]
PARTICLE_BYTES = struct.pack("<I12x3f4xI12x3f4x", 4294967295, 0.5, 1, -2, 7, 3, 4, 5)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize(("dtype", "order"), [("<f4", "C"), (">f8", "F"), ("i8", "F"), ("u1", "C")])
def test_an_array_of_any_type_and_order_is_read_by_rows_and_keeps_its_shape(holder, dtype, order):
    np.save("in.npy", np.array([[1, 2, 3], [4, 5, 6]], dtype, order=order))
    assert outputs(holder(), "--in=data=in.npy", "--out=data=out.npy") == {"data": [1, 2, 3, 4, 5, 6]}
    np.testing.assert_array_equal(np.load("out.npy"), np.float32([[1, 2, 3], [4, 5, 6]]), strict=True)


def test_records_are_matched_by_name(holder):
    records = [(each["position"], each["id"]) for each in PARTICLES]
    np.save("in.npy", np.array(records, [("Position", "f8", 3), ("id", "i8")]))
    assert outputs(holder(*PARTICLE), "--in=data=in.npy") == {"data": PARTICLES}


@pytest.mark.parametrize("suffix", ["npy", "npz", "csv", "tsv", "txt", "json", "bin"])
def test_what_is_saved_reads_back(holder, suffix):
    kernel = holder(*PARTICLE)
    outputs(kernel, f"--in=data={json.dumps(PARTICLES)}", f"--out=data=saved.{suffix}")
    assert outputs(kernel, f"--in=data=saved.{suffix}") == {"data": PARTICLES}


def test_raw_bytes_have_the_layout_of_the_device(holder):
    Path("in.bin").write_bytes(PARTICLE_BYTES)
    assert outputs(holder(*PARTICLE), "--in=data=in.bin", "--out=data=out.bin") == {"data": PARTICLES}
    assert Path("out.bin").read_bytes() == PARTICLE_BYTES


def test_an_archive_fills_and_takes_several_bindings(folder):
    Path("k.wgsl").write_text(DOUBLE)
    np.savez_compressed("in.npz", x=[1, 2], y=[0, 0], other=[3, 4])
    outputs("k.wgsl", "--in=in.npz", "--out=x=out.npz", "--out=y=out.npz")
    with np.load("out.npz") as saved:
        assert {name: array.tolist() for name, array in saved.items()} == {"x": [1, 2], "y": [2, 4]}
    assert outputs("k.wgsl", "--in=x=in.npz:other") == {"y": [6, 8]}
    assert "The names in it are: x, y, other" in refusal("k.wgsl", "--in=x=in.npz:z")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize(("name", "save"), [("in.npy", np.save), ("in.npz", np.savez)])
def test_nothing_is_unpickled(holder, name, save):
    save(name, np.array([Trap()]))
    assert "pickled Python objects" in refusal(holder(), f"--in=data={name}")
    assert not Path("sprung").exists()


@pytest.mark.parametrize("value", ["huge.npy", "huge.npz", "rand:1e12", "zeros:1e9*1e9"])
def test_an_absurd_size_is_refused_before_it_is_allocated(holder, value):
    with open("huge.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (200_000_000,)}
        np.lib.format.write_array_header_1_0(file, header)
    with zipfile.ZipFile("huge.npz", "w") as archive:
        archive.write("huge.npy", "data.npy")
    tracemalloc.start()
    try:
        assert "too large" in refusal(holder(), f"--in=data={value}")
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.npy", npy(np.float32([1, 2])), "Floats are never turned into integers"),
        ("a.npy", npy(np.int64([1, -2])), "item [1]: -2 is out of range for u32"),
        ("a.npy", npy(np.complex64([1])), "takes real numbers"),
        ("a.npy", npy(np.arange(9))[:-1], "cut short"),
        ("a.npy", b"1,2,3", "not a valid .npy file"),
        ("a.npz", b"PK\x03\x04broken", "not a valid .npz file"),
        ("a.bin", b"12345", "got 5 bytes"),
        ("a.json", b"[1,\n2,,]", "line 2, column 3: this is not valid JSON"),
        ("a.json", b"[1, null]", "item [1]: null is not a number"),
        ("a.json", b"[[1, 2], [3]]", "item [1]: expected a list of 2 items"),
        ("a.json", b'{"data": [1], "data": [2]}', "appears twice"),
        ("a.json", b"[" * 100_000, "nested over"),
        ("a.json", b" ", "a.json is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(holder, name, contents, message):
    Path(name).write_bytes(contents)
    assert message in refusal(holder("array<u32>"), f"--in=data={name}")


@pytest.mark.parametrize(
    "contents",
    [
        json.dumps(PARTICLES, indent=2).replace("\n", "\r\n").encode("utf-16"),
        json.dumps({"particles": PARTICLES}).encode("utf-8-sig"),
        "\n".join(map(json.dumps, PARTICLES)).encode(),
        b'{"ID": ["4294967295", 7.0], "position": [[0.5, 1, -2], [3, 4, 5]]}',
    ],
    ids=["windows", "wrapped", "one on each line", "by columns"],
)
def test_every_form_of_json_gives_the_same_records(holder, contents):
    Path("in.json").write_bytes(contents)
    assert outputs(holder(*PARTICLE), "--in=data=in.json") == {"data": PARTICLES}


@pytest.mark.parametrize(
    ("value", "piped"),
    [("-", b"1\n2\n"), ("-", b"[1, 2]"), ("-", npy([1, 2])), ("bin:-", struct.pack("<2f", 1, 2))],
    ids=["table", "json", "npy", "bin"],
)
def test_standard_input(holder, value, piped):
    assert outputs(holder(), f"--in=data={value}", input=piped) == {"data": [1, 2]}


@pytest.mark.parametrize("flag", ["--json", "--out=y=-", "--out=y=npy:-"])
def test_one_run_pipes_into_the_next(folder, flag):
    Path("k.wgsl").write_text(DOUBLE)
    piped = cli("run", "k.wgsl", "--in=x=1,2", flag).stdout_bytes
    assert outputs("k.wgsl", "--in=x=-", input=piped) == {"y": [4, 8]}


def test_a_named_pipe(holder):
    os.mkfifo("pipe")
    writer = threading.Thread(target=Path("pipe").write_bytes, args=[npy([1, 2])], daemon=True)
    writer.start()
    assert outputs(holder(), "--in=data=pipe") == {"data": [1, 2]}
