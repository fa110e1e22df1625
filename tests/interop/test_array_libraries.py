"""xarray, Dask and einops do on nk.Arrays what they do on NumPy's, and stay on the device."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import uniform
from support.layouts import put
from support.numpy_lines import assert_alike
from support.process import run_interpreter

import numkern as nk

xr = pytest.importorskip("xarray")
da = pytest.importorskip("dask.array")
array_api_compat = pytest.importorskip("array_api_compat")
einops = pytest.importorskip("einops.array_api")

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
a.weighted(b[:, 0]).mean("t"), b.dot(b[0].drop_vars(["t", "g"])), xr.cov(b, b, "t")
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
