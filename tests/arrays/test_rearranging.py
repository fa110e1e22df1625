"""Views, joins and take."""

import numpy as np
import pytest
from support.check import check
from support.compare import assert_same
from support.data import INTEGERS, ONE_OF_EACH_SIZE, sample
from support.layouts import LAYOUTS, put

import numkern as nk


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("reshape", [(5, -1)]),
        ("permute_dims", [(-1, 0, 1)]),
        ("matrix_transpose", []),
        ("expand_dims", [(0, -1)]),
        ("squeeze", []),
        ("flip", []),
        ("flip", [(0, -1)]),
    ],
)
def test_writes_through_a_view_reach_its_base(device, name, arguments):
    expected = sample((3, 1, 5))
    base = put(expected, device)
    for module, x in [(nk, base), (np, expected)]:
        getattr(module, name)(x, *arguments)[..., 0] = 7
    assert_same(base, expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reshape_reads_in_row_major_order(device, layout):
    for shape in (-1, (4, 3, 2, 5), (6, 20)):
        check("reshape", device, sample((4, 6, 5)), shape, layout=layout)


def test_broadcast_to_is_a_read_only_view(device):
    x = put(sample(3), device)
    view = nk.broadcast_to(x, (2, 3))
    assert view.strides == (0, 4)
    with pytest.raises(ValueError, match="read-only"):
        view[0][1] = 0
    assert not nk.broadcast_to(np.ones(3), (3,)).flags.writeable


@pytest.mark.parametrize("axis", [0, -1, None])
def test_concat(device, axis):
    shapes = [(3, 3), (0, 3), (5, 3)] if axis == 0 else [(3, 3), (3, 0), (3, 5)]
    check("concat", device, [sample(s, "int8") for s in shapes], axis=axis)
    mixed = [sample(s, d) for s, d in zip(shapes, ["int8", "float32", "bool"], strict=True)]
    check("concat", device, mixed, axis=axis, layout=("reversed", "transposed"))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_stack(device, axis):
    check("stack", device, [sample((3, 5), seed=seed) for seed in range(40)], axis=axis)


def test_stack_of_zero_dimensional_arrays(device):
    check("stack", device, [sample((), seed=seed) for seed in range(3)])


def indices(shape, extent, dtype="int64"):
    low = 0 if dtype.startswith("u") else -extent
    return np.asarray(np.random.default_rng(0).integers(low, extent, shape, dtype))


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("shape", [(), (0,), (67,), (2, 3)], ids=str)
def test_take(device, shape, axis):
    check("take", device, sample((7, 7, 7)), indices(shape, 7), axis=axis)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_take_with_each_index_dtype(device, dtype):
    check("take", device, sample(100), indices(67, 100, dtype))


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_take_from_each_layout(device, layout):
    check("take", device, sample((5, 9, 4)), indices(11, 9), axis=1, layout=layout)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_take_of_many_rows(device, dtype):
    out = np.ones((3001, 37), dtype)
    x, rows = sample((500, 37), dtype), indices(3001, 500)
    check("take", device, x, rows, axis=0, out=out, out_layout="offset")


def test_take_with_a_list_or_a_number(device):
    values = sample(5)
    for chosen in ([4, -5], [], 2):
        assert_same(nk.take(put(values, device), chosen), np.take(values, chosen))
