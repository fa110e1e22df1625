"""Memory shared with NumPy, and the odd things that np.asarray takes."""

import array
import gc
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
from support.compare import assert_same
from support.data import sample
from support.layouts import LAYOUTS, Placed

import numkern as nk


@pytest.mark.parametrize("layout", LAYOUTS)
def test_input_is_read_in_place_and_the_result_is_the_pools(layout):
    x = Placed(sample((500, 500)), None, layout).array
    nk.memory.empty_cache()
    before = nk.memory.stats().in_use
    tracemalloc.start()
    result = nk.negative(x)
    numpys_peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    stats = nk.memory.stats()
    assert numpys_peak < result.nbytes / 10
    assert result.nbytes <= stats.in_use + stats.cached - before < 1.5 * result.nbytes
    assert (type(result), result.flags.writeable) == (np.ndarray, True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_asarray_and_back_share_memory(layout):
    x = Placed(sample((3, 4)), None, layout).array
    for view in (nk.asarray(x).numpy(), np.asarray(nk.asarray(x, copy=False))):
        assert view.__array_interface__ == x.__array_interface__
    assert not np.shares_memory(np.array(nk.asarray(x)), x)


@pytest.mark.parametrize("share", [nk.asarray, nk.flip, lambda x: nk.asarray(x)[1:].numpy()])
def test_view_keeps_its_source_alive_and_no_longer(share):
    source = np.ones(5)
    alive, view = weakref.ref(source), share(source)
    del source
    assert alive() is not None
    del view
    assert alive() is None


def test_result_outlives_its_nk_array():
    view = nk.full(1000, 1.0).numpy()[10:]
    gc.collect()
    nk.full(1000, 2.0)
    assert_same(view, np.ones(990))


def test_calls_leak_no_references():
    x, out = np.ones(3), np.ones(3)
    before = sys.getrefcount(x), sys.getrefcount(out)
    nk.add(x, x, out=out)
    nk.concat([x, x])
    nk.reshape(x, (3, 1))
    with pytest.raises(ValueError, match="axis"):
        nk.sum(x, 3, out=out)
    assert (sys.getrefcount(x), sys.getrefcount(out)) == before


def unaligned(values):
    result = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype)
    result[...] = values
    return result


def field_of_a_record(values):
    records = np.zeros(values.shape, [("value", values.dtype), ("tag", np.uint8)])
    records["value"] = values
    return records["value"]


def swapped(values):
    return values.astype(values.dtype.newbyteorder())


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize("odd", [unaligned, field_of_a_record, swapped])
def test_odd_storage_acts_as_its_native_copy(device, odd, dtype):
    values = sample(67, dtype)
    assert_same(nk.asarray(odd(values), device=device), values)
    assert_same(nk.negative(odd(values)), -values)
    assert_same(nk.max(odd(values)), values.max())
    out = odd(values)
    assert nk.add(out, out[::-1], out=out) is out
    assert_same(out.astype(dtype), values + values[::-1])


@pytest.mark.parametrize("odd", [np.array, swapped])
def test_read_only_array(odd):
    x = odd(np.ones(3))
    x.flags.writeable = False
    assert_same(nk.add(x, 1), np.full(3, 2.0))
    with pytest.raises(ValueError, match="read-only"):
        nk.add(x, 1, out=x)
    assert x.tolist() == [1, 1, 1]


def test_read_only_array_stays_so_through_views():
    x = np.frombuffer(bytes(24))
    assert not nk.flip(x).flags.writeable
    assert not nk.asarray(x)[1:].numpy().flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        nk.asarray(x)[0] = 1


def test_memory_map(tmp_path):
    values, path = sample((64, 16)), tmp_path / "values.npy"
    np.save(path, values)
    assert_same(nk.negative(np.load(path, mmap_mode="r")), -values)
    mapped = np.load(path, mmap_mode="r+")
    assert nk.negative(mapped, out=mapped) is mapped
    mapped.flush()
    assert_same(np.load(path), -values)


def test_pandas():
    import pandas as pd

    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 5.0]})
    assert_same(nk.sum(frame, 0), np.array([3.0, 8.0]))
    assert_same(nk.subtract(frame["b"], frame["a"]), np.array([2.0, 3.0]))


@pytest.mark.parametrize(
    "value",
    [2, 2.5, [[1, 2]], (1.5,), range(3), array.array("h", [1, 2]), bytearray(2), np.longlong([1])],
    ids=repr,
)
def test_anything_that_asarray_takes(value):
    result, expected = nk.negative(value), np.negative(value)
    assert isinstance(result, np.ndarray) == isinstance(expected, np.ndarray)
    assert_same(result, expected)


def test_numpy_scalar_where_numpy_gives_one():
    x = sample(3)
    for result in (nk.sum(x), nk.matmul(x, x), nk.exp(x[0, ...]), nk.take(x, 1), nk.blas.nrm2(x)):
        assert type(result) is np.float32
    for result in (nk.copy(x[0]), nk.zeros_like(x[0]), nk.reshape(x[:1], ()), nk.where(1, x[0], 0)):
        assert type(result) is np.ndarray


def test_one_nk_array_makes_the_result_one():
    x, ours = np.ones(2), nk.ones(2)
    for result in (nk.add(x, ours), nk.clip(x, max=ours), nk.concat([x, ours]), nk.sum(ours)):
        assert isinstance(result, nk.Array)


@pytest.mark.parametrize(("long", "double"), [("longdouble", "f8"), ("clongdouble", "c16")])
def test_long_double_is_taken_only_where_it_is_double(long, double):
    x = np.arange(3, dtype=long)
    if x.dtype == double:
        assert_same(nk.add(x, x[1]), np.arange(1, 4, dtype=double))
        return
    for call in (nk.exp, nk.sum, nk.asarray, lambda x: nk.add(1, x), lambda x: nk.stack([x])):
        with pytest.raises(TypeError):
            call(x)


@pytest.mark.parametrize(
    "value",
    [
        *(np.ma.array([1.0, 2.0], mask=[0, 1]), np.ma.masked),
        *("text", np.array(["a"]), np.array([1], object), None, {}, np.zeros(2, "M8[s]")),
    ],
    ids=lambda value: f"{type(value).__name__}-{getattr(value, 'dtype', '')}",
)
def test_refused_input(value):
    for call in (nk.exp, nk.sum, nk.asarray, lambda x: nk.add(1, x), lambda x: nk.stack([x])):
        with pytest.raises(TypeError):
            call(value)
