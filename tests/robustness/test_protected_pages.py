"""No CPU kernel touches a byte before or after its operands, where a page may be unmapped."""

import ctypes
import mmap

import numpy as np
import pytest
from support.cases import ROWS
from support.data import sample, whole_numbers
from support.graphs import assert_all_match, on
from support.other_cases import OTHERS

import numkern as nk
from numkern import nn

pytestmark = [pytest.mark.linux, pytest.mark.parametrize("edge", ["first", "last"])]


def fenced(values, edge):
    """A copy, in the same memory order, whose first or last byte touches a protected page."""
    if isinstance(values, list | tuple):
        return type(values)(fenced(x, edge) for x in values)
    if not isinstance(values, np.ndarray):
        return values
    page = mmap.PAGESIZE
    region = np.frombuffer(mmap.mmap(-1, (values.nbytes // page + 3) * page), np.uint8)
    for address in (region.ctypes.data, region[-page:].ctypes.data):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), ctypes.c_size_t(page), 0) == 0
    start = page if edge == "first" else region.size - page - values.nbytes
    copy = np.ndarray(values.shape, values.dtype, region, start, values.copy("K").strides)
    copy[...] = values
    return copy


def check_fenced(edge, function, *arguments, **options):
    expected = function(
        *[x.copy("K") if isinstance(x, np.ndarray) else x for x in arguments], **options
    )
    got = function(*fenced(arguments, edge), **options)
    assert_all_match(got, expected, "result")
    return expected


def check_fenced_with_out(edge, function, *arguments, **options):
    expected = check_fenced(edge, function, *arguments, **options)
    out = fenced(np.zeros_like(expected), edge)
    assert_all_match(function(*arguments, **options, out=out), expected, "out", 1e-3)


@pytest.mark.parametrize("case", ROWS, ids=lambda case: case.name)
def test_row(cpu, edge, case):
    for dtype in case.dtypes:
        arguments = case.arguments(dtype)
        try:
            case.function(*arguments, **case.options)
        except TypeError:
            continue
        for length in (1, 3, 13, 67, None) if case.elementwise else (None,):
            short = [x[:length] if isinstance(x, np.ndarray) else x for x in arguments]
            check = check_fenced_with_out if case.takes_out else check_fenced
            check(edge, case.function, *short, **case.options)


@pytest.mark.parametrize("name", OTHERS)
def test_other(cpu, edge, name):
    function, *arguments = OTHERS[name]
    check_fenced(edge, function, *on(None, arguments))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32"])
def test_products_and_transposes(cpu, edge, dtype):
    rng = np.random.default_rng(0)
    for _ in range(60):
        m, k, n = rng.choice([1, 2, 5, 7, 16, 17, 33, 95, 130], 3)
        a, b = (
            np.asarray(sample(s, dtype), order=rng.choice(["C", "F"])) for s in [(m, k), (k, n)]
        )
        check_fenced_with_out(edge, nk.matmul, a, b)
        check_fenced(edge, nk.copy, a, order="F" if a.flags.c_contiguous else "C")
        for reduction in (nk.sum, nk.var, nk.argmax, nk.softmax):
            check_fenced(edge, reduction, a, axis=int(rng.integers(2)))


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1)], ids=["nchw", "channels_last"])
def test_layers(cpu, edge, order):
    rng = np.random.default_rng(0)

    def images(*shape):
        return sample([shape[axis] for axis in order]).transpose(np.argsort(order))

    for _ in range(60):
        channels, filters = rng.choice([1, 3, 17, 40], 2).tolist()
        size, stride, groups = rng.choice([1, 3, 3, 5]), rng.choice([1, 1, 2]), 1
        if rng.random() < 0.25:
            groups = filters = channels
        x = images(rng.integers(1, 3), channels, *rng.integers(5, 36, 2))
        w = images(filters, channels // groups, size, size)
        window = {"stride": stride, "padding": rng.integers(size // 2 + 1)}
        y = check_fenced(edge, nn.conv2d, x, w, sample(filters), groups=groups, **window)
        check_fenced(edge, nn.conv2d_backward_data, y, w, x.shape, groups=groups, **window)
        check_fenced(edge, nn.conv2d_backward_filter, y, x, w.shape, groups=groups, **window)
        pooled = check_fenced(edge, nn.max_pool2d, x, size, **window)
        check_fenced(edge, nn.max_pool2d_backward, pooled, x, size, **window)
        check_fenced(edge, nn.avg_pool2d, x, size, **window)
        check_fenced(edge, nn.avg_pool2d_backward, pooled, x.shape, size, **window)
        check_fenced(edge, nn.batch_norm_backward, x, x, sample(channels))


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
def test_sorting_and_indexing(cpu, edge, dtype):
    def scattered(x, positions, values):
        x = nk.asarray(x)
        x[positions] = values
        np.add.at(x, positions, values)
        return x.numpy().copy()

    for length in (1, 3, 15, 17, 63, 65, 255, 1027, 70_001):
        x, mask = whole_numbers(length, dtype), sample(length, bool)
        positions = np.random.default_rng(length).integers(-length, length, length)
        for function in (nk.sort, nk.argsort, nk.median):
            check_fenced(edge, function, x)
        check_fenced(edge, nk.top_k, x, (length + 3) // 4)
        check_fenced(edge, nk.searchsorted, np.sort(x), x)
        check_fenced(edge, nk.flatnonzero, mask)
        check_fenced(edge, nk.extract, mask, x)
        check_fenced(edge, nk.take, np.stack([x, x, x], 1), np.array([2, 0]), axis=1)
        check_fenced(edge, scattered, x, positions, x[::-1].copy())
