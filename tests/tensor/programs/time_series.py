"""Fill gaps, smooth, and take out a trend."""

import numpy as np

days = np.arange(120.0)
readings = 0.05 * days + np.sin(2 * np.pi * days / 12)
readings[5::17] = np.nan
known = ~np.isnan(readings)
filled = np.interp(days, days[known], readings[known])
assert abs(np.nanmean(readings) - filled.mean()) < 0.1

smooth = np.convolve(filled, np.ones(12) / 12, mode="valid")
slope, _ = np.polyfit(days[: len(smooth)], smooth, 1)
assert np.round(slope, 2) == 0.05
rest = filled - slope * days
peaks = np.flatnonzero(np.diff(np.sign(np.diff(rest))) < 0) + 1
assert np.median(np.diff(peaks)) == 12
assert np.max(np.maximum.accumulate(rest) - rest) < 2.1
assert np.corrcoef(rest[12:], rest[:-12])[0, 1] > 0.99
