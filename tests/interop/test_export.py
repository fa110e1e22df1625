"""nk.Array to other libraries, by DLPack and the buffer protocol."""

import hashlib
import io

import numpy as np
import pytest
import torch
from support.capsules import IS_COPY, READ_ONLY, OldProducer, flags_of
from support.compare import assert_same
from support.data import sample
from support.layouts import LAYOUTS, Placed, put
from support.process import run_python

import numkern as nk

DTYPES = [np.dtype(code).name for code in "?bhilBHILefd"]
NEWEST = {"max_version": (1, 3)}
CONSUMERS = {
    "numpy": np.from_dlpack,
    "torch": lambda x: torch.from_dlpack(x).numpy(),
    "torch_legacy": lambda x: torch.from_dlpack(OldProducer(x)).numpy(),
    "buffer": lambda x: np.asarray(memoryview(x)),
}


@pytest.fixture(params=CONSUMERS)
def consumer(request):
    return request.param


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_is_shared(consumer, dtype):
    values = sample((3, 5), dtype)
    received = CONSUMERS[consumer](nk.asarray(values))
    assert_same(received, values)
    assert received.ctypes.data == values.ctypes.data


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(consumer, layout):
    placed = Placed(sample((3, 4, 5)), "cpu", layout)
    received = CONSUMERS[consumer](placed.array)
    assert_same(received, placed.values)
    is_copied = (layout == "reversed" and consumer != "buffer") or (
        layout.startswith("broadcast") and consumer == "torch_legacy"
    )
    assert np.shares_memory(received, placed.array.numpy()) != is_copied


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1, 1), (1,) * 16], ids=str)
def test_degenerate_shapes(consumer, shape):
    assert_same(CONSUMERS[consumer](nk.flip(nk.ones(shape))), np.ones(shape))


def test_writes_are_seen_on_both_sides():
    x = nk.zeros(4)
    tensor = torch.from_dlpack(x[1:])
    tensor += 1
    x *= 3
    assert (x.tolist(), tensor.tolist()) == ([0, 3, 3, 3], [3, 3, 3])


def test_reversed_view_is_copied_and_marked():
    x = nk.arange(4)[::-1]
    assert flags_of(x.__dlpack__(**NEWEST)) == READ_ONLY | IS_COPY
    assert not np.from_dlpack(x).flags.writeable
    for convert in np.from_dlpack, torch.from_dlpack:
        with pytest.raises(BufferError, match="negative stride"):
            convert(x, copy=False)


def test_read_only_stays_so():
    x = nk.broadcast_to(nk.ones(3), (2, 3))
    assert flags_of(x.__dlpack__(**NEWEST)) == READ_ONLY
    assert not np.from_dlpack(x, copy=False).flags.writeable
    assert memoryview(x).readonly
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__(copy=False)
    with pytest.raises(TypeError, match="read-write"):
        io.BytesIO(bytes(48)).readinto(memoryview(x))


@pytest.mark.parametrize("layout", ["contiguous", "reversed", "broadcast"])
def test_copy_on_request_is_writable(layout):
    placed = Placed(sample((3, 4)), "cpu", layout)
    assert flags_of(placed.array.__dlpack__(**NEWEST, copy=True)) == IS_COPY
    received = np.from_dlpack(placed.array, copy=True)
    assert_same(received, placed.values)
    received[...] = 0
    placed.assert_unchanged("the source")


@pytest.mark.parametrize(
    ("version", "name"),
    [(None, "dltensor"), ((0, 8), "dltensor"), ((2, 0), "dltensor_versioned")],
)
def test_capsule_suits_the_consumer(version, name):
    assert f'"{name}"' in repr(nk.ones(1).__dlpack__(max_version=version))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"stream": 1}, ValueError, "None on the CPU"),
        ({"stream": "default"}, TypeError, "str"),
        ({"copy": "yes"}, TypeError, "copy must be"),
        ({"dl_device": (8, 0)}, BufferError, "neither"),
        ({"dl_device": (2, 0), "copy": False}, BufferError, "on cpu, not cuda:0"),
    ],
)
def test_bad_options(options, error, words):
    with pytest.raises(error, match=words):
        nk.ones(1).__dlpack__(**options)


def test_bytes_go_to_files_and_hashes():
    values = sample((3, 4))
    x, file = nk.asarray(values.copy()), io.BytesIO()
    assert hashlib.sha256(memoryview(x)).digest() == hashlib.sha256(values).digest()
    file.write(memoryview(x))
    file.seek(0)
    file.readinto(memoryview(target := nk.empty_like(x)))
    assert_same(target, values)
    assert bytes(x[:, ::2]) == values[:, ::2].tobytes()


def test_reader_that_ignores_the_dtype_is_refused():
    with pytest.raises(BufferError, match=r"memoryview\(x\)"):
        io.BytesIO().write(nk.arange(3))
    with pytest.raises(RuntimeError, match="buffer"):
        torch.asarray(nk.arange(3))


def test_gpu_array_is_downloaded_only_on_request(gpu):
    values = sample((3, 4))
    x = put(values, gpu)
    assert_same(np.from_dlpack(x, device="cpu"), values)
    with pytest.raises(BufferError, match="copy=False"):
        np.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(BufferError, match=r"numpy\(\)"):
        memoryview(x)


@pytest.mark.parametrize("gpu", ["wgpu"], indirect=True)
def test_wgpu_array_says_why_not(gpu, consumer):
    x = nk.ones(3, dtype=nk.float32, device=gpu)
    with pytest.raises(BufferError, match="WebGPU buffer has no address"):
        CONSUMERS[consumer](x)
    assert not hasattr(x, "__cuda_array_interface__")


def test_traced_array_says_why_not(consumer):
    convert, closed_over, escaped = CONSUMERS[consumer], nk.ones(3), []
    nk.trace(escaped.append, closed_over)
    for attempt in (
        lambda: nk.trace(convert, closed_over),
        lambda: nk.trace(lambda: convert(closed_over)),
        lambda: convert(escaped[0]),
    ):
        with pytest.raises(BufferError, match="traced array"):
            attempt()


def test_a_compiled_function_exports_present_values(consumer):
    convert, closed_over = CONSUMERS[consumer], nk.ones(3)
    compiled = nk.compile(lambda x: (convert(x * 2).tolist(), convert(closed_over).tolist()))
    for step in 1, 2, 3:
        assert compiled(nk.ones(3) + step) == ([2 + 2 * step] * 3, [step] * 3)
        closed_over += 1


def test_jax_both_ways():
    # In a process of its own, since JAX's threads would make later forks unsafe.
    code = """
        import jax
        import jax.numpy as jnp

        for dtype in "bool", "uint8", "int32", "float16", "float32":
            x = nk.astype(nk.arange(24).reshape(4, 6) % 5, dtype)
            views = [x, x.T, x[::-1], x[1:], x[:0], x[1, 1]]
            # Later versions take read-only arrays as they are, and then refuse a stride of 0.
            if jax.__version_info__ < (0, 11):
                views.append(nk.broadcast_to(x[0], (2, 6)))
            for view in views:
                theirs = jnp.from_dlpack(view)
                ours = nk.from_dlpack(theirs)
                for result in np.asarray(theirs), ours.numpy():
                    np.testing.assert_array_equal(result, view.numpy(), strict=True)

        theirs = jnp.arange(100.0)
        ours = nk.from_dlpack(theirs).numpy()
        print(ours.ctypes.data == theirs.unsafe_buffer_pointer(), ours.flags.writeable)
    """
    assert run_python(code, JAX_PLATFORMS="cpu") == "True False"
