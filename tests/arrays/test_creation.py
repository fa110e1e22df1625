"""New arrays, and nk.asarray."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.data import DTYPES, sample
from support.layouts import LAYOUTS, Placed, put

import numkern as nk


@pytest.mark.parametrize("dtype", [None, *DTYPES])
def test_filled(device, dtype):
    for shape in (5, (), (0, 2), [3, 67]):
        options = {"dtype": dtype, "device": device}
        assert_same(nk.ones(shape, **options), np.ones(shape, dtype))
        # Straight after ones, so that a recycled block is not already 0.
        assert_same(nk.zeros(shape, **options), np.zeros(shape, dtype))
        assert_same(nk.full(shape, 7, **options), np.full(shape, 7, dtype))
        empty, expected = nk.empty(shape, **options), np.empty(shape, dtype)
        assert (empty.shape, empty.dtype) == (expected.shape, expected.dtype)


@pytest.mark.parametrize(
    "value", [True, -0.0, np.nan, np.float16(0.1), 2**63 - 1, [1, 2]], ids=repr
)
def test_full_takes_its_dtype_from_the_value(device, value):
    assert (
        nk.full((3, 2), value, device=device).numpy().tobytes() == np.full((3, 2), value).tobytes()
    )


def test_default_is_an_nk_array_on_the_cpu():
    for x in (nk.empty(1), nk.zeros(1), nk.ones(1), nk.full(1, 2), nk.arange(1), nk.asarray(1)):
        assert isinstance(x, nk.Array)
        assert x.device.kind == "cpu"


@pytest.mark.parametrize(
    ("arguments", "dtype"),
    [
        ((5,), None),
        ((0,), None),
        ((5, 2), None),
        ((-3, 70001, 7), None),
        ((10, -10, -3), None),
        ((2**62, 2**62 + 3), None),
        ((200, 0, -7), "uint8"),
        ((1000,), "int32"),
        ((1000,), "float16"),
        ((-2, 3, 0.25), None),
        ((3, -2, -0.25), "float32"),
    ],
    ids=str,
)
def test_arange(device, arguments, dtype):
    assert_same(
        nk.arange(*arguments, dtype=dtype, device=device), np.arange(*arguments, dtype=dtype)
    )


def test_arange_does_not_drift(device):
    result = nk.arange(1, 10001, 0.1, dtype=nk.float32, device=device)
    assert_close(result, np.arange(1, 10001, 0.1), rtol=3e-7)


def test_like_takes_another_dtype_and_device(device):
    x = sample((3, 2))
    result = nk.full_like(x, 3, dtype=nk.int8, device=device)
    assert result.device.kind == device
    assert_same(result, np.full((3, 2), 3, np.int8))
    assert nk.ones_like(result, device="cpu").device.kind == "cpu"
    assert type(nk.empty_like(x)) is np.ndarray


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_upload_and_download_of_views(device, layout, dtype):
    values = sample((3, 5, 7), dtype)
    on_host, on_device = Placed(values, None, layout), Placed(values, device, layout)
    assert_same(nk.asarray(on_host.array, device=device), on_host.values, "upload")
    assert_same(on_device.array.numpy(), on_device.values, "download")


def test_large_round_trip(device):
    values = np.arange(5_000_003, dtype=np.int32)
    assert_same(put(values, device), values)


def test_transfer_of_several_chunks(gpu):
    values = np.arange(18_000_001, dtype=np.uint32).view(np.uint8)
    x = nk.asarray(values[1:], device=gpu)
    assert np.array_equal(x[2:].numpy(), values[3:])


def test_large_transfers_from_several_threads(gpu):
    def survives(seed):
        values = np.arange(seed, 1_000_000 + 100_001 * seed, dtype=np.int32)
        return np.array_equal(nk.asarray(values, device=gpu).numpy(), values)

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(survives, range(12)))


def test_upload_has_read_its_source_when_it_returns(gpu):
    for length in (3, 100_000, 3_000_000):
        source = np.ones(length, np.float32)
        x = nk.asarray(source, device=gpu)
        source[:] = 2
        assert_same(x, np.ones_like(source))


def test_asarray_of_python_values(device):
    for value in (True, 3, 0.5, [], [[1, 2], [3, 4.5]], (1, 2), range(3), np.float16(2)):
        assert_same(nk.asarray(value, device=device), np.asarray(value))
    exact = [2**64 - 1, 2**53 + 1]
    assert_same(nk.asarray(exact, dtype=nk.uint64, device=device), np.array(exact, np.uint64))
    assert_same(nk.asarray([2**70], dtype=nk.float32, device=device), np.float32([2**70]))


def test_asarray_casts_as_astype_does(device):
    x = np.float32([1.9, -1.9, 1e9, np.nan])
    expected = np.int8([1, -1, 127, 0])
    for source in (x, x.tolist(), list(x)):
        assert_same(nk.asarray(source, dtype=nk.int8, device=device), expected)
    target = nk.empty((2, 4), dtype=nk.int8, device=device)
    target[...] = [x, x]
    assert_same(target[1], expected)


@pytest.mark.parametrize("value", [["1.5"], [None], [1j]], ids=repr)
def test_a_dtype_does_not_turn_other_things_into_numbers(value):
    with pytest.raises(TypeError):
        nk.asarray(value, dtype=nk.float32)


def test_asarray_copies_only_when_it_must_or_is_asked(device):
    x = put(np.zeros(3, np.float32), device)
    shared, separate = nk.asarray(x), nk.asarray(x, copy=True)
    x[0] = 1
    assert (shared[0].item(), separate[0].item()) == (1, 0)
    assert separate.device == x.device
    with pytest.raises(ValueError, match="copy=False"):
        nk.asarray(x, dtype=nk.float16, copy=False)


def test_asarray_cannot_move_without_a_copy(gpu):
    with pytest.raises(ValueError, match="copy=False"):
        nk.asarray(np.ones(3), device=gpu, copy=False)


def test_arange_past_64_bits(device):
    top = nk.arange(2**64 - 3, 2**64, dtype=nk.uint64, device=device)
    assert top.numpy().tolist() == [2**64 - 3, 2**64 - 2, 2**64 - 1]
    assert nk.arange(0, 2**103, 2**101, dtype=nk.float32, device=device).shape == (4,)
    for bounds in [(2**63 - 2, 2**63 + 2), (0, 2**64 + 5, 2**62)]:
        with pytest.raises(OverflowError, match="int64"):
            nk.arange(*bounds, device=device)
    with pytest.raises((ValueError, MemoryError), match="arange"):
        nk.arange(1, -(2**63) - 1, -8, device=device)
