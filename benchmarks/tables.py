"""Reading a table of a million cells with `metalwgsl run`, beside np.loadtxt. Needs no GPU.

Ours is the time of a run on the table, less that of a run on the same numbers in a .npy file.
"""

import contextlib
import io
import os
import sys
import tempfile
import time

import numpy as np

from metalwgsl.cli import main as command_line

CELLS = 1_000_000
ROUNDS = 3
KERNEL = """
@group(0) @binding(0) var<storage, read_write> data: array<f32>;
@compute @workgroup_size(1) fn main() { _ = &data; }
"""
# Each has its columns, the format of a number, the separator, and whether its decimal mark is a comma.
TABLES = {
    "One column, as savetxt writes it": (1, "%.18e", ",", False),
    "One column of small integers": (1, "%.0f", ",", False),
    "10 columns, 3 decimals": (10, "%.3f", ",", False),
    "10 columns, quoted": (10, '"%.6f"', ",", False),
    "10 columns, semicolons and decimal commas": (10, "%.4f", ";", True),
    "1,000 columns between spaces": (1000, "%.6g", " ", False),
}


def least_seconds(call, *arguments, **keywords):
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        call(*arguments, **keywords)
        times.append(time.process_time() - start)
    return min(times)


def run(file):
    flags = ["--backend=interpreter", "--workgroups=1", f"--in=data={file}", "--out=data=out.npy"]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
        sys.argv[1:] = ["run", "hold.wgsl", *flags]
        command_line()


def main():
    numbers = np.random.default_rng(0).normal(0, 100, CELLS)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        with open("hold.wgsl", "w") as file:
            file.write(KERNEL)
        np.save("same.npy", numbers.astype(np.float32))
        rest = least_seconds(run, "same.npy")
        for name, (columns, spelling, separator, has_commas) in TABLES.items():
            np.savetxt("plain.csv", numbers.reshape(-1, columns), spelling, separator)
            with open("plain.csv") as plain, open("ours.csv", "w") as file:
                file.write(plain.read().replace(".", "," if has_commas else "."))
            os.remove("out.npy")
            ours = least_seconds(run, "ours.csv") - rest
            dialect = {"delimiter": separator, "quotechar": '"', "dtype": np.float32}
            peer = least_seconds(np.loadtxt, "plain.csv", **dialect)
            np.testing.assert_array_equal(np.load("out.npy"), np.loadtxt("plain.csv", **dialect))
            print(
                f"{name:<44} {ours:6.3f} s   np.loadtxt {peer:6.3f} s   {ours / peer:4.1f} times", flush=True
            )


if __name__ == "__main__":
    main()
