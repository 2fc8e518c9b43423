import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import assert_like_numpy, sample

TABLE = sample((3, 4))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("repeat", (TABLE, 2)),
        ("repeat", (TABLE.T, 0, 1)),
        ("repeat", (TABLE, np.int32([2, 0, 0, 3]), -1)),
        ("repeat", (TABLE, [0, 0, 0], 0)),
        ("repeat", (TABLE[:0], np.int64([]), 0)),
        ("repeat", (np.float32(3), np.uint8([4]))),
        ("compress", (np.int32([0, 2, 1]), TABLE, 1)),
        ("extract", (TABLE > 50, TABLE)),
        ("choose", (np.int32([2, 0, 1, 1]), [TABLE, TABLE[0], TABLE[:, :1]])),
        ("ix_", ([0, 2], np.array([True, False, True]), [])),
        ("unravel_index", (np.int64([[0, 23], [7, 12]]), (2, 3, 4))),
        ("ravel_multi_index", ((np.int32([[0], [2]]), [3, 1]), (3, 4))),
        ("take", (TABLE, np.int32([-7, 9]), 1)),
    ],
)
def test_picking_matches_numpy(interpreter, name, arguments):
    assert_like_numpy(name, *arguments, **({"mode": "wrap"} if name == "take" else {}))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mw.repeat(TABLE, -1), "0 or more"),
        (lambda: mw.repeat(TABLE, mw.asarray([5, -1, 5]), 0), "0 or more"),
        (lambda: mw.repeat(TABLE, [1, 2], 0), "one count or 3"),
        (lambda: mw.repeat(TABLE, [2**31 - 2, 2**31 - 2, 9], 0), "can handle"),
        (lambda: mw.unravel_index(mw.asarray([12]), (3, 4)), "from 0 to 11"),
        (lambda: mw.ravel_multi_index(([0], [-1]), (3, 4)), "from 0 to 3"),
    ],
)
def test_bad_counts_and_positions_are_named(interpreter, call, message):
    with pytest.raises(mw.GpuError, match=message):
        call()
