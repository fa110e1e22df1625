"""Libraries that inspect their arguments are given real arrays."""

import cProfile
import sys

import numpy as np
import pytest
from support.compare import assert_same
from support.twins import calls, check_scenario

import numkern as nk

X = np.float32([1, -2, 3, 4])
M = np.float32([[0, 1], [2, 7], [4, 1], [6, 7]])

pytestmark = pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")


def running(lines, make_names):
    """A scenario: a function of `x` that closes over fresh objects."""

    def scenario(jit):
        names = {"__name__": "program", "np": np, **make_names()}
        exec(f"def f(x): {lines}", names)
        yield from calls(names["f"], X)(jit)

    return scenario


@pytest.mark.parametrize(
    "lines",
    [
        "return df[x > 2].to_numpy()",
        "return df.loc[x > 2].to_numpy()",
        "return series[x > 2].to_numpy()",
        "return df.iloc[np.argsort(x)].to_numpy()",
        "return df.iloc[x.argmax()].to_numpy(), series[x.argmin()]",
        "df.loc[x > 2, 'a'] *= 2; return df.to_numpy(copy=True)",
        "series[x > 2] = 0; return series.to_numpy(copy=True)",
        "df['c'] = x.max(); return df['c'].to_numpy()",
        "import pandas as pd; return pd.DataFrame(np.eye(4))[x > 2].to_numpy()",
        "import pandas as pd; return pd.Series([x.sum(), x.max()]).to_numpy()",
    ],
)
def test_pandas_takes_computed_masks_indices_and_scalars(device, lines):
    pd = pytest.importorskip("pandas")

    def names():
        return {"df": pd.DataFrame(M.copy(), columns=["a", "b"]), "series": pd.Series(X * 10)}

    check_scenario(running(lines, names), device=device)


@pytest.mark.parametrize("is_also_traced", [False, True])
def test_pandas_takes_a_computed_mask_under_a_profiler(cpu, is_also_traced):
    df = pytest.importorskip("pandas").DataFrame(M, columns=["a", "b"])

    def select(x):
        return df[x > 2].to_numpy()

    def note_call(frame, event, _):
        traced.append(frame.f_code)

    compiled, traced, before = nk.compile(select, device=cpu), [], sys.gettrace()
    tracer = note_call if is_also_traced else None
    sys.settrace(tracer)
    try:
        with cProfile.Profile() as profile:
            results = [compiled(X) for _ in range(3)]
        assert sys.gettrace() is tracer
    finally:
        sys.settrace(before)
    for result in results:
        assert_same(result, select(X))
    assert any(row.code is select.__code__ and row.callcount >= 3 for row in profile.getstats())
    assert (traced.count(select.__code__) >= 3) == is_also_traced


@pytest.mark.parametrize(
    "lines",
    [
        "return data[x > 2].values",
        "return data.where(x > 2).values",
        "return data.isel(t=np.argsort(x)).values",
        "return data.copy(data=x * 2).data",
        "data[x > 2] = x.max(); return data.values",
    ],
)
def test_xarray_takes_computed_masks_indices_and_scalars(device, lines):
    xr = pytest.importorskip("xarray")
    check_scenario(running(lines, lambda: {"data": xr.DataArray(X * 10, dims="t")}), device=device)


def test_xarray_selects_by_a_computed_position(device):
    xr = pytest.importorskip("xarray")
    data = xr.DataArray(X * 10, dims="t")
    f = nk.compile(lambda x: data.isel(t=x.argmax()), device=device)
    for x in (X, -X):
        xr.testing.assert_identical(f(x), data[x.argmax()])


def test_a_scaler_leaves_its_input_alone(device):
    preprocessing = pytest.importorskip("sklearn.preprocessing")
    scaler = preprocessing.StandardScaler
    for function in (
        lambda x: scaler().fit_transform(x),
        lambda x: preprocessing.StandardScaler().fit(x).transform(x),
    ):
        check_scenario(calls(function, M), device=device)


def test_a_regression_leaves_its_input_alone(device):
    model = pytest.importorskip("sklearn.linear_model").LinearRegression()
    f = nk.compile(lambda x, y: model.fit(x, y).predict(x), device=device)
    for step in range(3):
        target = M @ np.float32([2, -1]) + 20 + step
        x, y = M.copy(), target.copy()
        # The last bits of a least-squares fit depend on the processor's BLAS kernels.
        assert_same(f(x, y), type(model)().fit(M, target).predict(M))
        assert_same(x, M)
        assert_same(y, target)


@pytest.mark.parametrize(
    "lines",
    [
        "return torch.from_numpy(x).flip(0).numpy() + x",
        "import torch; return torch.from_numpy(x * 2).flip(0).numpy() + x",
        "y = x * 2; before = y + 1; torch.from_numpy(y).add_(1); return before, y + 1",
        "before = x * w; t.add_(1); after = x * w; w[:] *= 2; return before, after, t.tolist()",
    ],
)
def test_torch_shares_an_arrays_memory(device, lines):
    torch = pytest.importorskip("torch")

    def names():
        # A module among the globals would hide one that is imported inside.
        if lines.startswith("import"):
            return {}
        w = X.copy()
        return {"torch": torch, "w": w, "t": torch.from_numpy(w)}

    check_scenario(running(lines, names), device=device)
