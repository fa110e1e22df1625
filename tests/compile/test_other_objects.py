"""What is not a plain array stays itself."""

import collections
import dataclasses
import enum
import fractions

import numpy as np
import pytest
from support.compare import assert_same
from support.twins import as_plain, check_scenario, ways

import numkern as nk

X = np.float32([1, 2, 4, 8])


def thrice(function, device, *arguments):
    compiled = nk.compile(function, device=device)
    return [compiled(*arguments) for _ in range(3)]


pytestmark = pytest.mark.filterwarnings(
    "ignore::numkern.FallbackWarning", "ignore::PendingDeprecationWarning"
)


def test_pandas(device):
    pd = pytest.importorskip("pandas")
    frame, series = pd.DataFrame({"a": X, "b": X * 10}), pd.Series([1, 2, 4, 8])
    for centred in thrice(lambda d: d - d.mean(), device, frame):
        pd.testing.assert_frame_equal(centred, frame - frame.mean())
    assert [round(s, 3) for s in thrice(lambda s: s.std(), device, series)] == [3.096] * 3
    for pair in thrice(lambda x, s: (x * 2 + s, s + x * 2), device, X, series):
        for total in pair:
            pd.testing.assert_series_equal(total, X * 2 + series)
    for made in thrice(lambda x: pd.DataFrame({"a": x * 1, "b": x * 10}), device, X):
        pd.testing.assert_frame_equal(made, frame)


def test_a_closed_over_frame_is_read_and_changed(device):
    pd = pytest.importorskip("pandas")

    def scenario(jit):
        frame = pd.DataFrame({"a": X})

        @jit
        def f(x):
            frame["b"] = x * frame["a"].to_numpy()
            return x + frame["b"].sum()

        for step in range(3):
            frame.loc[0, "a"] = step
            yield f(X), frame.to_numpy()

    check_scenario(scenario, device=device)


@as_plain()
def test_a_matrix_multiplies_as_a_matrix(jit):
    m = np.matrix(X.reshape(2, 2))
    f = jit(lambda a, x: (a * a, a.sum(0), (x + 1) * a, a * (x + 1), x * m))
    for _ in range(3):
        yield f(m, X.reshape(2, 2))
        m += 1


@as_plain()
def test_a_masked_array_keeps_its_mask(jit):
    m = np.ma.masked_array(X.copy(), [0, 1, 0, 0])
    f = jit(lambda a, x: (a.sum(), a * (x + 1), (x + 1) * a, np.ma.masked_less(x * 2, 3)))
    for step in range(3):
        yield f(m, X)
        m[step] = np.ma.masked


@as_plain()
def test_a_subclass_keeps_its_methods(jit):
    class Doubling(np.ndarray):
        def sum(self):
            return 2 * np.asarray(self).sum()

    f = jit(lambda a, x: (a.sum(), a + x * 2, (x * 2).view(Doubling).sum()))
    yield f(X.view(Doubling), X), f(X.view(Doubling), X + 1)


def test_torch(device):
    torch = pytest.importorskip("torch")
    t = torch.tensor(X, requires_grad=True)
    for loss in thrice(lambda t: (t * t).sum(), device, t):
        loss.backward()
    assert_same(t.grad.numpy(), 6 * X)
    for y in thrice(lambda x: torch.from_numpy(x * 2).flip(0).numpy() + x, device, X):
        assert_same(y, X[::-1] * 2 + X)


def test_xarray(device):
    xr = pytest.importorskip("xarray")
    data = xr.DataArray(X.reshape(2, 2), dims=("t", "k"))
    for got in thrice(lambda d, x: x * 2 + d - d.mean("t"), device, data, X[:2]):
        xr.testing.assert_identical(got, X[:2] * 2 + data - data.mean("t"))


@dataclasses.dataclass
class State:
    position: np.ndarray
    rate: float


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    position: np.ndarray


Point = collections.namedtuple("Point", "x y")


class Mode(enum.Enum):
    UP = 1
    DOWN = -1


@as_plain("replayed")
def test_dataclasses_and_named_tuples_in_and_out(jit):
    @jit
    def f(state, frozen, point):
        state.position += state.rate
        moved = dataclasses.replace(state, position=state.position * 2)
        return moved, Frozen(frozen.position + 1), Point(point.y + 1, point.x + 1)

    state = State(X.copy(), 0.5)
    for step in range(3):
        yield f(state, Frozen(X + step), Point(X, X * step)), state


@as_plain()
def test_other_values_pass_through(jit):
    f = jit(lambda x, part, mode, extra: (x[part] * mode.value, part, mode, extra))
    for part, mode, extra in [
        (slice(1, None), Mode.UP, object()),
        (slice(2), Mode.DOWN, fractions.Fraction(1, 3)),
        ([0, 2], Mode.UP, {1, 2}),
        (..., Mode.UP, bytearray(2)),
    ]:
        result, *rest = f(X, part, mode, extra)
        yield result, rest[0] == part, rest[1] is mode, rest[2] is extra


def test_a_memory_map_is_a_plain_array(device, tmp_path):
    def function(x):
        x += 1
        return x * 2

    mapped = np.memmap(tmp_path / "data", np.float32, "w+", shape=4)
    mapped[:] = X
    f = nk.compile(function, device=device)
    for step in 1, 2, 3:
        assert_same(f(mapped), (X + step) * 2)
    mapped.flush()
    assert_same(np.fromfile(tmp_path / "data", np.float32), X + 3)
    assert ways(f) == {"replayed"}


@pytest.mark.parametrize("held", ["closed over", "argument"])
def test_a_memory_map_is_written_and_flushed(device, held, tmp_path):
    path = tmp_path / "data"

    def update(x, mapped):
        mapped[:] += x
        mapped.flush()
        return np.fromfile(path, np.float32)

    mapped = np.memmap(path, np.float32, "w+", shape=4)
    f = nk.compile(update if held == "argument" else lambda x: update(x, mapped), device=device)
    for step in 1, 2, 3:
        assert_same(f(X, mapped) if held == "argument" else f(X), X * step)
        assert_same(np.fromfile(path, np.float32), X * step)


def test_pint_keeps_its_units(cpu):
    units = pytest.importorskip("pint").UnitRegistry()
    length = np.ones(2) * units.km
    products = [nk.ones(2) * length, length * nk.ones(2), np.multiply(nk.ones(2), length)]
    for product in products + thrice(lambda x, q: (x * 1) * q, cpu, np.ones(2), length):
        assert product.units == units.km
        assert_same(product.magnitude, np.ones(2))


def test_dask_stays_lazy(cpu):
    da = pytest.importorskip("dask.array")
    computed = []

    def note(block):
        computed.append(None)
        return block

    lazy = da.ones(4, chunks=2).map_blocks(note, meta=np.ones(0))
    totals = [nk.ones(4) + lazy, np.add(nk.ones(4), lazy)]
    assert ([type(total) for total in totals], computed) == ([da.Array] * 2, [])
    for total in totals:
        assert_same(total.compute(scheduler="synchronous"), np.full(4, 2.0))


def test_xarray_keeps_its_labels_and_pandas_is_taken(cpu):
    xr, pd = pytest.importorskip("xarray"), pytest.importorskip("pandas")
    data = xr.DataArray(X, dims="t")
    for total in (nk.asarray(X) + data, np.add(nk.asarray(X), data)):
        assert (type(total), total.dims) == (xr.DataArray, ("t",))
        assert_same(total.values, X * 2)
    for total in (nk.asarray(X) + pd.Series(X), nk.add(nk.asarray(X), data)):
        assert type(total) is nk.Array
        assert_same(total, X * 2)
