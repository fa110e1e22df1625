"""nk.Array's attributes, methods and operators."""

import copy
import operator

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.data import sample, whole_numbers
from support.layouts import Placed, put

import numkern as nk

ARITHMETIC = ["add", "sub", "mul", "floordiv", "mod", "pow", "and", "or", "xor", "matmul"]
ARITHMETIC += ["lshift", "rshift"]


def test_attributes(device):
    x = Placed(sample((2, 3, 4), "int16"), device, "sliced")
    for name in ("shape", "strides", "dtype", "ndim", "size", "nbytes"):
        assert getattr(x.array, name) == getattr(x.values, name), name
    assert isinstance(x.array.dtype, np.dtype)
    assert isinstance(x.array.device, nk.Device)
    assert len(x.array) == 2


@pytest.mark.parametrize(
    "call",
    [
        *("x.T", "x.mT", "x.ravel()", "x.T.ravel()", "x.copy()", "x.astype('int16')"),
        *("x.reshape(4, 6)", "x.reshape((-1, 2))", "x.reshape(24)"),
        *("x.transpose()", "x.transpose(1, 2, 0)", "x.transpose((1, 2, 0))"),
        *("x.sum()", "x.sum(1, keepdims=True)", "x.prod(axis=0)", "x.mean(0)", "x.var(0)"),
        *("x.max(-1)", "x.min(-1)", "x.argmax(-1)", "x.argmin()", "x.any(0)", "x.all()"),
        *("-x", "+x", "abs(x)", "~(x > 0)"),
    ],
)
def test_method(device, call):
    values = whole_numbers((2, 3, 4))
    result = eval(call, {"x": put(values, device)})
    assert isinstance(result, nk.Array)
    assert_same(result, eval(call, {"x": values}))


def test_std_method(device):
    values = sample((5, 37))
    assert_close(put(values, device).std(1, correction=1), values.std(1, ddof=1), rtol=1e-5)


@pytest.mark.parametrize("name", [*ARITHMETIC, "eq", "ne", "lt", "le", "gt", "ge"])
def test_operator(device, name):
    function = getattr(operator, f"__{name}__")
    a, b = whole_numbers((4, 4), "int32"), np.abs(whole_numbers((4, 4), "int32", seed=1))
    assert_same(function(put(a, device), put(b, device)), function(a, b))
    if name != "matmul":
        assert_same(function(put(a, device), 3), function(a, 3), "scalar on the right")
        assert_same(function(3, put(b, device)), function(3, b), "scalar on the left")


@pytest.mark.parametrize("name", ARITHMETIC)
def test_in_place_operator(device, name):
    function = getattr(operator, f"__i{name}__")
    a, b = whole_numbers((4, 4), "int32"), np.abs(whole_numbers((4, 4), "int32", seed=1))
    x = put(a, device)
    view = x[...]
    assert function(x, put(b, device)) is x
    assert_same(view, function(a, b))


def test_division(device):
    values = sample(5)
    x = put(values, device)
    assert_close(3 / x, 3 / values, rtol=5e-7)
    x /= 4
    assert_close(x, values / 4, rtol=5e-7)


def test_in_place_operator_keeps_dtype_and_shape(device):
    x = put(np.int32([1, 2]), device)
    with pytest.raises(TypeError, match="int32"):
        x += 0.5
    with pytest.raises(ValueError, match=r"\(2, 2\)"):
        x += put(np.int32([[1], [2]]), device)
    assert_same(x, np.int32([1, 2]))


def test_numpy_operand_on_the_left_gives_an_nk_array(device):
    values = sample(3)
    for left in [np.float32(2), *([values] if device == "cpu" else [])]:
        result = left - put(values, device)
        assert isinstance(result, nk.Array)
        assert_same(result, left - values)


def test_operator_leaves_unknown_types_to_themselves():
    class Other:
        def __radd__(self, left):
            return "mine"

    assert nk.ones(2) + Other() == "mine"
    with pytest.raises(TypeError):
        nk.ones(2) * "text"


def test_python_numbers(device):
    for value in (True, -3, 2**63 + 1, 0.1):
        item = put([[value]], device).item()
        assert (type(item), item) == (type(value), value)
    x = put(np.float32(2.5), device)
    assert (float(x), int(x), bool(x), f"{x:.2f}") == (2.5, 2, True, "2.50")
    assert [10, 20][put(1, device)] == 20
    for convert in (bool, nk.Array.item):
        with pytest.raises(ValueError, match=r"\(2,\)"):
            convert(put([1, 2], device))


def test_iteration(device):
    assert [row.numpy().tolist() for row in put([[1, 2], [3, 4]], device)] == [[1, 2], [3, 4]]
    with pytest.raises(TypeError, match="0-d"):
        iter(put(1, device))


def test_repr_shows_values_dtype_and_device(device):
    text = repr(put(np.int16([41, 42]), device))
    assert all(part in text for part in ("41, 42", "int16", device))


@pytest.mark.parametrize("duplicate", [nk.Array.copy, copy.copy, copy.deepcopy, operator.pos])
def test_copies_are_separate(device, duplicate):
    x = put(np.float32([1, 2]), device)
    other = duplicate(x)
    x[...] = 0
    assert_same(other, np.float32([1, 2]))


def test_to_device(device):
    values = sample((3, 4))
    there = nk.asarray(values).T.to_device(device)
    assert there.device.kind == device
    for other in nk.devices():
        moved = there.to_device(other)
        assert moved.device == other
        assert_same(moved, values.T)


def test_gpu_array_is_never_downloaded_in_silence(gpu):
    x = put(sample(3), gpu)
    for convert in (np.asarray, np.array, lambda x: np.array([x, x])):
        with pytest.raises(TypeError, match=r"numpy\(\)"):
            convert(x)
