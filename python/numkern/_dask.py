"""Tells Dask how to work with chunks that are nk.Arrays."""

import math
from typing import Any

import numpy as np

from . import _core as core
from ._core import Array
from ._import_hooks import when_imported


def _count(x: Array, axis: Any = None, keepdims: bool = False, dtype: Any = np.float64) -> Array:
    """How many elements a reduction takes for each result. Dask's own count would be NumPy's."""
    axes = range(x.ndim) if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, x.ndim)
    shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    return core.full(shape, math.prod(x.shape[i] for i in axes), dtype=dtype, device=x.device)


def _register_chunks(dask_array: Any) -> None:
    # Dask defers to any array type that it does not know, which would leave neither to act.
    dask_array.register_chunk_type(Array)
    dask_array.dispatch.numel_lookup.register(Array, _count)


when_imported("dask.array", _register_chunks)
# A cluster spills to disk by these sizes.
when_imported("dask.sizeof", lambda module: module.sizeof.register(Array, lambda x: x.nbytes))
