"""Inputs that array libraries have got wrong."""

import numpy as np
import pytest
from support.check import check
from support.compare import assert_close, assert_same
from support.data import sample, uniform, whole_numbers
from support.layouts import fetch, put
from support.process import run_python

import numkern as nk

LENGTHS = (1, 3, 4, 7, 9, 16, 17, 63, 65, 255, 256, 257, 1025)


@pytest.mark.parametrize(
    ("name", "arguments", "expected", "rtol"),
    [
        ("tanh", [44], 1, 0),
        ("tanh", [45], 1, 0),
        ("tanh", [1000], 1, 0),
        ("exp", [88.5], 2.723088e38, 2e-6),
        ("sin", [1e-7], 1e-7, 2e-6),
        ("cos", [1e8], -0.36338509, 2e-6),
        ("pow", [-2, 3], -8, 1e-5),
        ("round", [-2.5], -2, 0),
        ("clip", [np.nan, 0, 1], np.nan, 0),
    ],
    ids=str,
)
def test_known_value(device, name, arguments, expected, rtol):
    for length in LENGTHS:
        result = getattr(nk, name)(*(put(np.full(length, x, "float32"), device) for x in arguments))
        assert_close(result, np.full(length, expected), rtol=rtol, what=f"length {length}")


def test_gelu_far_below_zero(device):
    x = put(np.float32([-1e4, -3e38]), device)
    for approximate in ("none", "tanh"):
        assert_close(nk.gelu(x, approximate=approximate), [0, 0])


@pytest.mark.parametrize("name", ["sin", "cos", "exp"])
def test_float64_is_not_computed_in_float32(device, name):
    check(name, device, uniform(-3, 3, 1001, "float64"))


def test_more_batches_than_a_grid_axis_holds(device):
    a, b = whole_numbers((70000, 4, 5)), whole_numbers((70000, 5, 6), seed=1)
    assert_same(nk.matmul(put(a, device), put(b, device)), a @ b)


def test_more_workgroups_than_a_grid_axis_holds(device):
    # 65,536 workgroups of 256 threads, one element each if the view is reversed.
    x = np.resize(np.arange(251, dtype=np.uint8), (1 << 24) + 77)
    assert_same(nk.add(put(x, device)[::-1], 1), x[::-1] + 1)
    rows = whole_numbers((70001, 40))
    assert_same(nk.sum(put(rows, device), 1), rows.sum(1))
    assert_close(nk.softmax(put(rows, device)).numpy().sum(1), np.ones(70001), rtol=1e-5)


@pytest.mark.parametrize("dtype", ["bool", "uint16", "float64"])
def test_round_trip_of_any_byte_count(device, dtype):
    for length in (0, 1, 2, 3, 5, 257):
        x = sample(length, dtype)
        assert_same(put(x, device), x)
        assert_same(put(x, device)[1:], x[1:])


def test_first_half_in_and_second_half_out(device):
    for length in LENGTHS:
        values = sample(2 * length)
        x = put(values, device)
        nk.negative(x[:length], out=x[length:])
        assert_same(x, np.concatenate([values[:length], -values[:length]]))


def test_reversed_in_and_reversed_out(device):
    for length in LENGTHS:
        x = sample(length)
        check("negative", device, x, layout="reversed", out=np.ones_like(x), out_layout="reversed")


def test_adding_its_own_transpose(device):
    for side in (3, 17, 257):
        values = sample((side, side))
        a = put(values, device)
        a += a.T
        assert_same(a, values + values.T)


def test_read_only_out(device):
    values = sample(5)
    out = nk.broadcast_to(put(values, device), (5,))
    with pytest.raises(ValueError, match="read-only"):
        nk.exp(out, out=out)
    assert_same(out, values)


def test_mean_of_twenty_million_rows(device):
    shape = (20_000_000, 2)
    if device == "wgpu":
        ones = nk.broadcast_to(nk.ones(2, dtype=nk.float32, device=device), shape)
    else:
        ones = nk.ones(shape, dtype=nk.float32, device=device)
    assert_same(nk.mean(ones, 0), np.float32([1, 1]))


def test_argmax_gives_the_first_nan_or_tie(device):
    assert nk.argmax(put(np.float32([3, np.nan, 1, 5]), device)).item() == 1
    assert nk.argmax(put(np.zeros(2001, np.float32), device)).item() == 0
    assert nk.argmax(put(np.float32([-0.0, 0.0]), device)).item() == 0


@pytest.mark.parametrize("length", [127, 128])
def test_softmax_of_minus_infinity(device, length):
    x = np.full(length, -np.inf, np.float32)
    assert_same(nk.softmax(put(x, device)), np.full_like(x, np.nan))


def test_gemm_with_beta_zero_never_reads_out(device):
    for side in (3, 64, 129):
        a = whole_numbers((side, side))
        out = put(np.full_like(a, np.nan), device)
        assert_same(nk.blas.gemm(put(a, device), put(a, device), beta=0, out=out), a @ a)


def test_product_over_an_empty_axis(device):
    a, b = (nk.ones(shape, dtype=nk.float32, device=device) for shape in [(3, 2, 0), (3, 0, 3)])
    out = put(np.full((3, 2, 3), np.nan, np.float32), device)
    assert_same(nk.matmul(a, b, out=out), np.zeros((3, 2, 3), np.float32))


def test_product_is_not_narrowed(device):
    a, b = sample((512, 512)), sample((512, 512), seed=1)
    expected = a.astype(np.float64) @ b
    error = fetch(nk.matmul(put(a, device), put(b, device))) - expected
    assert np.linalg.norm(error) / np.linalg.norm(expected) < 1e-6


@pytest.mark.linux
@pytest.mark.resident
def test_many_calls_without_a_read_keep_memory_flat(device):
    code = f"""
        import os

        def resident_bytes():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        x = nk.zeros(16, dtype=nk.float32, device="{device}")
        for step in range(100_000):
            if step == 10_000:
                before = resident_bytes(), nk.memory.stats("{device}").system_allocations
            x = x + 1
        after = resident_bytes(), nk.memory.stats("{device}").system_allocations
        print(after[0] - before[0], after[1] - before[1], int(x[0]))
    """
    growth, allocations, total = map(int, run_python(code).split())
    assert (allocations, total) == (0, 100_000)
    assert growth < 16 << 20
