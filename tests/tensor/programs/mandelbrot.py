"""Count escape times with complex masks."""

import numpy as np

y, x = np.ogrid[-1.2:1.2:41j, -2:0.6:40j]
c = x + 1j * y
z = np.zeros_like(c)
times = np.full(c.shape, 30, dtype=np.int16)
for step in range(30):
    alive = times == 30
    z[alive] = z[alive] ** 2 + c[alive]
    times[alive & (abs(z) > 2)] = step
assert np.array_equal(times, np.flipud(times))
assert 1.5 < np.count_nonzero(times == 30) * (2.6 / 39) * (2.4 / 40) < 1.9
