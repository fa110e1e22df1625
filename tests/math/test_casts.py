"""Every pair of dtypes."""

import numpy as np
import pytest
from support.check import check
from support.data import DTYPES, INTEGERS, edge_values, every_float16, random_bits, sample


@np.errstate(all="ignore")
def hard_to_cast(dtype):
    """Values at the limits of every other dtype, and at the ties of each narrower float."""
    dtype = np.dtype(dtype)
    parts = [edge_values(dtype), sample(300, dtype)]
    if dtype.kind in "iu":
        # Just past a tie, where rounding first to a float of middle width goes wrong.
        ties = [(1 << top) + (1 << top - bits) for bits in (11, 24, 53) for top in range(bits, 64)]
        near = [value + step for value in [*ties, 65504, 65520] for step in (-1, 0, 1)]
        parts += [np.array(near, np.uint64).astype(dtype), -np.array(near, np.uint64).astype(dtype)]
        parts += [edge_values(other).astype(dtype) for other in INTEGERS]
    elif dtype == np.float16:
        parts.append(every_float16())
    elif dtype.kind == "f":
        points = [edge_values(other).astype(dtype) for other in DTYPES]
        for narrow in (np.float16, np.float32):
            below = random_bits(300, narrow)
            points.append(below.astype(dtype) / 2 + np.nextafter(below, np.inf).astype(dtype) / 2)
        points = np.concatenate([*points, np.array([65520, 2.0**-25, 2.0**-150], dtype)])
        parts += [points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf)]
        parts += [random_bits(1000, dtype), 100 * sample(300, dtype)]
    return np.concatenate(parts)


@pytest.mark.parametrize("target", DTYPES)
@pytest.mark.parametrize("source", DTYPES)
def test_cast(device, source, target):
    check("astype", device, hard_to_cast(source), np.dtype(target).type)


@pytest.mark.parametrize("layout", ["offset", "sliced", "reversed"])
@pytest.mark.parametrize(("source", "target"), [("int8", "float64"), ("float32", "uint16")])
def test_cast_of_a_view(device, source, target, layout):
    check("astype", device, hard_to_cast(source), np.dtype(target).type, layout=layout)
