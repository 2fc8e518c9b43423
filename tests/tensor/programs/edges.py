"""Find the outline of a disc, and equalise a picture's histogram."""

import numpy as np

y, x = np.mgrid[:32, :32]
picture = np.where(np.hypot(x - 16, y - 16) < 9, 180, 40 + x).astype(np.uint8)
padded = np.pad(picture.astype(np.int16), 1, mode="edge")
sobel = np.outer([1, 2, 1], [-1, 0, 1])
slopes = [
    sum(k[i, j] * padded[i : i + 32, j : j + 32] for i, j in np.ndindex(3, 3)) for k in (sobel, sobel.T)
]
rows, columns = np.where(np.hypot(*slopes) > 200)
assert abs(np.median(np.hypot(rows - 16, columns - 16)) - 9) < 0.5

counts, _ = np.histogram(picture.ravel(), bins=256, range=(0, 256))
table = np.round(255 * counts.cumsum() / picture.size).astype(np.uint8)
assert table[picture].max() == 255
assert np.dstack([picture] * 3).transpose(2, 0, 1).shape == (3, 32, 32)
