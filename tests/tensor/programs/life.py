"""A glider moves one cell diagonally in four generations."""

import numpy as np

board = np.zeros((8, 8), dtype=np.int8)
board[[0, 1, 2, 2, 2], [1, 2, 0, 1, 2]] = 1
start = board.copy()
for _ in range(4):
    near = sum(np.roll(board, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1)) - board
    board = ((near == 3) | (board == 1) & (near == 2)).astype(np.int8)
assert np.array_equal(np.argwhere(board), np.argwhere(start) + 1)
assert str(board[3]) == "[0 1 1 1 0 0 0 0]"
