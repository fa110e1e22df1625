"""Adapters that lack float64, as every Mac's does.

On an adapter that has it, the last test runs the others in a process from which it is withheld.
"""

import contextlib
import inspect
import pickle
import threading
import types

import ml_dtypes
import numpy as np
import pytest
from scipy import optimize
from support.compare import assert_same
from support.data import uniform
from support.process import run_interpreter

import numkern as nk

X = uniform(0.1, 1, (6, 40))
INTEGERS = ("uint8", "int16", "int32", "uint32", "int64", "uint64")


def has_float64(device):
    return "float64" in nk.__array_namespace_info__().dtypes(device=device)


@pytest.fixture
def lesser(wgpu):
    if has_float64(wgpu):
        pytest.skip("the wgpu adapter has float64")
    return wgpu


def narrowed(function, device):
    return nk.compile(function, device=device, allow_float32=True)


def hard_doubles():
    """Around the ties of the narrower floats and the bounds of the integers, and random bits."""
    rng = np.random.default_rng(0)
    powers = 2.0 ** np.r_[-1074, -1022, -153:-122, -27:-12, -1:66, 126:130, 1023]
    steps = np.r_[0, 2.0 ** -np.array([1, 8, 11, 24]), 3 * 2.0 ** -np.array([8, 11, 24])]
    ties = np.outer(powers, np.r_[1 + steps, 1 - steps / 2]).ravel()
    near = np.r_[ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), 0, np.inf, np.nan]
    spread = rng.random(500) * 2.0 ** rng.integers(-150, 130, 500)
    return np.r_[near, -near, spread, rng.integers(0, 2**64, 500, np.uint64).view(np.float64)]


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS, "float16", "float32", ml_dtypes.bfloat16])
def test_casts_give_the_bits_of_the_cpu(lesser, dtype):
    doubles = nk.asarray(hard_doubles())
    narrow = doubles.astype(dtype)
    # The comparison knows no NaN in bfloat16.
    shown = "float32" if dtype is ml_dtypes.bfloat16 else dtype
    got = doubles.to_device(lesser).astype(dtype).numpy()
    assert_same(got.astype(shown), narrow.numpy().astype(shown))
    if dtype in INTEGERS:
        # Past 2^53 these round, and some are ties.
        narrow = nk.concat([narrow + step for step in (0, 1, 2, 3, 127)])
    assert_same(narrow.to_device(lesser).astype("float64"), narrow.astype("float64").numpy())


def test_moving_float64_is_exact_and_needs_no_leave(lesser):
    def move(x, order, mask):
        y = np.concatenate([x.T, x.T[::-1]])
        y[order] = y[:3]
        return y, np.where(mask, x, 1e300), x[mask], np.sort(x), np.full_like(x, 0.1)

    arguments = X.astype(np.float64) / 3 * 1e200, np.array([5, 70, 9], np.int32), X > 0.5
    eager = move(*(nk.asarray(x, device=lesser) for x in arguments))
    for results in (eager, nk.compile(move, device=lesser)(*arguments)):
        for got, expected in zip(results, move(*arguments), strict=True):
            assert_same(got, expected)


PROGRAMS = {
    "scalar": lambda x: x / np.sqrt(64),
    "mean_of_bools": lambda x: (x > 0.5).mean(),
    "where": lambda x: np.where(x > 0.5, 1.0, 0.0) * x,
    "functions": lambda x: np.sin(x * np.linspace(0, 3, 40)) + np.exp(x + np.zeros(40)),
    "rows": lambda x: (y := x / np.float64(3)) - y.max(1, keepdims=True) / y.std(1, keepdims=True),
    "extreme_is_found": lambda x: (y := x * np.pi / np.float64(7)) == y.max(),
    "product": lambda x: np.tanh(x @ np.eye(40)[::-1] @ x.T / 9),
    "scan": lambda x: np.cumsum(x, 1, dtype=float),
    "fourier": lambda x: np.fft.rfft(x.astype(float)),
    "solve": lambda x: np.linalg.solve(x[:, :6] + 4 * np.eye(6), x),
    "live": lambda x: x / np.sqrt(3) if x[0, 0] > 0 else x,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_results_have_the_plain_dtypes_and_float32s_accuracy(lesser, name):
    expected = PROGRAMS[name](X)
    compiled = narrowed(PROGRAMS[name], lesser)
    for _ in range(2):
        got = compiled(X)
        assert (type(got), got.dtype) == (type(expected), expected.dtype)
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-6 * np.abs(expected).max())
    # That its kernels have been made gives no leave to another function.
    with pytest.raises(nk.UnsupportedError, match="allow_float32=True"):
        nk.compile(PROGRAMS[name], device=lesser)(X)


def test_searches_agree_with_comparisons(lesser):
    def locate(d):
        edges = np.linspace(d.min(), d.max(), 2)
        return np.searchsorted(d, d.max()), np.digitize(d, edges), np.interp(d.min(), d, d, np.nan)

    for d in np.array([[0.1, 0.2, 0.3], [0.7, 0.8, 0.9]]):
        got = narrowed(locate, lesser)(d)
        np.testing.assert_allclose(np.hstack(got), np.hstack(locate(d)), rtol=1e-6)


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
@pytest.mark.filterwarnings("ignore:.*rank in doubt")
@pytest.mark.parametrize(
    "formula",
    [
        lambda a, y: np.linalg.lstsq(a - a.mean(0), y)[0],
        lambda a, y: np.linalg.pinv(a.T @ a) @ a.T @ y,
        lambda a, y: np.linalg.matrix_rank(a / 3),
    ],
    ids=["lstsq", "pinv", "matrix_rank"],
)
def test_rounding_to_float32_adds_no_rank(lesser, formula):
    columns = np.random.default_rng(0).normal(size=(30, 2))
    a, y = np.c_[columns, columns.sum(1)], np.arange(30.0)
    got = narrowed(formula, lesser)(a, y)
    np.testing.assert_allclose(got, formula(a, y), rtol=1e-4)


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
@pytest.mark.filterwarnings("error::numpy.exceptions.RankWarning")
def test_many_rows_take_no_rank_away(lesser):
    a = np.c_[np.linspace(0, 1000, 20000), np.ones(20000)]

    def fit(a, y):
        return np.linalg.lstsq(a, y)[0], np.linalg.pinv(a) @ y, np.linalg.matrix_rank(a)

    got = narrowed(fit, lesser)(a, a @ [0.5, -100])
    np.testing.assert_allclose(np.hstack(got), [0.5, -100, 0.5, -100, 2], rtol=1e-4)


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
def test_a_line_through_years_is_found_with_a_warning(lesser):
    a = np.c_[np.arange(1990.0, 2025), np.ones(35)]
    fit = narrowed(lambda a, y: np.linalg.lstsq(a, y)[0], lesser)
    with pytest.warns(np.exceptions.RankWarning, match="rank in doubt"):
        np.testing.assert_allclose(fit(a, a @ [0.5, -1000]), [0.5, -1000], rtol=1e-4)


@pytest.mark.parametrize("dtype", ["int8", *INTEGERS])
def test_integers_keep_their_digits_when_rounded(lesser, dtype):
    limits = np.iinfo(dtype)
    if limits.bits == 64 and "int64" not in nk.__array_namespace_info__().dtypes(device=lesser):
        pytest.skip("the wgpu adapter lacks 64-bit arithmetic")
    x = np.random.default_rng(0).integers(limits.min, limits.max, 200, dtype)
    x = np.concatenate([x, x - x % 5, np.array([limits.min, limits.max], dtype)])
    for decimals in (-1, -2, -3, -9, -39):
        exact = [min(max(round(n, decimals), limits.min), limits.max) for n in x.tolist()]
        assert_same(narrowed(np.round, lesser)(x, decimals), np.array(exact, dtype))


def test_rounding_to_many_places_does_not_overflow(lesser):
    x = np.array([0, 0.3, -7.25, 1e25, 3e38, np.inf, np.nan])
    for decimals in (1, 15, 40, -20, -39, -300):
        got = narrowed(np.round, lesser)(x, decimals)
        np.testing.assert_allclose(got, np.round(x, decimals), rtol=1e-6)
    slope = nk.grad(narrowed(lambda x: (np.round(x, 8) + np.round(x, -39)).sum(), lesser))
    assert_same(slope(np.array([0.1, 0.5])), np.zeros(2))


def test_signed_and_unsigned_integers_are_searched_exactly(lesser):
    table = np.arange(10**8, 10**8 + 4)
    got = narrowed(np.searchsorted, lesser)(table.astype(np.uint64), table)
    assert_same(got, np.arange(4))


def test_bins_too_narrow_for_float32_are_counted_on_the_host(lesser):
    for x in (np.arange(10**8, 10**8 + 8, dtype=np.int32), 1e4 + np.arange(8) / 1e4):
        with pytest.warns(nk.FallbackWarning, match="histogram"):
            got = narrowed(lambda x: np.histogram(x, 4)[0], lesser)(x)
        assert_same(got, np.histogram(x, 4)[0])


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
def test_a_softmax_may_be_drawn_from(lesser):
    def draw(logits, rng):
        e = np.exp(logits - logits.max())
        return rng.choice(40, p=e / e.sum()), rng.choice(40, None, True, e / e.sum())

    compiled = narrowed(draw, lesser)
    for row in X.astype(np.float64):
        assert compiled(row, np.random.default_rng(0)) == draw(row, np.random.default_rng(0))


@pytest.mark.filterwarnings("error:under allow_float32")
def test_scipys_callbacks_compute_in_float64(lesser):
    def fit(t, y):
        scale, data = y.max(), types.SimpleNamespace(y=y, calls=np.zeros(1))

        def error(w, data):
            data.calls += 1
            return ((w[0] * t + w[1] - data.y) ** 2).mean() / scale

        found = optimize.minimize(error, np.zeros(2), args=(data,))
        return found.x, data.calls - found.nfev, type(t), type(data.y)

    t = np.linspace(0, 2, 50)
    with pytest.warns(nk.FallbackWarning, match="minimize"):
        line, uncounted, *kinds = narrowed(fit, lesser)(t, 3 * t + 1)
    np.testing.assert_allclose(line, [3, 1], rtol=1e-3)
    assert uncounted == 0
    # They are back on the device for the rest of the call.
    assert kinds == [nk.Array, nk.Array]


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
@pytest.mark.parametrize("solver", [optimize.minimize, optimize.least_squares])
def test_a_solver_that_is_reached_indirectly_gives_a_warning(lesser, solver):
    def fit(solve, y):
        return solve(lambda w: ((y - w[0]) ** 2).sum(), [0.0]).x

    with pytest.warns(RuntimeWarning, match="callbacks compute in float32"):
        narrowed(fit, lesser)(solver, np.arange(3.0))


def test_nan_to_num_gives_what_is_finite_in_float32(lesser):
    halve = narrowed(lambda x: np.nan_to_num(x) / 2, lesser)
    assert_same(halve(np.array([np.inf])), np.float64([np.finfo(np.float32).max / 2]))


def test_draws_stay_below_1(lesser):
    expected = nk.random.default_rng(207).random(size=20000, dtype="float64")
    assert np.float32(expected.max()) == 1
    rng = nk.random.default_rng(207, device=lesser)
    draw = nk.compile(lambda: rng.random(size=20000, dtype="float64"), allow_float32=True)
    assert_same(draw(), np.floor(expected * 2**24) / 2**24)


def test_histogram_counts_the_values_at_its_ends(lesser):
    x = np.random.default_rng(0).random(200)
    counts, _ = narrowed(lambda x: np.histogram(x, 7), lesser)(x)
    assert_same(counts, np.histogram(x, 7)[0])


@pytest.mark.parametrize("reads_a_value", [False, True])
def test_refusal_names_the_line_and_the_remedy(lesser, reads_a_value):
    def helper(x):
        return x / np.sqrt(64)

    def scale(x):
        if reads_a_value and x[0, 0] > 0:
            x = x + 1
        elif not reads_a_value:
            x += 1
        return helper(x) * 2

    x = X.copy()
    with pytest.raises(nk.UnsupportedError) as caught:
        nk.compile(scale, device=lesser)(x)
    assert str(caught.value).startswith(f"{__file__}:{inspect.getsourcelines(helper)[1] + 1}: ")
    assert "allow_float32=True" in str(caught.value)
    assert_same(x, X)


def test_refusal_names_a_line_under_trace_and_in_a_backward_pass(lesser):
    def repeated(x):
        return x[np.array([0, 0], np.int32)].astype(np.float32).sum()

    with pytest.raises(nk.UnsupportedError) as caught:
        nk.compile(nk.grad(repeated), device=lesser)(np.ones(3))
    assert str(caught.value).startswith(f"{__file__}:{inspect.getsourcelines(repeated)[1]}: ")
    with pytest.raises(nk.UnsupportedError) as caught:
        nk.trace(nk.compile(scaled_sum, device=lesser), X)
    assert str(caught.value).startswith(f"{__file__}:{inspect.getsourcelines(scaled_sum)[1] + 1}: ")


def test_float64_that_the_device_never_needs_is_not_refused(lesser):
    def scale(x):
        weights = np.array([1.0, 3.0])
        return x * float((weights / weights.sum())[0])

    assert_same(nk.compile(scale, device=lesser)(X), X / 4)


def test_leave_ends_with_the_call_and_stays_on_its_thread(lesser):
    x = nk.asarray(X, device=lesser).astype("float64")
    done = []

    def elsewhere():
        with contextlib.suppress(nk.UnsupportedError):
            done.append(nk.exp(nk.ones(3, device=lesser)))

    @nk.compile(allow_float32=True)
    def fail(x):
        thread = threading.Thread(target=elsewhere)
        thread.start()
        thread.join()
        raise KeyError((x + 1).shape)

    with pytest.raises(KeyError):
        fail(x)
    assert done == []
    with pytest.raises(nk.UnsupportedError, match="allow_float32=True"):
        x + 1


def test_a_callers_leave_is_not_kept(lesser):
    inner = nk.compile(lambda x: x - 1, device=lesser)
    x = np.array([3.0])
    assert_same(nk.compile(lambda x: inner(x), allow_float32=True)(x), x - 1)
    with pytest.raises(nk.UnsupportedError, match="allow_float32=True"):
        inner(x)


def test_leave_covers_the_backward_pass(lesser):
    class Model:
        @nk.compile(device=lesser, allow_float32=True)
        def loss(self, x):
            return scaled_sum(x)

    loss, x = Model().loss, X.astype(np.float64)
    for got in (nk.grad(loss)(x), nk.grad(lambda x: loss(x))(x), nk.vjp(loss, x)[1](1.0)[0]):
        np.testing.assert_allclose(got, x, rtol=1e-6)
    graph = nk.trace(loss, x)
    assert graph.device.kind == "wgpu"
    np.testing.assert_allclose(graph(x), scaled_sum(x), rtol=1e-6)


def test_leave_covers_no_backward_pass_that_avoids_the_function(lesser):
    unrelated = narrowed(lambda x: x * 2, lesser)

    def repeated(x):
        unrelated(np.ones(2))
        return x[np.array([0, 0], np.int32)]

    _, pullback = nk.vjp(repeated, nk.asarray([1.0], device=lesser))
    with pytest.raises(nk.UnsupportedError, match="allow_float32=True"):
        pullback(nk.asarray([1, 1e-9], device=lesser))


def scaled_sum(x):
    return (x * x / np.sqrt(4)).sum()


def test_leave_goes_with_the_function(lesser):
    allowed = narrowed(scaled_sum, lesser)
    graph = nk.trace(allowed, X)
    outer = nk.compile(lambda x: allowed(x + 0), device=lesser, strict=True)
    inner = nk.compile(scaled_sum)
    enclosing = narrowed(lambda x: inner(x + 0), lesser)
    for function in (pickle.loads(pickle.dumps(allowed)), graph, outer, enclosing):
        np.testing.assert_allclose(function(X), scaled_sum(X), rtol=1e-6)
    np.testing.assert_allclose(nk.grad(allowed)(X), X, rtol=1e-6)
    with pytest.raises(nk.UnsupportedError, match="allow_float32=True"):
        nk.compile(lambda x: allowed(x) * 2, device=lesser)(X)
    # A file does not record it.
    with pytest.raises(nk.UnsupportedError, match="allow_float32=True"):
        pickle.loads(pickle.dumps(graph))


def test_leave_changes_nothing_where_float64_exists(device):
    if not has_float64(device):
        pytest.skip("the wgpu adapter lacks float64")
    x = np.array([1 + 2.0**-40])
    assert_same(nk.compile(lambda x: x - 1, device=device, allow_float32=True)(x), x - 1)


def test_unknown_feature_is_named(wgpu):
    done = run_interpreter("-m", "numkern", NUMKERN_WGPU_WITHOUT="float64,doubles")
    assert 'NUMKERN_WGPU_WITHOUT names "doubles"' in done.stdout


def test_the_others_with_float64_withheld(wgpu):
    if not has_float64(wgpu):
        pytest.skip("the other tests have run in this process")
    arguments = "-m", "pytest", "-q", "-p", "no:cacheprovider", "--require-devices=wgpu", __file__
    done = run_interpreter(*arguments, NUMKERN_WGPU_WITHOUT="float64")
    assert done.returncode == 0, done.stdout
    assert "has float64" not in done.stdout
