"""xarray, Dask and einops do on nk.Arrays what they do on NumPy's, and stay on the device."""

import shutil

import numpy as np
import pytest
from support.compare import assert_same
from support.data import uniform
from support.layouts import put
from support.numpy_lines import assert_alike
from support.process import run_interpreter, run_python

import numkern as nk

xr = pytest.importorskip("xarray")
da = pytest.importorskip("dask.array")
array_api_compat = pytest.importorskip("array_api_compat")
einops = pytest.importorskip("einops")
pytest.importorskip("einops.array_api")

FULL = uniform(0.1, 1, (6, 4))
GAPPY = np.where(np.arange(24).reshape(6, 4) == 6, np.nan, FULL)

XARRAY = """
np.exp(a) * b + 1, a + a.mean("t"), a.T, a.astype("f8"), a.clip(0.2, 0.7), xr.full_like(a, 3)
a.sum(), a.std("s"), a.max("t"), a.median("t"), a.argmax("t"), a.cumsum("t"), a.count("t")
a.sel(t=20), a.sel(t=slice(10, 30), s=["a", "c"]), a.isel(t=[0, 2], s=[1, 3]), a.sortby(-a.t)
a.isel(t=xr.DataArray([0, 2], dims="p"), s=xr.DataArray([1, 3], dims="p"))
a.__setitem__({"t": [0, 2], "s": [1, 3]}, 7) or a
a.where(a > 0.5), a.where(a.t > 20, drop=True), xr.where(a > 0.5, a, -1), a.fillna(0), a.dropna("t")
a.groupby("g").mean(), a.groupby("g") + a.groupby("g").sum(), a.coarsen(t=2).mean()
a.rolling(t=3).mean(), a.rolling(t=3, center=True, min_periods=1).max(), a.shift(t=1), a.roll(t=1)
a.weighted(b[:, 0]).mean("t"), b.dot(b[0].drop_vars(["t", "g"]))
xr.cov(b.astype("f8"), b.astype("f8"), "t")
a.reindex(t=[0, 5, 10]), a[1:] + a[:-1], xr.concat([a, b], "k"), a.stack(z=("t", "s")).unstack("z")
a.to_dataset(name="v").mean("t").v, a.chunk(t=2).mean("t"), a + b.chunk(t=3)
"""
DASK = """
np.exp(d) + 1, d + x, x + d, d.astype("f8"), da.where(d > 0.5, d, 0), d.map_blocks(np.tanh)
d.sum(), d.mean(0), d.mean(), d.std(1), d.var(), d.max(0), d.argmax(0), (d > 0.5).any(0)
d.mean(0, split_every=2), d.mean((0, -1), keepdims=True), da.nanmean(n, 0), da.nansum(n)
d.cumsum(0), d.T @ d, da.tensordot(d, d, (0, 0)), da.einsum("ij,ik->jk", d, d)
d[1:5, ::2], d[[4, 0, 1]], d[d > 0.5], d.rechunk((3, 2)), d.ravel(), da.concatenate([d, d])
d.map_overlap(lambda block: block + np.roll(block, 1, 0), depth=1, boundary="reflect")
da.topk(d, 2, 0), da.histogram(d, 4, (0, 1))[0], da.from_array(FULL, 2).map_blocks(place).mean(0)
"""
EINOPS = """
einops.rearrange(x, "(a b) c -> c b a", a=2), einops.rearrange([x, x], "k a c -> a (k c)")
einops.reduce(x, "(a b) c -> a c", "mean", a=2), einops.repeat(x, "a c -> a (k c)", k=2)
einops.pack([x, x[:, 0]], "a *")[0], *einops.unpack(x, [[3], []], "a *")
einops.einsum(x, x, "a b, a c -> b c"), einops.array_api.rearrange([x, x], "k a c -> a (k c)")
einops.array_api.reduce(x, "(a b) c -> a c", "mean", a=2), einops.array_api.pack([x, x], "a *")[0]
"""


def evaluate(line, place):
    x, gappy = place(FULL.copy()), place(GAPPY.copy())
    coords = {"t": np.arange(6) * 10, "s": list("abcd"), "g": ("t", [0, 1, 0, 1, 2, 2])}
    a, b = (xr.DataArray(data, coords, ("t", "s")) for data in (gappy, x))
    d, n = (da.from_array(data, (2, 3)) for data in (x, gappy))
    names = {"x": x, "a": a, "b": b, "d": d, "n": n, "place": place}
    results = [
        r.data if type(r) is xr.DataArray else r for r in eval(f"[{line}]", globals() | names)
    ]
    return [(type(r) is da.Array, r.compute() if type(r) is da.Array else r) for r in results]


@pytest.mark.parametrize("line", [line for line in (XARRAY + DASK + EINOPS).splitlines() if line])
def test_everyday_work(device, line):
    got = evaluate(line, lambda x: put(x, device))
    assert_alike(got, evaluate(line, np.copy), device, "result")


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
@pytest.mark.parametrize(
    "line",
    [
        'einops.reduce(x, "(a b) c -> a c", "max", a=2)',
        "array_api_compat.array_namespace(x, FULL).sort(x, descending=True)",
        "xr.DataArray(x).rolling(dim_0=2).max().data",
    ],
)
def test_a_compiled_function_hands_them_what_the_plain_one_would(device, line):
    function = eval(f"lambda x: {line}")
    compiled = nk.compile(function, device=device)
    for x in (FULL, -FULL):
        assert type(compiled(x)) is np.ndarray
        assert_same(compiled(x), function(x))


PORTABLE = [
    'einops.reduce(einops.repeat(x, "a c -> a (k c)", k=2), "(a b) c -> a c", "max", a=2)',
    'einops.array_api.rearrange([x, -x], "k a c -> a (k c)")',
    "xp.exp(x) + xp.ones(4, device=array_api_compat.device(x)) * array_api_compat.size(x)",
    "xp.astype(x, xp.float32) * xp.asarray([1, 2, 3, 4], dtype=xp.float32, device=x.device)",
    "x * array_api_compat.is_numpy_array(x) + xp.zeros_like(x, device=x.device)",
]


@pytest.mark.filterwarnings("error::numkern.FallbackWarning")
@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("is_ours", [False, True])
@pytest.mark.parametrize("line", PORTABLE)
def test_portable_code_stays_on_the_device_when_compiled(device, line, is_ours, is_live):
    read = "float(x[0, 0])" if is_live else "0"
    function = eval(f"lambda x: ({read}, xp := array_api_compat.array_namespace(x), {line})[-1]")
    compiled = nk.compile(function, device=device, strict=not is_live)
    for data in (FULL, -FULL):
        x = put(data, device) if is_ours else data
        got, expected = compiled(x), function(x)
        assert (type(got), got.device, got.dtype) == (type(x), x.device, expected.dtype)
        assert np.allclose(got, expected)


def test_array_api_compat_is_a_library_outside_site_packages(gpu, tmp_path):
    shutil.copytree(array_api_compat.__path__[0], tmp_path / "array_api_compat")
    run_python(f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        import array_api_compat

        def live(x):
            return array_api_compat.array_namespace(x).exp(x) * float(x[1])

        assert np.allclose(nk.compile(live, device="{gpu}")(np.arange(2.0)), [1, np.e])
    """)


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
def test_a_stand_ins_device_is_one_that_its_namespace_takes(device):
    def frequencies(x):
        return array_api_compat.array_namespace(x).fft.fftfreq(4, device=x.device) + x

    assert_same(nk.compile(frequencies, device=device)(FULL), frequencies(FULL))


def test_other_libraries_arrays_are_still_theirs_when_compiled():
    def scaled(x, other):
        flat = einops.rearrange(other, "a b -> (a b)")
        return x * len(flat) if array_api_compat.is_dask_array(lazy) else -x

    def asked(x, other):
        return x if array_api_compat.is_numpy_array(other) else -x

    lazy = da.ones(2)
    for function, other in ((scaled, FULL), (asked, lazy), (asked, np.float32(2)), (asked, 2.0)):
        assert_same(nk.compile(function, device="cpu")(FULL, other), function(FULL, other))


def test_scipy_with_its_array_api_on(device):
    code = f"""
        import warnings
        from scipy import interpolate, signal, special

        t = np.linspace(0.1, 1, 8)
        smooth = lambda x: signal.lfilter([1, 2], np.array([1, 0.5]), x)
        spline = lambda x: interpolate.CubicSpline(list(range(8)), x)(x)
        for function in (smooth, spline):
            assert np.array_equal(function(nk.asarray(t)), function(t))
            with warnings.catch_warnings(action="ignore", category=nk.FallbackWarning):
                assert np.allclose(nk.compile(function, device="{device}")(t), function(t))
        fused = lambda x: special.erf(x) + special.xlogy(2.0, x)
        assert np.allclose(nk.compile(fused, device="{device}", strict=True)(t), fused(t))
    """
    run_python(code, SCIPY_ARRAY_API="1")


def test_a_fallback_names_a_decorated_method(device):
    if device == "cpu":
        pytest.skip("the CPU gives no warning")
    scaler = pytest.importorskip("sklearn.preprocessing").MinMaxScaler().fit(FULL)
    with pytest.warns(nk.FallbackWarning, match=r"MinMaxScaler\.transform has no kernel"):
        nk.compile(lambda x: scaler.transform(x), device=device)(FULL)


def test_xarray_downloads_when_asked(device):
    labelled = xr.DataArray(put(FULL, device))
    assert type(labelled.as_numpy().data) is np.ndarray
    assert_same(labelled.to_numpy(), FULL)
    assert not hasattr(labelled.data, "to_numpy")


def test_dask_knows_the_size_of_a_chunk(device):
    from dask.sizeof import sizeof

    assert sizeof(nk.empty(1000, device=device)) == 8000


@pytest.mark.parametrize("modules", ["numkern, dask.array", "dask.array, numkern"])
def test_dask_knows_the_type_whichever_is_imported_first(modules):
    code = f"import {modules}; print(type(dask.array.ones(2) + numkern.ones(2)).__module__)"
    assert run_interpreter("-c", code).stdout.startswith("dask.array")
