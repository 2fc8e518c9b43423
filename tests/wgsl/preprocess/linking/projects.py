"""Small projects on disk, run on the interpreter."""

import numpy as np

import metalwgsl as mw

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<i32>;\n"


def main(imports, *values, body=""):
    """A root file that stores each of `values` in `out`."""
    stores = "".join(f"out[{n}] = {value}; " for n, value in enumerate(values))
    return f"{imports}\n{OUT}@compute @workgroup_size(1) fn main() {{ {body}\n{stores}}}\n"


def load(folder, files, **options):
    """Write `files`, and load the first."""
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)
    options.setdefault("include_dirs", [folder])
    return mw.load(folder / next(iter(files)), backend="interpreter", **options)


def run(folder, files, count=1, arguments=None, **options):
    out = np.zeros(count, np.int32)
    load(folder, files, **options)(1, out=out, **(arguments or {}))
    return out.tolist()
