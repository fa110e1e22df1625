"""`like=`, flags, files and the polynomials that need a factorisation."""

import io

import numpy as np
import pytest
from support.agreement import agrees
from support.compare import assert_same
from support.data import uniform, whole_numbers
from support.layouts import LAYOUTS, Placed, fetch, put
from support.numpy_lines import assert_alike, evaluate

import numkern as nk

MADE_LIKE = """
np.zeros((2, 3), "i1", "F", like=a); np.ones(shape=[2], dtype=bool, like=a); np.zeros((), like=a)
np.full((3, 4), v, like=a); np.full(2, 2.5, "i4", like=a); np.full((2, 2), 1, order="F", like=a)
np.eye(3, 4, 1, "f4", "F", like=a); np.eye(2, k=-5, like=a); np.identity(3, int, like=a)
np.tri(3, 5, -1, bool, like=a); np.tri(0, like=a); np.arange(5, 0, -2, "f4", like=a)
np.arange(stop=3, like=a); np.arange(s, like=a); np.arange(0, 1, 0.1, like=a)
np.array([[s, 1], [v[0], 2.5]], like=a); np.array(a.T, ndmin=3, like=a); np.array(s + 1, like=a)
np.array([v, v], "i4", order="F", like=a); np.asarray(a.T, "f8", "C", like=a); np.array(3, like=a)
np.ascontiguousarray(s, like=a); np.asfortranarray([[1, 2], [3, 4]], like=a)
np.require(a.T, "f8", ["c_contiguous", "W"], like=a); np.asanyarray(range(3), like=a)
np.fromfunction(lambda i, j, n: i * n + j, (2, 3), dtype=int, n=5, like=a)
""".replace("\n", "; ").strip("; ")


@pytest.mark.parametrize("line", MADE_LIKE.split("; "))
def test_made_like(device, line):
    got, expected = evaluate(line, lambda x: put(x, device)), evaluate(line, np.copy)
    assert_alike(got, expected, device, line)
    assert (got.flags["C"], got.flags["F"]) == (expected.flags["C"], expected.flags["F"])


def test_like_uploads_nothing_that_the_device_can_make(gpu):
    x = put(np.float32([1]), gpu)
    with nk.profile() as profile:
        np.zeros(99, like=x), np.eye(9, like=x), np.tri(9, like=x), np.arange(99, like=x)
    assert [row for row in profile.rows if row.kernel == "upload"] == []


def test_like_copies_only_where_numpy_does(device):
    x = put(np.zeros((2, 2), np.float32), device)
    assert np.asarray(x, like=x) is np.require(x, "f4", "CW", like=x) is x
    read_only = nk.broadcast_to(x, x.shape)
    for made in (
        np.array(x, like=x),
        np.require(x, None, "O", like=x),
        np.require(read_only, None, "W", like=x),
    ):
        made += 1
    assert not x.any()
    with pytest.raises(ValueError, match="copy"):
        np.asarray(x, order="F", copy=False, like=x)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_flags(device, layout):
    for shape in [(3, 4), (1, 4), (0, 2), (3,), ()]:
        ours, numpys = (Placed(np.ones(shape), where, layout).array for where in (device, None))
        if not shape:
            numpys = np.broadcast_to(np.ones(()), ()) if "broadcast" in layout else np.ones(())
        for key in ("C", "F", "W", "A", "B", "CA", "X", "FNC", "FORC", "C_CONTIGUOUS"):
            assert ours.flags[key] == numpys.flags[key], (shape, key)
        assert ours.flags.writeable == numpys.flags.writeable
    with pytest.raises(AttributeError, match="cannot be set"):
        ours.flags.writeable = False


def test_complex_bytes(device):
    z = (whole_numbers((2, 3)) + 2j).astype(np.complex64)
    assert fetch(put(z, device).T.byteswap()).tobytes() == z.T.byteswap().tobytes()
    agrees(device, lambda z: z.getfield("f4", 4), z)


@pytest.mark.filterwarnings("error")
def test_saving_inside_a_compiled_function_is_no_fallback(device):
    def save(x, file):
        np.savez(file, x * 2, total=x.sum())
        return np.array2string(x + 1)

    compiled = nk.compile(save, device=device)
    for x in (np.float32([1, 2]), np.float32([3, 4])):
        file = io.BytesIO()
        assert compiled(x, file) == np.array2string(x + 1)
        saved = np.load(io.BytesIO(file.getvalue()))
        assert_same(saved["arr_0"], x * 2)
        assert_same(saved["total"], x.sum())


def test_trim_zeros_of_matrices(device):
    x = np.pad(np.float32([[1, 0], [0, np.nan]]), ((1, 2), (3, 1)))
    assert_same(np.trim_zeros(put(x, device)), x[1:3, 3:5])
    assert_same(np.trim_zeros(put(x, device), "b", axis=-1), x[:, :5])


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
def test_work_on_constants_is_still_replayed(device):
    def function(x):
        fit = np.polyfit(np.arange(4.0), np.array([1.0, 3, 5, 7]), 1).round()
        roots = np.sort(np.roots(np.array([0.0, 1, -3, 2])).real).round()
        product = np.polymul(np.array([0, 1, 1]), np.array([1, 2]))
        return x * fit + roots + np.trim_zeros(np.array([0, 1, 2])) + product[:2]

    got = nk.compile(function, strict=True)(put(np.ones(2), device))
    assert_same(got, function(np.ones(2)))


def assert_near(got, expected):
    if isinstance(expected, tuple):
        for pair in zip(got, expected, strict=True):
            assert_near(*pair)
    else:
        np.testing.assert_allclose(fetch(got), np.asarray(expected), 1e-9, 1e-12, strict=True)


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
@pytest.mark.parametrize(
    "line",
    [
        "np.polyfit(x, y[:, 0], 3), np.polyfit(x, y, 2, w=x + 3), np.polyfit(k, k * k, 0)",
        "np.polyfit(x, y, 2, full=True), np.polyfit(x, y, 1, cov=True)",
        "np.polyfit(x, y[:, 0], 1, w=x + 3, cov='unscaled'), np.polyfit(x, y[:, 0], 2, cov=True)",
        "np.sort(np.roots(k).real), np.sort(np.roots(x).imag), np.roots(k * 0), np.roots(k[3:])",
        "np.poly(y[:2]), np.poly(x[:2] * 1j), np.poly(k[1] * np.array([1j, -1j], like=k))",
    ],
)
def test_fits_and_roots(device, line):
    arrays = {"x": uniform(-2, 2, 9, "f8"), "y": uniform(-2, 2, (9, 2), "f8", 1)}
    arrays["k"] = np.array([0, 1, -3, 2, 0])
    got = eval(line, {"np": np} | {name: put(x, device) for name, x in arrays.items()})
    assert_near(got, eval(line, {"np": np} | arrays))


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
def test_a_poor_fit_warns_at_the_users_line(device):
    x = put(np.float64([1, 1, 2]), device)
    with pytest.warns(np.exceptions.RankWarning, match="2 of 3") as caught:
        np.polyfit(x, x, 2)
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize(
    "line",
    """
np.block([[a], v]); np.block([a, k]); np.block([a, []]); np.block([(a, a)]); np.resize(a, -1)
np.trim_zeros(v, "x"); np.rollaxis(a, 0, 3); np.ediff1d(k, 0.5); np.ediff1d(c); np.packbits(a)
np.packbits(c, 2); np.packbits(c, bitorder="x"); np.unpackbits(k); np.ix_(a); np.vander(a)
np.unpackbits(i.view("u1"), count=-999); np.diag_indices_from(a); np.geomspace(k, 1); np.poly(a)
np.polyder(v, -1); np.polyint(v, 3, [1, 2]); np.polyfit(v, k, 1); np.polyfit(v, v, 1, w=k)
np.roots(a); np.polymul(a, v); np.piecewise(a, [c], [1, 2, 3]); np.apply_along_axis(len, 0, e)
np.apply_over_axes(lambda x, axis: x.sum(), t, 0); a.getfield("f8"); a.getfield("u1", 4)
np.zeros(3, order="K", like=a); np.require(a, None, "CF", like=a); np.common_type(c)
""".replace("\n", "; ")
    .strip("; ")
    .split("; "),
)
def test_errors_are_numpys(device, line):
    with pytest.raises((ValueError, TypeError)) as numpys:
        evaluate(line, np.copy)
    with pytest.raises(TypeError if isinstance(numpys.value, TypeError) else ValueError):
        evaluate(line, lambda x: put(x, device))
