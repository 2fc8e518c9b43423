"""Heat spreads over a plate that is split between Dask workers. Needs the `dask` extra."""

from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client

import metalwgsl as mw
from metalwgsl.dask import map_blocks

RATE = 0.2


def diffuse(plate, steps):
    step = mw.load(Path(__file__).with_name("heat.wgsl"))

    def describe(block):
        return {"height": block.shape[0], "width": block.shape[1], "rate": RATE}

    for _ in range(steps):
        plate = map_blocks(step, before=plate, plate=describe, depth=1)
    return plate


if __name__ == "__main__":
    start = np.zeros((1024, 1024), np.float32)
    start[500:524, 500:524] = 100  # a hot square where four blocks meet
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        end = diffuse(da.from_array(start, chunks=512), steps=8).compute()
    print(f"Total heat: {start.sum():.0f} before, {end.sum():.0f} after.")
    print(f"Cells over 1 degree: {(start > 1).sum()} before, {(end > 1).sum()} after.")
