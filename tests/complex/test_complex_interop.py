"""Complex arrays pass to other libraries, into pickles and graph files, and back."""

import json
import pickle

import numpy as np
import pytest
from support.complex_data import COMPLEX_DTYPES, assert_parts, gaussian_integers
from support.layouts import put

import numkern as nk

pytestmark = pytest.mark.parametrize("dtype", COMPLEX_DTYPES)


def aligned_only_as_a_part(values):
    parts = np.zeros(2 * values.size + 1, values.real.dtype)
    start = int(parts.ctypes.data % values.itemsize == 0)
    z = parts[start : start + 2 * values.size].view(values.dtype).reshape(values.shape)
    z[...] = values
    assert z.flags.aligned
    assert z.ctypes.data % z.itemsize
    return z


def test_creation(device, dtype):
    options = {"dtype": dtype, "device": device}
    assert_parts(nk.ones((2, 3), **options), np.ones((2, 3), dtype))
    assert_parts(nk.full(3, 1 - 2j, **options), np.full(3, 1 - 2j, dtype))
    assert_parts(nk.arange(1, 3, 0.5, **options), np.arange(1, 3, 0.5, dtype))
    assert_parts(
        nk.asarray([[1, 2.5j], [True, 0]], **options), np.array([[1, 2.5j], [1, 0]], dtype)
    )

    @nk.compile(strict=True)
    def made_inside(x):
        return np.eye(2, dtype=dtype) * np.linspace(x[0], x[1], 2) + np.array([x[0], 1j])

    z = gaussian_integers(2, dtype)
    assert_parts(made_inside(put(z, device)), made_inside.__wrapped__(z))


def test_dlpack_and_buffers_share_memory(dtype):
    z = gaussian_integers((3, 4), dtype)
    for view in (np.from_dlpack(nk.from_dlpack(z.T)), np.asarray(memoryview(nk.asarray(z.T)))):
        assert np.shares_memory(view, z)
        assert_parts(view, z.T)


def test_torch(device, dtype):
    torch = pytest.importorskip("torch")
    if device == "wgpu" or (device == "cuda" and not torch.cuda.is_available()):
        pytest.skip("PyTorch cannot use this device")
    z = gaussian_integers((3, 4), dtype)
    tensor = torch.tensor(z, device=device)
    x = nk.from_dlpack(tensor)
    x[0] = x[1]
    assert_parts(torch.from_dlpack(x).cpu().numpy(), z[[1, 1, 2]])
    assert_parts(nk.asarray(tensor), z[[1, 1, 2]])
    if device == "cuda":
        assert torch.as_tensor(x, device=device).data_ptr() == tensor.data_ptr()


def test_pickles_and_text(device, dtype):
    z = gaussian_integers((40, 50), dtype)
    x = put(z, device)
    for protocol in (2, 5):
        assert_parts(pickle.loads(pickle.dumps(x[::-1].T, protocol)), z[::-1].T)
    assert (str(x), str(x[0, :3]), f"{x[0, 0]:.1f}") == (str(z), str(z[0, :3]), f"{z[0, 0]:.1f}")
    assert f"dtype={dtype}" in repr(x)
    assert x[0].tolist() == z[0].tolist()


def test_numpy_arrays_that_are_aligned_only_as_a_part(cpu, dtype):
    values = gaussian_integers((30, 40), dtype)
    z = aligned_only_as_a_part(values)
    assert_parts(nk.sum(z, 0), values.sum(0))
    assert_parts(nk.from_dlpack(z), values)
    with pytest.raises(ValueError, match="needs a copy"):
        nk.asarray(z, copy=False)

    @nk.compile
    def update(z):
        z[1:] += z[0]

    for library, x in ((nk, z), (np, values)):
        library.cumsum(x, 1, out=x)
        library.put(x, [3, 5], 1j)
        library.fill_diagonal(x, 2)
        (update if library is nk else update.__wrapped__)(x)
    assert_parts(z, values)


def test_a_view_of_a_temporary_is_replayed(device, dtype):
    z = gaussian_integers((3, 4), dtype)
    parts = z.view(z.real.dtype)
    doubled = nk.compile(lambda x: (x * 2).view(dtype).sum(0), strict=True)
    assert_parts(doubled(put(parts, device)), 2 * z.sum(0))
    with pytest.raises(TypeError, match="aligned"):
        put(parts, device)[0, 1:3].view(dtype)


@pytest.mark.parametrize("freeze", [False, True])
def test_saved_graphs(device, dtype, freeze, tmp_path):
    table = gaussian_integers((300, 40), dtype)
    closed = put(table, device)

    def function(z, w=closed):
        y = z @ w[:4, :5] * 2j + w[::60, 7] + w.imag[1, :5]
        return y.mean(0), y.max(), np.sort(y), y.cumsum(1)[[1, 0]], np.vdot(y, y)

    z = gaussian_integers((3, 4), dtype, 1)
    graph = nk.trace(nk.compile(function, freeze=freeze), put(z, device))
    graph.save(tmp_path / "graph")
    loaded = nk.Graph.load(tmp_path / "graph", device="cpu")
    assert "complex" in str(loaded)
    for ours, theirs in zip(loaded(z[::-1]), function(z[::-1], table), strict=True):
        assert_parts(ours, theirs, ulps=4)


@pytest.mark.parametrize("reduction", ["prod", "max", "argmin"])
def test_a_file_cannot_ask_a_kernel_to_multiply_or_compare(dtype, reduction):
    text = nk.trace(np.sum, gaussian_integers(5, dtype)).to_json()
    with pytest.raises(ValueError, match=f"cannot reduce {dtype}"):
        nk.Graph.from_json(text.replace('"sum"', json.dumps(reduction)))


def test_a_file_cannot_ask_a_kernel_to_sort(dtype):
    text = nk.trace(np.argsort, np.zeros(4)).to_json().replace("float64", dtype)
    with pytest.raises(ValueError, match=f"cannot sort {dtype}"):
        nk.Graph.from_json(text.replace('"bytes":32', f'"bytes":{4 * np.dtype(dtype).itemsize}', 1))
