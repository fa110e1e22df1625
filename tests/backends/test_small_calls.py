"""Small contiguous calls on the CPU skip the prepared kernels, and those on a GPU may overlap."""

from functools import partial

import numpy as np
import pytest
from support.compare import assert_same
from support.data import edge_values, sample

import numkern as nk

UNARY = ["abs", "sign", "round", "exp", "isnan", "logical_not"]
BINARY = ["add", "subtract", "divide", "floor_divide", "maximum", "less", "atan2"]


def spaced(x):
    return np.repeat(x, 2, -1)[..., ::2] if isinstance(x, np.ndarray) else x


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "uint64"])
@pytest.mark.parametrize("shape", [(3,), (17,), (5, 13), (4096,), (4097,)], ids=str)
def test_as_with_strided_operands(cpu, dtype, shape):
    x, y = np.resize(edge_values(dtype), shape), sample(shape, dtype)
    calls = [(name, x) for name in UNARY]
    calls += [(name, *pair) for name in BINARY for pair in [(x, y), (x, 0.1), (3, x), (x, True)]]
    for name, *operands in calls:
        expected = getattr(nk, name)(*map(spaced, operands))
        assert_same(getattr(nk, name)(*operands), expected, name)
        out = np.zeros_like(expected)
        assert getattr(nk, name)(*operands, out=out) is out
        assert_same(out, expected, name)


@pytest.mark.parametrize("shift", [-40, -39, -1, 0, 1, 39, 40])
def test_out_that_overlaps_an_operand(cpu, shift):
    memory, y = sample(120), sample(40, seed=1)
    x, out = memory[40:80], memory[40 + shift : 80 + shift]
    expected = y - x
    assert_same(nk.subtract(y, x, out=out), expected)


def test_out_that_is_refused(cpu):
    x, out = sample(16), np.zeros(16, np.float32)
    with pytest.raises(ValueError, match="shape"):
        nk.add(x, x, out=out[:8])
    with pytest.raises(TypeError, match="same_kind"):
        nk.add(x, x, out=out.view(np.int32))
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        nk.add(x, x, out=out)
    assert not out.any()


@pytest.mark.parametrize("length", [16, 300_000])
def test_each_queued_call_sees_the_one_before(gpu, length):
    """On CUDA a kernel may start before the last has retired."""

    def run(x, upload):
        for step in range(40):
            x = (x[::-1] + x.max() + upload(np.full(1, step, np.int32))) % 1009
        return x

    x = np.arange(length, dtype=np.int32)
    upload = partial(nk.asarray, device=gpu)
    assert_same(run(upload(x), upload), run(x, np.asarray))
