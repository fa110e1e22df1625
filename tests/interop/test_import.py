"""nk.from_dlpack on the CPU."""

import numpy as np
import pytest
import torch
from support.capsules import HandMade, OldProducer
from support.compare import assert_same
from support.data import sample
from support.graphs import counted
from support.layouts import LAYOUTS, Placed

import numkern as nk


@pytest.mark.parametrize("dtype", [np.dtype(code).name for code in "?bhilBHILefd"])
@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_every_dtype_is_shared(wrap, dtype):
    values = sample((3, 5), dtype)
    x = nk.from_dlpack(wrap(values), copy=False)
    assert_same(x, values)
    x[1] = 1
    assert (values[1] == 1).all()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    placed = Placed(sample((3, 4, 5)), None, layout)
    x = nk.from_dlpack(placed.array)
    assert_same(x + x, placed.values * 2)
    assert (x.strides, x.numpy().ctypes.data) == (placed.array.strides, placed.array.ctypes.data)
    assert x.numpy().flags.writeable == placed.array.flags.writeable


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1, 1), (1,) * 16], ids=str)
@pytest.mark.parametrize("library", [np, torch], ids=["numpy", "torch"])
def test_degenerate_shapes(library, shape):
    x = nk.from_dlpack(library.ones(shape, dtype=library.float64))
    for double in nk.add, nk.compile(nk.add):
        assert_same(double(x, x), np.full(shape, 2.0))


def test_legacy_capsule_is_read_only_and_serves_once():
    tensor = torch.arange(4.0)
    capsule = torch.utils.dlpack.to_dlpack(tensor)
    for x in nk.from_dlpack(capsule), nk.from_dlpack(OldProducer(tensor)):
        tensor += 1
        assert_same(x, tensor.numpy())
        with pytest.raises(ValueError, match="read-only"):
            x += 1
    with pytest.raises(TypeError, match="used"):
        nk.from_dlpack(capsule)


def test_copy_and_device(device):
    values = sample((3, 4))
    for source in values, OldProducer(values), nk.asarray(values):
        x = nk.from_dlpack(source, device=device, copy=True)
        assert x.device == nk.Device(device)
        x *= 2
        assert_same(x, values * 2)


def test_move_needs_a_copy(gpu):
    with pytest.raises(BufferError, match="copy=False"):
        nk.from_dlpack(np.ones(3), device=gpu, copy=False)


def test_unaligned_memory_is_copied():
    values = sample((4, 3), "float64")
    unaligned = np.frombuffer(bytearray(b"\0" + values.tobytes()), offset=1).reshape(4, 3)
    assert_same(nk.from_dlpack(unaligned.T[::-1]), values.T[::-1])
    with pytest.raises(BufferError, match="unaligned"):
        nk.from_dlpack(unaligned, copy=False)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"shape": (2, 2)}, [[0, 1], [2, 3]]),
        ({"byte_offset": 12}, [3, 4, 5, 6]),
        ({"byte_offset": 40, "strides": (-3,)}, [10, 7, 4, 1]),
        ({"shape": (1, 2), "strides": (-(2**63), 2)}, [[0, 2]]),
        ({"minor": 99, "device_type": 3}, [0, 1, 2, 3]),
        ({"shape": (0,), "data": None}, []),
        ({"shape": None, "byte_offset": 8}, 2),
    ],
    ids=str,
)
def test_fields_are_honoured_and_the_deleter_runs_once(fields, expected):
    source = HandMade(**fields)
    assert nk.from_dlpack(source.capsule).copy().tolist() == expected
    assert len(source.deletions) == 1


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"major": 2}, BufferError, "DLPack 2.0"),
        ({"device_type": 10}, BufferError, "device type 10"),
        ({"device_type": 2, "device_index": 999}, nk.DeviceError, "cuda"),
        ({"lanes": 4}, TypeError, "float32x4"),
        ({"bits": 128}, TypeError, "float128"),
        ({"type_code": 200}, TypeError, "code 200"),
        ({"rank": -1}, ValueError, "-1 dimensions"),
        ({"shape": (1,) * 17}, ValueError, "17 dimensions"),
        ({"shape": None, "rank": 1}, ValueError, "shape is missing"),
        ({"shape": (-1,)}, ValueError, "negative extent"),
        ({"shape": (2**62, 4)}, ValueError, "too large"),
        ({"strides": (2**62,)}, ValueError, "past all memory"),
        ({"data": None}, ValueError, "null address"),
    ],
    ids=str,
)
def test_bad_capsule_is_refused_and_left_to_its_producer(fields, error, words):
    source = HandMade(**fields)
    with pytest.raises(error, match=words):
        nk.from_dlpack(source.capsule)
    assert '"dltensor_versioned"' in repr(source.capsule)
    assert source.deletions == []


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        (torch.ones(2).to(torch.float8_e4m3fn), TypeError, "8 bits"),
        (torch.ones(2, 2, dtype=torch.float16).view(torch.complex32), TypeError, "complex32"),
        (torch.ones(2, requires_grad=True), BufferError, "detach"),
        (torch.tensor([1j]).conj().imag, BufferError, "resolve_neg"),
        ([1.0], TypeError, "not list"),
    ],
)
def test_unsupported_sources(source, error, words):
    with pytest.raises(error, match=words):
        nk.from_dlpack(source)


def two_imports(values):
    tensor = torch.from_numpy(values)
    return nk.from_dlpack(tensor[1:]), nk.from_dlpack(tensor[:-1])


def import_of_our_export(values):
    ours = nk.asarray(values)
    return ours[1:], nk.from_dlpack(torch.from_dlpack(ours)[:-1])


@pytest.mark.parametrize("views", [two_imports, import_of_our_export])
def test_overlap_is_seen_through_foreign_memory(views):
    def update(target, source):
        target += source
        return source * 2

    compiled = nk.compile(update)
    # Traced first for arrays that are apart, which must not serve for those that overlap.
    compiled(nk.ones(9999, dtype=nk.float32), nk.ones(9999, dtype=nk.float32))
    for function in update, compiled:
        values, expected = sample(10_000), sample(10_000)
        assert_same(function(*views(values)), update(expected[1:], expected[:-1]))
        assert_same(values, expected)


def test_imports_share_a_trace_with_our_own_arrays():
    function, traces = counted(lambda x: x + 1)
    for x in nk.ones((2, 3)), nk.from_dlpack(torch.ones(2, 3, dtype=torch.float64)):
        assert_same(function(x), np.full((2, 3), 2.0))
    assert len(traces) == 1


def test_compiled_function_reads_a_closed_over_import_again():
    tensor = torch.zeros(3)
    shared = nk.from_dlpack(tensor)
    function = nk.compile(lambda: shared + 1)
    for step in 1, 2:
        assert function().tolist() == [step] * 3
        tensor += 1
    with pytest.raises(TypeError, match="outside"):
        nk.trace(lambda: nk.from_dlpack(tensor))
    importing = nk.compile(lambda: nk.from_dlpack(tensor) + 1)
    for step in 3, 4, 5:
        assert importing().tolist() == [step] * 3
        tensor += 1
