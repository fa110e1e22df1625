"""The SVD of a tall matrix, which goes through Gram matrices where they are accurate enough."""

import numpy as np
import pytest
from support.layouts import put

import numkern as nk
from numkern._functions import factorizations

pytestmark = pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")

ROWS, COLUMNS = 22_001, 12


def conditioned(condition, dtype):
    rng = np.random.default_rng(0)
    left, right = (
        np.linalg.qr(rng.normal(size=(rows, COLUMNS, 2)) @ [1, 1j * (dtype[0] == "c")])[0]
        for rows in (ROWS, COLUMNS)
    )
    x = left * np.geomspace(1, 1 / condition, COLUMNS) @ right
    return (x if dtype[0] == "c" else x.real).astype(dtype)


@pytest.fixture
def tallest_factorized(monkeypatch):
    heights, factorize = [], factorizations.factorize

    def noting(method, a, *args, **kwargs):
        heights.append(a.shape[0])
        return factorize(method, a, *args, **kwargs)

    monkeypatch.setattr(factorizations, "factorize", noting)
    return lambda: max(heights)


def assert_is_svd(x, device):
    u, s, vh = (part.numpy() for part in nk.linalg.svd(put(x, device), full_matrices=False))
    wide = np.promote_types(x.dtype, np.float64)
    exact, bound = np.linalg.svdvals(x.astype(wide)), 100 * np.finfo(x.dtype).eps
    assert (u.dtype, s.dtype, vh.dtype) == (x.dtype, x.real.dtype, x.dtype)
    for values in (s, nk.linalg.svdvals(put(x, device)).numpy()):
        assert np.abs(values - exact).max() <= bound * exact[0]
    u, vh = u.astype(wide), vh.astype(wide)
    assert np.linalg.norm(u * s @ vh - x, 2) <= bound * exact[0]
    for gram in (u.conj().T @ u, vh @ vh.conj().T):
        assert np.abs(gram - np.eye(COLUMNS)).max() <= bound


@pytest.mark.parametrize(
    ("dtype", "condition"), [("float32", 300), ("complex64", 10), ("float64", 1e6)]
)
def test_it_is_as_accurate_as_householders(device, dtype, condition, tallest_factorized):
    assert_is_svd(conditioned(condition, dtype), device)
    assert tallest_factorized() == 2 * COLUMNS


def test_columns_of_unlike_sizes_in_any_layout(device, tallest_factorized):
    x = conditioned(3, "float32") * np.geomspace(1e-6, 1e6, COLUMNS, dtype=np.float32)
    assert_is_svd(np.asfortranarray(x)[::-1], device)
    assert tallest_factorized() == 2 * COLUMNS


@pytest.mark.parametrize(
    "change",
    [
        lambda x: conditioned(1e7, "float32"),
        lambda x: x[:, [0, *range(COLUMNS - 1)]],
        lambda x: x * (np.arange(COLUMNS) > 0),
        lambda x: x * 1e25,
        lambda x: x * 1e-19,
    ],
    ids=["ill-conditioned", "dependent", "a column of zeros", "huge", "tiny"],
)
def test_what_a_gram_matrix_cannot_hold(device, change):
    assert_is_svd(change(conditioned(3, "float32")), device)


def test_the_vectors_have_numpys_signs(cpu):
    x = conditioned(10, "float64")
    for function in (nk.linalg.svd, nk.compile(np.linalg.svd, device=cpu)):
        for got, expected in zip(function(x, False), np.linalg.svd(x, False), strict=True):
            np.testing.assert_allclose(got, expected, atol=1e-12, strict=True)
