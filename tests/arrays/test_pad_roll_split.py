"""pad, roll, split, tril and triu."""

import itertools

import numpy as np
import pytest
from support.check import check
from support.compare import assert_same
from support.data import sample
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, put

import numkern as nk

MODES = ("constant", "edge", "reflect", "wrap")


@pytest.mark.parametrize("mode", MODES)
def test_pad_by_every_width(device, mode):
    widths = (0, 1, 2, 3, 5, 23)
    for length, before, after in itertools.product((1, 2, 3, 4), widths, widths):
        check("pad", device, sample(length), (before, after), mode=mode)
    check("pad", device, sample((2, 1, 3), "uint8"), ((5, 1), (2, 2), (0, 7)), mode=mode)
    check("pad", device, sample((0, 3)), ((0, 0), (1, 2)), mode=mode)
    check("pad", device, sample(()), 2, mode=mode)


@pytest.mark.parametrize("form", [2, (2,), (1, 2), [[1, 2]], [[1], [2]], ((0, 1), (2, 3))])
def test_pad_argument_forms(device, form):
    x = sample((2, 3))
    for given in (form, np.array(form)):
        assert_same(nk.pad(put(x, device), given), np.pad(x, given))
        got = nk.pad(put(x, device), 1, constant_values=given)
        assert_same(got, np.pad(x, 1, constant_values=given))


def test_pad_by_axis_and_with_a_constant_on_the_device(device):
    x = sample((2, 3), "int32")
    got = nk.pad(put(x, device), {-1: (1, 2)}, constant_values=(put(np.int32(7), device), 2.5))
    assert_same(got, np.pad(x, ((0, 0), (1, 2)), constant_values=(7, 2)))
    check("pad", device, sample((0, 2)), 1, constant_values=np.nan)


@pytest.mark.parametrize(
    ("shift", "axis"),
    [
        *((shift, axis) for shift in (0, 1, -1, 7, -(2**63)) for axis in (None, -2)),
        *(((1, 2), None), ((1, 2), 1), (1, (0, 2)), ((1, -2, 3), (2, 0, 2)), ((), ())),
    ],
)
def test_roll(device, shift, axis):
    for shape in [(3, 4, 5), (3, 0, 5)]:
        check("roll", device, sample(shape), shift, axis=axis)


@pytest.mark.parametrize("name", ["tril", "triu"])
def test_triangles(device, name):
    for shape, k in itertools.product([(3, 5), (5, 3), (4,), (2, 0, 3)], (-9, -3, -1, 0, 2, 5)):
        check(name, device, sample(shape), k=k)
    check(name, device, np.full((70, 70), np.nan, np.float32))
    check(name, device, sample((3, 3), "bool"))
    x = sample((3, 5))
    for k in (2**63 - 1, -(2**63)):
        assert_same(getattr(nk, name)(put(x, device), k=k), getattr(np, name)(x, np.sign(k) * 9))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout(device, layout):
    x = sample((3, 4, 5))
    to = layout if layout in WRITABLE_LAYOUTS else "contiguous"
    for name, arguments, options in [
        ("pad", (2,), {"mode": "wrap"}),
        ("pad", (1,), {}),
        ("roll", (7,), {}),
        ("roll", (1,), {"axis": (0, 2)}),
        ("triu", (), {}),
    ]:
        out = np.ones_like(getattr(np, name)(x, *arguments, **options))
        check(name, device, x, *arguments, layout=layout, out=out, out_layout=to, **options)


def test_out_overlaps_the_input(device):
    values = sample((5, 5))
    for call in (
        lambda xp, x, **out: xp.roll(x, 2, 0, **out),
        lambda xp, x, **out: xp.roll(x, 2, **out),
        lambda xp, x, **out: xp.pad(x[:3, 2:], 1, mode="reflect", **out),
        lambda xp, x, **out: xp.pad(x[:3, :3], 1, constant_values=x[1, 1, ...], **out),
        lambda xp, x, **out: xp.tril(x.T, **out),
    ):
        x = put(values, device)
        assert call(nk, x, out=x) is x
        assert_same(x, call(np, values))


@pytest.mark.parametrize("cuts", [1, 3, [], [2, 5], (4, 1, -1, 99), np.arange(20), range(1, 3)])
def test_split(device, cuts):
    values = sample((2, 6))
    for x in (put(values, device), values):
        parts = nk.split(x, cuts, -1)
        for got, expected in zip(parts, np.split(values, cuts, -1), strict=True):
            assert type(got) is type(x)
            assert_same(got, expected)


def test_split_gives_views(device):
    x = nk.zeros(4, dtype=nk.float32, device=device)
    nk.split(x, 2)[1][...] = 1
    assert_same(x, np.float32([0, 0, 1, 1]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("nk.pad(x, -1)", ValueError, "negative"),
        ("nk.pad(x, 1.5)", TypeError, "integer"),
        ("nk.pad(x, (1, 2, 3))", ValueError, "pair"),
        ("nk.pad(x, [(1, 1)] * 3)", ValueError, "pair"),
        ("nk.pad(x, 2**62)", ValueError, "too large"),
        ("nk.pad(x, 1, mode='mean')", ValueError, "mode"),
        ("nk.pad(x, 1, mode='edge', constant_values=1)", ValueError, "constant_values"),
        ("nk.pad(x, 1, constant_values=nk.ones(2))", ValueError, "constant"),
        ("nk.pad(x[:0], 1, mode='wrap')", ValueError, "empty"),
        ("nk.pad(x[:, :1] + 1, (0, 0), constant_values=300, out=x[:, :1])", OverflowError, "300"),
        ("nk.roll(x, (1, 2, 3), (0, 1))", ValueError, "do not match"),
        ("nk.roll(x, 1, 2)", np.exceptions.AxisError, "axis"),
        ("nk.split(x, 2, 1)", ValueError, "equal sections"),
        ("nk.split(x, 0)", ValueError, "equal sections"),
        ("nk.split(x[:0], 2**62)", MemoryError, "split"),
        ("nk.split(x, [0.5])", TypeError, "integer"),
        ("nk.tril(x[0, 0])", ValueError, "dimension"),
    ],
)
def test_refusals(call, error, message):
    x = np.zeros((2, 3), np.int8)
    with pytest.raises(error, match=message):
        eval(call, {"nk": nk, "x": x})
    assert not x.any()
