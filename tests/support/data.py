"""Seeded inputs."""

import numpy as np

FLOATS = ("float16", "float32", "float64")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
DTYPES = ("bool", *INTEGERS, *FLOATS)
# One of each size and kind of store, for what only moves or compares values.
SOME_DTYPES = ("bool", "int8", "uint16", "int32", "uint32", "int64", "uint64", *FLOATS)
ONE_OF_EACH_SIZE = ("uint8", "float16", "float32", "int64")


def lengths_around(*widths):
    return sorted({width + step for width in widths for step in (-1, 0, 1)})


# Both sides of vector, warp, workgroup and block widths, and of where threads join in.
LENGTHS = (*lengths_around(2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096), 32769, 65535, 262147)


def sample(shape, dtype="float32", seed=0):
    """Ordinary floats, or integers of which half are small and half are from the whole range."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return np.asarray(2 * rng.standard_normal(shape), dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    limits = np.iinfo(dtype)
    small = rng.integers(max(limits.min, -9), 10, shape, dtype)
    large = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return np.where(rng.random(shape) < 0.5, small, large)


def uniform(low, high, shape, dtype="float32", seed=0):
    return np.asarray(np.random.default_rng(seed).uniform(low, high, shape)).astype(dtype)


def whole_numbers(shape, dtype="float32", seed=0):
    """Small and never 0, so that their sums are exact and show one lost or repeated term."""
    choices = [1, 2, 3] if np.dtype(dtype).kind == "u" else [-3, -2, -1, 1, 2, 3]
    return np.asarray(np.random.default_rng(seed).choice(np.array(choices, dtype), shape))


def random_bits(count, dtype, seed=0):
    """Floats of every exponent."""
    dtype = np.dtype(dtype)
    values = np.frombuffer(np.random.default_rng(seed).bytes(count * dtype.itemsize), dtype)
    # The C library treats a signalling NaN differently in pow, and NumPy never makes one.
    return np.where(np.isnan(values), dtype.type(np.nan), values)


def every_float16():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    return np.where(np.isnan(values), np.float16(np.nan), values)


def edge_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, info.smallest_subnormal, info.tiny, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 100]
        sizes = np.array([*sizes, 2.0**info.nmant + 1, info.max, np.inf], dtype)
        return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    values = {low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, high // 2, high // 2 + 1, high - 1, high}
    return np.array(sorted(value for value in values if value >= low), dtype)


def operands(*dtypes):
    """One vector for each dtype: every combination of their edge values, then ordinary ones."""
    grids = np.meshgrid(*map(edge_values, dtypes), indexing="ij")
    # One length for every dtype lets a GPU reuse its kernels.
    ordinary = max(1001 - grids[0].size, 101)
    return tuple(
        np.concatenate([grid.ravel(), sample(ordinary, grid.dtype, seed)])
        for seed, grid in enumerate(grids)
    )
