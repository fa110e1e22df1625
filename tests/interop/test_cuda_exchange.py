"""Exchange with PyTorch, CuPy and JAX on CUDA."""

import types

import numpy as np
import pytest
from support.compare import assert_same
from support.data import sample
from support.layouts import LAYOUTS, Placed, put
from support.process import run_python

import numkern as nk

pytestmark = pytest.mark.parametrize("gpu", ["cuda"], indirect=True)

# Long enough that a missing wait shows: each step passes over 256 MiB.
LONG, STEPS = 1 << 26, 100


@pytest.fixture
def torch(gpu):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("PyTorch is built without CUDA")
    return torch


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture(params=["torch", "cupy"])
def peer(request):
    module = request.getfixturevalue(request.param)
    if request.param == "torch":
        return types.SimpleNamespace(
            from_dlpack=module.from_dlpack,
            from_interface=lambda x: module.as_tensor(x, device="cuda"),
            upload=lambda values: module.from_numpy(values).cuda(),
            download=lambda x: x.cpu().numpy(),
            side_stream=lambda: module.cuda.stream(module.cuda.Stream()),
        )
    return types.SimpleNamespace(
        from_dlpack=module.from_dlpack,
        from_interface=module.asarray,
        upload=module.asarray,
        download=module.asnumpy,
        side_stream=lambda: module.cuda.Stream(non_blocking=True),
    )


@pytest.fixture(params=["dlpack", "interface"])
def route(request, peer):
    """The functions that export and import."""
    if request.param == "dlpack":
        return peer.from_dlpack, nk.from_dlpack
    return peer.from_interface, nk.asarray


def count_up(x):
    for _ in range(STEPS):
        x += 1
    return x


def described(x, **changes):
    return types.SimpleNamespace(
        __cuda_array_interface__=x.__cuda_array_interface__ | changes, owner=x
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_round_trip_through_ourselves(gpu, layout):
    placed = Placed(sample((3, 4, 5)), gpu, layout)
    for stream in None, 1, 2, -1:
        capsule = placed.array.__dlpack__(stream=stream, max_version=(1, 0))
        assert_same(nk.from_dlpack(capsule), placed.values)
    if layout != "reversed":
        assert_same(nk.asarray(described(placed.array)), placed.values)


def test_bad_interfaces_are_refused(gpu):
    x, host = put(sample(4), gpu), np.ones(4)
    for changes, error, words in (
        ({"mask": x}, TypeError, "mask"),
        ({"typestr": "|S4"}, TypeError, "S4"),
        ({"strides": (3,)}, ValueError, "whole elements"),
        ({"data": (host.ctypes.data, False)}, ValueError, "not in any CUDA device"),
    ):
        with pytest.raises(error, match=words):
            nk.asarray(described(x, **changes))
    with pytest.raises(BufferError, match="negative stride"):
        described(x[::-1])


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 7)], ids=str)
def test_values_both_ways(gpu, peer, route, dtype, shape):
    export, take = route
    values = np.array(sample(shape, dtype))
    assert_same(peer.download(export(put(values, gpu))), values)
    taken = take(peer.upload(values))
    assert taken.device.kind == "cuda"
    assert_same(taken.copy(), values)


def test_writes_reach_a_misaligned_foreign_view_and_nothing_else(gpu, peer, route):
    values = sample(1003)
    theirs = peer.upload(values)
    _, take = route
    target = take(theirs[2:-1])
    target += take(theirs[1:-2])
    nk.synchronize(gpu)
    values[2:-1] += values[1:-2]
    assert_same(peer.download(theirs), values)


def test_consumer_sees_our_queued_work(gpu, peer, route):
    export, _ = route
    with peer.side_stream():
        theirs = export(count_up(nk.zeros(LONG, dtype=nk.float32, device=gpu)))
        assert float(theirs.min()) == STEPS


def test_we_see_the_producers_queued_work(gpu, peer, route):
    _, take = route
    with peer.side_stream():
        ours = take(count_up(peer.upload(np.zeros(LONG, np.float32))))
        assert nk.min(ours).item() == STEPS


def test_our_block_is_not_reused_while_the_consumer_reads_it(gpu, peer, route):
    export, _ = route
    with peer.side_stream():
        total = peer.upload(np.zeros(LONG, np.float32))
        theirs = export(nk.ones(LONG, dtype=nk.float32, device=gpu))
        for _ in range(STEPS):
            total += theirs
        del theirs
        nk.zeros(LONG, dtype=nk.float32, device=gpu)
        assert float(total.min()) == STEPS


def test_foreign_block_is_not_reused_while_we_read_it(gpu, peer, route):
    _, take = route
    total = nk.zeros(LONG, dtype=nk.float32, device=gpu)
    zeros = peer.upload(np.zeros(LONG, np.float32))
    ours = take(zeros + 1)
    for _ in range(STEPS):
        total += ours
    del ours
    reuser = zeros * 1
    assert (nk.min(total).item(), float(reuser.max())) == (STEPS, 0)


def test_jax_both_ways(gpu):
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX is installed without CUDA")
    theirs = jax.numpy.from_dlpack(count_up(nk.zeros(LONG, dtype=nk.float32, device=gpu)))
    ours = nk.from_dlpack(count_up(theirs))
    assert (ours.device.kind, nk.min(ours).item()) == ("cuda", 2 * STEPS)


def test_exit_with_live_exports(gpu):
    code = f"""
        x = nk.ones(1000, device="{gpu}")
        live = [x.__dlpack__(), nk.from_dlpack(x.__dlpack__()), x.__cuda_array_interface__]
    """
    assert run_python(code) == ""
