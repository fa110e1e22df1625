"""Chains of complex operations, and of their parts, are one kernel."""

import numpy as np
import pytest
from support.compare import assert_same
from support.graphs import check_compiled
from support.layouts import fetch, put

import numkern as nk


def whole_numbers(shape, dtype, seed):
    """Sums and products of these are exact."""
    real, imag = np.random.default_rng(seed).integers(-9, 10, (2, *shape))
    return (real + 1j * imag).astype(dtype)


def norm_of_product(a, b):
    product = a * b
    return product.real**2 + product.imag**2


def updated(a, b):
    a *= b.conj()
    a += a.imag
    return -a


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: a * np.conj(b) - (2 + 1j) * a + 1,
        lambda a, b: (a * b).imag * b + (a - b).real,
        lambda a, b: (a.T * b.T).real.T + 1j * a.imag,
        lambda a, b: np.where(a.real > b.imag, a * a, -b.conj()),
        lambda a, b: (a * b[0]).real.sum(axis=1),
        norm_of_product,
        updated,
    ],
)
def test_one_kernel(formula, dtype, device):
    a, b = (whole_numbers((7, 37), dtype, seed) for seed in (0, 1))
    check_compiled(formula, device, a, b, kernels=1)


def parts_swapped(a, b):
    c = a * b
    c.real, c.imag = c.imag.copy(), c.real.copy()
    a.imag = a.real + c.imag
    return c + a.real


def shifted_parts(a, b):
    c = a + b
    return c.imag[1:] * c.real[:-1] + c.real[::-1][1:]


def in_place_from_a_neighbour(a, b):
    a[1:] = a.imag[:-1] * b[1:]
    a[...] = a.real * 1j
    return a.imag + 1


@pytest.mark.parametrize("formula", [parts_swapped, shifted_parts, in_place_from_a_neighbour])
def test_parts_that_are_written_or_shifted(formula, device):
    check_compiled(formula, device, *(whole_numbers((50,), "complex64", seed) for seed in (0, 1)))


def wave(a, b):
    return abs(a * np.exp(1j * b.real) + b.conj() / (a + 20)) * np.sqrt(b)


def test_fused_functions_round_as_eager_ones(device):
    a, b = (put(whole_numbers((300,), "complex64", seed), device) for seed in (0, 1))
    graph = nk.trace(wave, a, b)
    assert graph.kernel_count == 1
    assert_same(graph(a, b), fetch(wave(a, b)))


def test_a_live_call_reads_the_right_part(device):
    @nk.compile
    def live(a, b, part):
        if a.real[0] < 100:
            return part(a * b) * part(a[1:2]) + b.imag

    a, b = (whole_numbers((1 << 15,), "complex64", seed) for seed in (0, 1))
    for part in (np.real, np.imag) * 2:
        assert_same(live(put(a, device), put(b, device), part), part(a * b) * part(a[1:2]) + b.imag)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_each_length_and_layout_on_the_cpu(dtype, cpu):
    for length in (*range(1, 36), 4099):
        a, b = (whole_numbers((3, length), dtype, seed) for seed in (0, 1))
        for x, y in ((a, b), (a[:, ::-1], b[0]), (a, b[:, :1]), (2j, b.T), (a.real, b)):
            for name in ("add", "subtract", "multiply"):
                assert_same(getattr(nk, name)(x, y), getattr(np, name)(x, y))
        assert_same(nk.conj(a), a.conj())
        assert_same(nk.abs(a), np.sqrt(a.real**2 + a.imag**2))
        expected = a * b
        assert_same(nk.multiply(a, b, out=a), expected)
