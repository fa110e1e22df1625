"""matmul over shapes that reach each form of kernel."""

import itertools

import numpy as np
import pytest
from support.cases import factors
from support.check import check
from support.compare import assert_close, assert_same
from support.data import sample, whole_numbers
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, put

import numkern as nk

# m, k, n
SIZES = {
    "one": (1, 1, 1),
    "tiny": (3, 5, 2),
    "small": (17, 33, 15),
    "whole_tiles": (128, 64, 256),
    "edge_tiles": (131, 67, 197),
    "several_blocks": (290, 530, 270),
    "wide": (13, 9, 4201),
    "tall": (4201, 9, 13),
    "deep": (5, 20011, 7),
    "outer": (130, 1, 70),
    "row_by_matrix": (1, 515, 259),
    "matrix_by_column": (259, 515, 1),
    "few_rows": (4, 260, 300),
    "dot": (1, 70001, 1),
}
ORDERS = list(itertools.product(["contiguous", "transposed"], repeat=2))


def check_product(device, a_shape, b_shape, dtype="float32", **keywords):
    check("matmul", device, *factors(a_shape, b_shape)(dtype), **keywords)


@pytest.mark.parametrize("orders", ORDERS, ids="-".join)
@pytest.mark.parametrize("size", SIZES)
def test_each_size_and_order(device, size, orders):
    m, k, n = SIZES[size]
    out = np.full((m, n), np.nan, np.float32)
    check_product(device, (m, k), (k, n), layout=orders, out=out)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "int64"])
@pytest.mark.parametrize("size", ["edge_tiles", "deep", "row_by_matrix", "matrix_by_column"])
def test_each_dtype(device, size, dtype):
    m, k, n = SIZES[size]
    check_product(device, (m, k), (k, n), dtype, out=np.ones((m, n), dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_edge_of_a_register_tile(cpu, dtype):
    a, b = whole_numbers((130, 70), dtype), whole_numbers((70, 200), dtype, seed=1)
    whole = a @ b
    for start_m, start_n in [(0, 0), (96, 128)]:
        for m, n in itertools.product(range(start_m + 1, start_m + 17), range(1, 67)):
            x, y = a[:m], b[:, : start_n + n]
            assert_same(nk.matmul(x, y), whole[:m, : start_n + n], f"{x.shape} by {y.shape}")


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
@pytest.mark.parametrize(("m", "k"), [(100, 512), (1100, 1030)])
def test_a_packed_left_operand_serves_several_passes(cpu, dtype, m, k):
    a, b = whole_numbers((k, m), dtype).T, whole_numbers((k, 531), dtype, seed=1)
    whole = (a.astype(np.float64) @ b).astype(dtype)
    for n in (64, 65, 128, 129, 531):
        assert_same(nk.matmul(a, b[:, :n]), whole[:, :n], f"{n} columns")
    assert_same(nk.blas.gemm(a, b, alpha=2), 2 * whole)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rows_that_lie_a_power_of_two_apart(cpu, dtype):
    a, b = whole_numbers((55, 1024), dtype), whole_numbers((1024, 1030), dtype, seed=1)
    for m, n in itertools.product((24, 25, 55), (1023, 1024, 1030)):
        assert_same(nk.matmul(a[:m], b[:, :n]), a[:m] @ b[:, :n], f"{m} by {n}")


@pytest.mark.parametrize("layout", [name for name in LAYOUTS[1:] if name != "transposed"])
def test_each_layout(device, layout):
    check_product(device, (2, 68, 36), (2, 36, 72), layout=layout)
    check_product(device, (68, 36), (36,), layout=layout)


@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS[1:])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_each_layout_of_out(device, dtype, layout):
    out = np.ones((2, 67, 35), dtype)
    check_product(device, (2, 67, 20), (2, 20, 35), dtype, out=out, out_layout=layout)


@pytest.mark.parametrize(
    "shapes",
    [
        ((7,), (7,)),
        ((7,), (7, 5)),
        ((5, 7), (7,)),
        ((7,), (3, 7, 5)),
        ((2, 3, 5, 7), (7,)),
        ((3, 5, 7), (7, 4)),
        ((5, 7), (3, 7, 4)),
        ((1, 5, 7), (3, 7, 4)),
        ((2, 1, 5, 7), (3, 7, 4)),
        ((2, 1, 3, 5, 7), (1, 4, 1, 7, 6)),
        ((3, 130, 40), (3, 40, 129)),
        ((1000, 3, 3), (1000, 3, 1)),
        ((0, 7), (7, 4)),
        ((5, 7), (7, 0)),
        ((5, 0), (0, 4)),
        ((0,), (0,)),
        ((0, 5, 7), (7, 4)),
    ],
    ids=str,
)
def test_vectors_batches_and_empty_operands(device, shapes):
    check_product(device, *shapes)


# cuda copies a small operand whose batch axes do not merge, and takes a large one in several calls.
@pytest.mark.parametrize("interleaved", ["a", "b", "out", "a b out"])
@pytest.mark.parametrize(("m", "k", "n"), [(40, 33, 20), (1030, 20, 1030), (20, 1030, 1030)])
def test_heads_that_lie_between_the_rows(device, m, k, n, interleaved):
    def place(name, values):
        if name not in interleaved.split():
            return put(values, device)
        return put(np.ascontiguousarray(values.swapaxes(1, 2)), device).swapaxes(1, 2)

    a, b = whole_numbers((2, 3, m, k), "float32"), whole_numbers((2, 3, k, n), "float32", seed=1)
    out = place("out", np.full((2, 3, m, n), np.nan, np.float32))
    nk.matmul(place("a", a), place("b", b), out=out)
    assert_same(out, a @ b)


@pytest.mark.parametrize(
    "dtypes", [("float16", "float32"), ("int8", "uint8"), ("int32", "float32")]
)
def test_mixed_dtypes(device, dtypes):
    check("matmul", device, whole_numbers((9, 21), dtypes[0]), whole_numbers((21, 19), dtypes[1]))


@pytest.mark.parametrize("size", ["small", "edge_tiles", "matrix_by_column"])
def test_special_values_stay_in_their_rows_and_columns(device, size):
    m, k, n = SIZES[size]
    a, b = factors((m, k), (k, n))("float32")
    a[1, -1], a[-1, 0], a[3, 2] = np.inf, np.nan, -np.inf
    b[2, 0] = 0
    check("matmul", device, a, b)


def test_float16_accumulates_in_float32(device):
    a, b = np.ones((33, 5000), np.float16), np.ones((5000, 35), np.float16)
    assert_same(nk.matmul(put(a, device), put(b, device)), np.full((33, 35), 5000, np.float16))


def test_tf32_narrows_operands_on_cuda_alone(device):
    a, b = sample((128, 128)), sample((128, 128), seed=1)
    expected = a.astype(np.float64) @ b
    bound = (2e-3 if device == "cuda" else 1e-5) * np.abs(expected).max()
    assert_close(nk.matmul(put(a, device), put(b, device), precision="tf32"), expected, atol=bound)


@pytest.mark.parametrize("value", [0.1, 1.3])
@pytest.mark.parametrize(("side", "k"), [(1, 2**17), (96, 2**14)])
def test_equal_terms_do_not_drift(device, side, k, value):
    # Equal terms round alike, so their errors add up where random ones would cancel.
    a = nk.full((side, k), value, dtype="float32", device=device)
    b = nk.ones((k, side), dtype="float32", device=device)
    assert np.abs((a @ b).numpy() / (k * float(np.float32(value))) - 1).max() <= 1e-5
