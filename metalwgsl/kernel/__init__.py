"""`Kernel`: arguments by name, grids, capture and replay, timing."""
