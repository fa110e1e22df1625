"""numkern as an Array API namespace. docs/array-api.md says how to run the standard's own suite."""

import array_api_compat
import numpy as np
import pytest
import scipy.special
from support.compare import assert_close, assert_same
from support.layouts import put

import numkern as nk
from numkern import _array_api

X = np.float32([[1, -2, 3], [4, 5, -6]])
CREATIONS = [
    "zeros((2, 3))",
    "ones(2, dtype=np.int8)",
    "full(3, 2.5)",
    "empty((0, 2))",
    "arange(1, 9, 3)",
    "asarray([[1, 2]])",
    "asarray(np.float32([1, 2]))",
    "eye(3)",
    "eye(2, 4, k=1, dtype=np.int32)",
    "eye(4, 2, k=-3)",
    "eye(2, k=5)",
    "eye(0)",
    "linspace(0, 1, 7)",
    "linspace(-3, 9, num=4, endpoint=False, dtype=np.float32)",
    "linspace(0, 1, 0)",
    "fft.fftfreq(4)",
]


@pytest.fixture
def default_device(device):
    nk.set_default_device(device)
    yield device
    nk.set_default_device("cpu")


def assert_on(device, got, expected):
    assert (type(got), got.device) == (nk.Array, nk.Device(device))
    assert_same(got, expected)


def test_an_array_names_the_namespace(device):
    x = put(X, device)
    assert x.__array_namespace__() is array_api_compat.array_namespace(x, 2.0) is nk
    assert x.sum().__array_namespace__(api_version="2023.12") is nk
    assert nk.__array_api_version__ == "2025.12"
    with pytest.raises(ValueError, match="api_version='2020' is not one of"):
        x.__array_namespace__(api_version="2020")


def test_inspection(device):
    info, numpys = nk.__array_namespace_info__(), np.__array_namespace_info__()
    assert info.devices() == tuple(nk.devices())
    assert info.default_dtypes(device=device) == numpys.default_dtypes()
    for kind in (None, "bool", "numeric", ("signed integer", "complex floating")):
        assert info.dtypes(kind=kind) == numpys.dtypes(kind=kind)
    most = info.capabilities()["max dimensions"]
    assert nk.zeros([1] * most, device=device).ndim == most
    with pytest.raises(ValueError, match=str(most)):
        nk.zeros([1] * (most + 1), device=device)
    for name, dtype in info.dtypes(device=device).items():
        assert_on(device, nk.ones(2, dtype=dtype, device=device) * True, np.ones(2, name))


def test_an_adapter_without_float64_does_not_offer_it(monkeypatch):
    monkeypatch.setattr(_array_api, "device_details", lambda _: "Vulkan, driver 1, no float64")
    floats = nk.__array_namespace_info__().dtypes(kind=("real floating", "complex floating"))
    assert list(floats) == ["float32", "complex64"]


def test_limits_of_dtypes(device):
    x = put(X, device)
    assert nk.finfo(x) == nk.finfo(x.dtype) == nk.finfo(nk.float32) == nk.finfo(np.complex64)
    assert nk.finfo(x)[:2] == (32, 2.0**-23)
    assert nk.finfo(x).tiny == nk.finfo(x).smallest_normal == 2.0**-126
    assert (x * nk.finfo(nk.float64).eps).dtype == np.float32
    assert (nk.iinfo(x.astype(nk.int8)).min, nk.iinfo(nk.uint64).max) == (-128, 2**64 - 1)
    assert nk.isdtype(x.dtype, ("integral", nk.float32))
    assert not nk.isdtype(x.dtype, "integral")
    with pytest.raises(ValueError, match="int8"):
        nk.finfo(nk.int8)


def test_moving_between_devices(device):
    x = nk.asarray(X)
    assert_on(device, x.to_device(device, stream=None), X)
    assert_on(device, nk.astype(x, nk.int16, device=device), X.astype(np.int16))
    assert_on("cpu", nk.astype(put(X, device), x.dtype, copy=False, device="cpu"), X)
    with pytest.raises(TypeError, match="stream must be None"):
        x.to_device(device, stream=1)


@pytest.mark.parametrize("call", CREATIONS)
def test_creation_follows_the_default_device(default_device, call):
    expected = eval(f"np.{call}")
    assert_on(default_device, eval(f"nk.{call}"), expected)
    assert_on("cpu", eval(f"nk.{call[:-1]}, device='cpu')"), expected)
    assert nk.__array_namespace_info__().default_device() == nk.Device(default_device)


def test_what_has_a_device_keeps_it(default_device):
    x = nk.asarray(X, device="cpu")
    assert nk.asarray(x) is x
    assert_on("cpu", nk.asarray(X, copy=False), X)
    assert_on("cpu", nk.from_dlpack(X), X)
    assert_on("cpu", nk.fft.rfftfreq(2, 1.0, "cpu"), [0, 0.5])
    assert_on("cpu", nk.zeros_like(x), 0 * abs(X))
    assert_on("cpu", nk.linspace(x[0, 0], 3, 3), np.float32([1, 2, 3]))
    assert_on("cpu", np.isin(x, [3, 4]), np.isin(X, [3, 4]))
    assert type(nk.diff(X)) is type(nk.unique([2, 1])) is np.ndarray


def test_a_bad_default_device_changes_nothing(default_device):
    with pytest.raises(ValueError, match="tpu"):
        nk.set_default_device("tpu")
    assert nk.zeros(1).device == nk.Device(default_device)


def test_a_compiled_function_sees_the_present_default_device(gpu):
    def function(x):
        return x + (nk.zeros(1).device.kind == "cpu")

    compiled = nk.compile(function)
    try:
        for default in ("cpu", gpu, "cpu"):
            nk.set_default_device(default)
            assert_same(compiled(nk.asarray(X, device="cpu")), X + (default == "cpu"))
    finally:
        nk.set_default_device("cpu")


def agnostic(x):
    xp = x.__array_namespace__()
    total = xp.zeros(3, dtype=x.dtype, device=x.device)
    total += xp.sum(xp.clip(x, xp.finfo(x.dtype).eps, None), axis=0)
    return total * xp.linspace(0, 1, 3, device=x.device) @ xp.eye(3, device=x.device)


def test_code_written_for_any_namespace_is_replayed(device):
    compiled = nk.compile(agnostic, device=device, strict=True)
    for x in (X, -X):
        assert_on(device, compiled(put(x, device)), agnostic(x))
        assert type(compiled(x)) is np.ndarray
        assert_same(compiled(x), agnostic(x))


def test_a_stand_in_names_numpy(device):
    def function(x):
        xp = x.__array_namespace__()
        return agnostic(x) + xp.random.rand(), xp.__name__

    compiled = nk.compile(function, device=device)
    (first, name), (second, _) = compiled(X), compiled(X)
    assert name == "numpy"
    assert not np.any(first == second)


@pytest.mark.parametrize(
    "line",
    [
        *("x * s", "s - x", "np.maximum(s, x)", "np.where(x > 0, s, x)", "np.clip(x, s, 4)"),
        *("np.fmax(s, x)", "np.isclose(s, x)", "np.append(s, x)", "np.searchsorted(x[0], s)"),
        *("x.__setitem__(x > 0, s) or x", "np.stack([s, x[0, 0]])", "x.sum() / s"),
        *("np.where(X > 0, x, s)", "x.__setitem__(0, X[1, :1]) or x"),
    ],
)
@pytest.mark.parametrize("make", [np.asarray, nk.asarray])
def test_a_0d_array_on_the_cpu_goes_with_any_device(device, make, line):
    function = eval(f"lambda x, s: {line}")
    expected = function(X.copy(), np.asarray(3.0))
    assert_on(device, function(put(X.copy(), device), make(3.0)), expected)
    assert_on(device, nk.compile(function)(put(X.copy(), device), make(3.0)), expected)


def test_a_0d_array_on_the_cpu_is_not_written_from_a_gpu(gpu):
    total = nk.zeros(())
    with pytest.raises(ValueError, match="share a device"):
        total += nk.ones((), device=gpu)
    assert total == 0


def test_a_list_of_arrays_becomes_one_on_their_device(device):
    x = put(X, device)
    got = nk.asarray([[x[0, 1], 7], x[1, :2]], dtype=nk.int16, device=device)
    assert_on(device, got, np.int16([[-2, 7], [4, 5]]))
    assert_on(device, nk.asarray((x.max(), x.min())), np.float32([5, -6]))
    with pytest.raises(ValueError, match="copy=False"):
        nk.asarray([x], copy=False)


def test_a_special_function_leaves_a_gpu_only_with_a_warning(device, recwarn):
    x = np.abs(X) / 8
    assert_close(nk.special.entr(put(x, device)), scipy.special.entr(x), rtol=1e-6)
    assert not recwarn
    assert_on(device, nk.special.stdtr(3, put(x, device)), scipy.special.stdtr(3, x))
    assert [w.category for w in recwarn] == [nk.FallbackWarning] * (device != "cpu")
    assert not hasattr(nk.special, "logsumexp")


def test_shared_memory(device):
    x = put(X, device)
    assert np.may_share_memory(x[:, 0], x[:, 1])
    assert not np.shares_memory(x[:, 0], x[:, 1])
    assert not np.may_share_memory(x[0], x[1])
    assert not np.may_share_memory(x, x.copy())
    assert np.may_share_memory(x, x.numpy()) == (device == "cpu")
