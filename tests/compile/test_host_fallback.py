"""A function with no kernel runs on the host."""

import ctypes
import hashlib
import io
import warnings
import zlib

import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.ndimage
import scipy.optimize
import scipy.signal
import scipy.sparse
import scipy.special
from support.compare import assert_same
from support.layouts import put
from support.twins import as_plain, calls, check_scenario, ways

import numkern as nk

X = np.float32([4, -2, 3, 1])
SPARSE = scipy.sparse.csr_array(np.eye(4, k=1, dtype=np.float32))

LINES = """
scipy.special.j0(x / 2) * 2
scipy.linalg.solve(np.diag(np.float32([1, 2, 4, 8])), x + 1) * 2
scipy.linalg.lu_factor((x + 1).reshape(2, 2))
scipy.linalg.blas.sdot(x + 1, x * 2)
scipy.ndimage.maximum_filter(x * 2, 3) + x
scipy.signal.lfilter([1], [1, -1], x * 2) + x
SPARSE @ (x * 2) + x
scipy.sparse.csr_array((x * 2).reshape(2, 2)).toarray() + 1
scipy.fft.idct(scipy.fft.dct(x * 2)) + 1
((x + 1j) * (x - 2j)).imag + 1
(x * 2).astype(complex).conj()
np.zeros(4, complex) + x
np.char.add((x * 2).astype(int).astype(str), "!")
np.array(["a", "b"])[(x > 2).astype(int)]
np.where(x > 2, "high", "low")
np.datetime64("2020-01-01") + (x * 2).astype("int64")
(x * 2).astype(object) + 1
(x * 2).astype(">f4").astype("f4") + 1
np.rec.fromarrays([x + 1, x * 2]).f1 + 1
np.unique(x // 2, return_counts=True)
np.unwrap(x * 2) + 1
np.vectorize(lambda v: v + 1 if v > 0 else 0.0)(x * 2)
np.apply_along_axis(lambda row: row.sum() * x[0], 1, x.reshape(2, 2))
np.lib.stride_tricks.sliding_window_view(x * 2, 2).sum(1)
np.frombuffer((x * 2).tobytes(), "f4") + 1
hashlib.sha1(x * 2).hexdigest(), zlib.crc32(x + 1)
np.ndarray.sum(x * 2)
""".strip().splitlines()


@pytest.mark.parametrize("line", LINES)
def test_as_plain(device, line):
    names = {"np": np, "scipy": scipy, "hashlib": hashlib, "zlib": zlib, "SPARSE": SPARSE}
    function = eval(f"lambda x: ({line})", {"__name__": "program", **names})
    check_scenario(calls(function, X, times=2), device=device)


def filters_into_an_argument(x):
    scipy.ndimage.maximum_filter(x * 2, 3, output=x)
    return x + 1


def overwritten_by_blas(x):
    y = x * 2
    before = y + 1
    scipy.linalg.blas.saxpy(x, y, a=2)
    return before, y + 1


def written_by_address(x):
    y = x * 2
    ctypes.memset(y.ctypes.data, 0, 8)
    return y + 1


def saved_and_loaded(x):
    file = io.BytesIO()
    np.save(file, x * 2)
    file.seek(0)
    return np.load(file) + 1


def written_through_a_host_view(x):
    y = x * 2
    np.lib.stride_tricks.as_strided(y, (2,), (8,))[:] = 0
    return y + 1


@pytest.mark.parametrize(
    "function",
    [
        filters_into_an_argument,
        overwritten_by_blas,
        written_by_address,
        saved_and_loaded,
        written_through_a_host_view,
    ],
)
def test_c_code_gets_a_real_array(device, function):
    check_scenario(calls(function, X), "live", device=device)


@pytest.mark.parametrize("held", ["closed over", "argument", "made inside"])
def test_a_callback_of_scipy_writes_to_an_array(device, held):
    def scenario(jit):
        outer = np.zeros(4)

        @jit
        def f(x, given):
            w = outer if held == "closed over" else given if held == "argument" else np.zeros(4)
            target = x * 2

            def loss(point):
                w[:] = point
                return ((w - target) ** 2).sum(), 2 * (w - target)

            found = scipy.optimize.minimize(loss, np.ones(4), jac=True).x
            return found, w * 1

        for step in range(2):
            given = np.zeros(4)
            # The minimum lies at whole numbers, which the search only comes close to.
            yield [y.round(4) for y in (*f(X + step, given), given, outer)]

    check_scenario(scenario, "live", device=device)


@as_plain("live")
def test_callbacks_accumulate_into_arrays(jit):
    outer = np.zeros(2, "f4")

    @jit
    def f(x, given):
        inner = np.zeros(2, "f4")

        def note(pair):
            for total in (outer, given, inner):
                total += pair
            return pair.sum()

        filtered = scipy.ndimage.generic_filter(x * 2, note, 2)
        return filtered, np.apply_along_axis(note, 1, x.reshape(2, 2)), inner + outer + given

    given = np.zeros(2, "f4")
    for step in range(2):
        yield f(X + step, given), given, outer


@as_plain("live")
def test_shuffle(jit):
    rng = np.random.default_rng(0)

    @jit
    def f(x):
        y, order = (x * 2).reshape(2, 2).repeat(2, 0), np.arange(4)
        for array in (x, y, order):
            rng.shuffle(array)
        return x[order] + 1, y + 1, rng.permutation(x), rng.choice(x * 2, 2)

    x = X.copy()
    for _ in range(3):
        yield f(x), x, rng


def uses_scipy(x):
    y = x * 2
    return scipy.ndimage.median_filter(y, 3) + 1


def uses_a_ufunc(x):
    y = x * 2
    return scipy.special.gamma(abs(y) + 1) * 2


def uses_numpy(x):
    y = x * 2
    return np.pad(y, 1, "mean") + 1


@pytest.mark.parametrize(
    ("function", "name"),
    [(uses_scipy, "median_filter"), (uses_a_ufunc, "gamma"), (uses_numpy, "pad")],
)
def test_only_a_gpu_warns_with_the_function_and_line(device, function, name):
    f = nk.compile(function)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = f(put(X, device))
    assert_same(result, function(X))
    assert (result.device.kind, ways(f)) == (device, {"live"})
    places = [(w.category, name in str(w.message), w.filename, w.lineno) for w in caught]
    place = nk.FallbackWarning, True, __file__, function.__code__.co_firstlineno + 2
    assert places == ([] if device == "cpu" else [place])


def test_a_callbacks_array_is_fetched_in_scipys_name(gpu):
    def solve(x):
        return scipy.optimize.root(lambda w: x - w[0], np.zeros(1), method="lm").x

    with pytest.warns(nk.FallbackWarning) as caught:
        np.testing.assert_allclose(nk.compile(solve, device=gpu)(np.arange(3.0)), [1], rtol=1e-6)
    assert {str(warning.message).partition(".")[0] for warning in caught} <= {"scipy", "numpy"}


def test_the_warning_can_be_an_error(gpu):
    f = nk.compile(uses_scipy, device=gpu)
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        with pytest.raises(nk.FallbackWarning):
            f(X)
    with pytest.warns(nk.FallbackWarning):
        assert_same(f(X), uses_scipy(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "line",
    [
        *("np.nanargmax(x * np.nan)", "np.bincount(x.astype(int))", "np.repeat(x, x.astype(int))"),
        *("np.histogram(x * np.inf)", "np.quantile(x, x)", "np.geomspace(x * 0, 1)", "x + x[1:]"),
        *("x.reshape(3)", "x.__setitem__(x > 0, x[:2])", "np.einsum('ij', x)"),
    ],
)
def test_bad_arguments_are_no_fallback(device, line):
    bad = eval(f"lambda x: {line}", {"__name__": "program", "np": np})

    def function(x):
        try:
            return bad(x) if x[0] else None
        except ValueError:
            return x + 1

    assert_same(nk.compile(function, device=device)(X), X + 1)


def test_what_numpy_takes_after_a_refusal_is_a_fallback(gpu):
    f = nk.compile(lambda x: (x * 2).astype(object).astype("f4"), device=gpu)
    with pytest.warns(nk.FallbackWarning, match="astype"):
        assert_same(f(X), X * 2)


@pytest.mark.filterwarnings("error")
def test_reading_a_value_is_no_fallback(device):
    f = nk.compile(lambda x: x * float(x[0]) if x.any() else x, device=device)
    assert_same(f(X), X * 4)


@pytest.mark.filterwarnings("error")
def test_an_eager_cpu_array_lends_its_memory(cpu):
    values = X.copy()
    x = nk.asarray(values)
    view = np.reshape(x, (2, 2), order="A")
    assert type(view) is nk.Array
    np.put(view, 0, 9)
    assert_same(values, np.float32([9, -2, 3, 1]))
    counts, edges = np.histogram(x, "sqrt")
    assert (type(counts), type(edges)) == (nk.Array, nk.Array)
    assert_same(counts, np.histogram(values, "sqrt")[0])
    assert np.array2string(x) == np.array2string(values)


def test_an_eager_gpu_array_is_refused(gpu):
    with pytest.raises(TypeError, match="pad"):
        np.pad(put(X, gpu), 1, "mean")
