"""Calling a kernel on NumPy arrays, and then on data that stays on the device."""

from pathlib import Path

import numpy as np

import metalwgsl as mw

saxpy = mw.load(Path(__file__).with_suffix(".wgsl"))

x = np.arange(8, dtype=np.float32)
y = np.ones(8, dtype=np.float32)
saxpy(x=x, y=y, params={"a": 2.0})  # `y` is writable, so the result is copied back into it.
print(y)

x_on_device, total = mw.asarray(x), mw.zeros(8)
for a in range(1, 101):
    saxpy(x=x_on_device, y=total, params={"a": a})  # No copy, and no wait
print(total.numpy())
