"""Running a kernel over a Dask array. Dask does the scheduling."""

from importlib.util import find_spec

if find_spec("dask") is None:
    raise ImportError('metalwgsl.dask needs Dask. In a checkout, run: pip install ".[dask]"')

from metalwgsl.dask.blocks import Block
from metalwgsl.dask.mapping import map_blocks

__all__ = ["Block", "map_blocks"]
