"""Complex arrays are copied, cast, chosen between and taken apart, bit for bit."""

import numpy as np
import pytest

import numkern as nk

DTYPES = [np.complex64, np.complex128]


def sample(shape, dtype):
    parts = np.random.default_rng(0).normal(size=(*shape, 2)).astype(np.finfo(dtype).dtype)
    parts.reshape(-1)[:4] = [-0.0, np.inf, np.nan, 0.0]
    return parts.view(dtype)[..., 0]


def same_bits(ours, theirs):
    ours = ours.numpy()
    return ours.dtype == theirs.dtype and ours.tobytes() == theirs.tobytes()


@pytest.mark.parametrize("shape", [(3,), (67, 129), (300, 258)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_copies_and_parts(device, dtype, shape):
    z = sample(shape, dtype)
    x = nk.asarray(z, device=device)
    assert same_bits(nk.copy(x.T, order="C"), z.T)
    assert same_bits(nk.copy(x[::-2]), z[::-2])
    assert same_bits(nk.copy(x.real), z.real)
    assert same_bits(nk.copy(x.imag), z.imag)
    assert same_bits(nk.where(x.real > 0, x, x.imag), np.where(z.real > 0, z, z.imag))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("other", [np.bool, np.int16, np.float16, np.float64, *DTYPES])
def test_casts_to_complex(device, dtype, other):
    values = np.arange(-40, 40).astype(other)
    assert same_bits(nk.astype(nk.asarray(values, device=device), dtype), values.astype(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
def test_either_part_makes_it_true(device, dtype):
    z = np.array([0, 1j, 1, complex(0, np.nan), complex(-0.0, -0.0)], dtype)
    assert same_bits(nk.astype(nk.asarray(z, device=device), np.bool), z.astype(bool))


def test_steps_on_complex_numbers_fuse(device):
    z = sample((1000,), np.complex64)
    keep = np.arange(1000) % 3 == 0

    @nk.compile(strict=True)
    def choose(keep, z):
        return np.where(keep, 2, np.where(z.real > 0, z[::-1], z)).astype(np.complex128)

    arguments = nk.asarray(keep, device=device), nk.asarray(z, device=device)
    choose(*arguments)
    with nk.profile() as profile:
        result = choose(*arguments)
    assert sum(row.calls for row in profile.rows) == 1
    # A cast may change a NaN's payload.
    np.testing.assert_array_equal(result.numpy(), choose.__wrapped__(keep, z), strict=True)
