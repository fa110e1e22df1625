"""Result dtypes and values for mixed operands, as NumPy 2 has them."""

import itertools

import numpy as np
import pytest
from support.check import check
from support.compare import assert_same
from support.data import DTYPES, edge_values, operands, sample
from support.layouts import put

import numkern as nk

COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
ONE_OF_EACH_RULE = ["add", "subtract", "divide", "floor_divide", "atan2", "maximum", "less"]
ONE_OF_EACH_RULE += ["logical_xor", "bitwise_or"]
PYTHON_SCALARS = [True, 3, -3, 1000, 2**31, 2**63 - 1, -0.1, 1e300, float("nan")]
NUMPY_SCALARS = [np.True_, np.int8(-3), np.uint64(2**63), np.float16(0.1), np.float64(0.1)]


@pytest.mark.parametrize("name", ONE_OF_EACH_RULE)
def test_every_pair_of_dtypes(cpu, name):
    for dtypes in itertools.product(DTYPES, repeat=2):
        check(name, cpu, *operands(*dtypes))


@pytest.mark.parametrize(
    "dtypes",
    [
        ("bool", "int8"),
        ("int8", "uint8"),
        ("int32", "uint32"),
        ("uint16", "uint64"),
        ("int64", "uint64"),
        ("uint8", "float16"),
        ("int16", "float16"),
        ("int32", "float32"),
        ("float16", "float64"),
    ],
    ids="-".join,
)
def test_mixed_dtypes(device, dtypes):
    check("subtract", device, *operands(*dtypes))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int32"])
def test_function_of_integers(device, dtype):
    check("exp", device, *operands(dtype))


@pytest.mark.parametrize("name", ONE_OF_EACH_RULE)
def test_every_dtype_with_every_scalar(cpu, name):
    for dtype, scalar in itertools.product(DTYPES, PYTHON_SCALARS + NUMPY_SCALARS):
        check(name, cpu, edge_values(dtype), scalar)
        check(name, cpu, scalar, edge_values(dtype))


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "float16", "float32", "float64"])
def test_scalars_reach_the_kernel(device, dtype):
    (x,) = operands(dtype)
    for scalar in (3, -3, 100, 2**40 + 1, 0.1):
        check("subtract", device, scalar, x)
    check("subtract", device, x, np.dtype(dtype).type(7))


def test_zero_dimensional_array_is_not_weak(device):
    check("multiply", device, sample(37), np.array(0.1))
    check("multiply", device, np.array(100, np.int16), sample(37, "int8"))


@pytest.mark.parametrize("name", COMPARISONS)
def test_int64_against_uint64_is_exact(device, name):
    signed = np.array([-1, 0, 2**53, 2**53 + 1, 2**63 - 1, -(2**63)], np.int64)[:, None]
    unsigned = np.array([0, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1], np.uint64)
    check(name, device, signed, unsigned)
    check(name, device, unsigned, signed)


@pytest.mark.parametrize("name", COMPARISONS)
def test_comparison_with_an_integer_out_of_range(device, name):
    for dtype, scalar in itertools.product(["uint8", "int64"], [-1, 256, 2**63, 2**70, -(2**70)]):
        check(name, device, edge_values(dtype), scalar)
        check(name, device, scalar, edge_values(dtype))


@pytest.mark.parametrize(("dtype", "scalar"), [("int8", 128), ("uint32", -1), ("int64", 2**63)])
def test_arithmetic_with_an_integer_out_of_range(device, dtype, scalar):
    with pytest.raises(OverflowError, match=rf"add.*{scalar}.*{dtype}"):
        nk.add(put(sample(3, dtype), device), scalar)


def test_largest_python_integers(device):
    check("subtract", device, edge_values("uint64"), 2**64 - 1)
    check("subtract", device, sample(5), 2**70)


def test_where_promotes_its_branches_alone(device):
    condition = np.float32([0, -0.0, np.nan, 0.5])
    check("where", device, condition, sample(4, "int8"), 7)
    check("where", device, condition, 1, 0.5)
    check("where", device, True, sample(4, "uint8"), sample(4, "int8"))


def test_clip_bounds(device):
    x = edge_values("int8")
    for low, high in [(None, 3), (-3, None), (None, None), (5, -5), (-1000, 1000), (-0.5, 2.5)]:
        check("clip", device, x, low, high)
    check("clip", device, sample(5), np.nan, 1)


def test_scalars_alone_give_numpy_scalars():
    for name, arguments in [("add", (1, 2)), ("add", (1, np.float32(2))), ("less", (1, 2.5))]:
        result, expected = getattr(nk, name)(*arguments), getattr(np, name)(*arguments)
        assert (type(result), result) == (type(expected), expected)


def test_lists_go_with_any_device(device):
    x = sample(3)
    assert_same(nk.add(put(x, device), [1, 2, 3]), np.add(x, [1, 2, 3]))
    assert_same(nk.subtract([[0.5], [1.5]], put(x, device)), np.subtract([[0.5], [1.5]], x))


def test_dtype_names():
    assert [np.dtype(getattr(nk, name)).name for name in DTYPES] == list(DTYPES)
