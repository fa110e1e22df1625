"""Refusals: their type, what they name, and that they change nothing."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import sample
from support.layouts import Placed, put
from support.process import run_python

import numkern as nk

# x is float32 (2, 3), v float32 (3,) and n int32 (3,). Each message must hold all the words.
REFUSALS = [
    ("nk.add(x, x.T, out=x)", ValueError, "add", "(2, 3)", "(3, 2)"),
    ("nk.where(v[:2], x, x)", ValueError, "where", "(2,)", "(2, 3)"),
    ("nk.bitwise_and(v, v, out=v)", TypeError, "bitwise_and", "float32"),
    ("nk.negative(v > 0)", TypeError, "negative", "bool"),
    ("nk.exp(v, out=n)", TypeError, "exp", "float32", "int32"),
    ("nk.add(n, 2**31, out=n)", OverflowError, "add", "2147483648", "int32"),
    ("nk.pow(n, -1, out=n)", ValueError, "pow", "-1"),
    ("nk.log(v, base=-2, out=v)", ValueError, "log", "-2"),
    ("nk.gelu(v, approximate='fast')", ValueError, "gelu", "fast", "tanh"),
    ("nk.relu(n, negative_slope=0.5, out=n)", TypeError, "relu", "0.5", "int32"),
    ("nk.astype(v, object)", TypeError, "astype", "object"),
    ("nk.copy(v, order='Z')", ValueError, "copy", "Z"),
    ("nk.sum(x, 2, out=v)", ValueError, "sum", "2"),
    ("nk.sum(x, (0, -2), out=v)", ValueError, "sum", "(0, -2)"),
    ("nk.sum(x, 1, out=v)", ValueError, "sum", "(2,)", "(3,)"),
    ("nk.sum(x, 0.5)", TypeError, "sum", "axis"),
    ("nk.var(x, 0, out=n)", TypeError, "var", "int32"),
    ("nk.logsumexp(x, 0, out=n)", TypeError, "logsumexp", "int32"),
    ("nk.softmax(x, -3, out=x)", ValueError, "softmax", "-3"),
    ("nk.softmax(x, beta=1)", ValueError, "softmax", "beta", "out"),
    ("nk.softmax_backward(x, v)", ValueError, "softmax_backward", "(2, 3)", "(3,)"),
    ("nk.matmul(x, x, out=x)", ValueError, "matmul", "(2, 3)"),
    ("nk.matmul(x, v[0])", ValueError, "matmul", "()"),
    ("nk.matmul(x[:, None], x.T[..., None].mT[:, [0, 0, 0]])", ValueError, "matmul", "(2,", "(3,"),
    ("nk.matmul(x, v, precision='half')", ValueError, "matmul", "half", "full"),
    ("nk.blas.gemm(x, v)", ValueError, "gemm", "(3,)"),
    ("nk.blas.gemm(x, x.T, beta=1)", ValueError, "gemm", "beta", "out"),
    ("nk.blas.gemv(x, v, trans=True, out=v)", ValueError, "gemv", "(3,)"),
    ("nk.blas.dot(v, v[:2])", ValueError, "dot", "(3,)", "(2,)"),
    ("nk.blas.axpy(2, v[:1], v)", ValueError, "axpy", "(1,)", "(3,)"),
    ("nk.blas.scal(0.5, n)", TypeError, "scal", "int32"),
    ("nk.blas.scal(2, [1.0])", TypeError, "scal", "list"),
    ("nk.blas.scal(2, None)", TypeError, "scal", "None"),
    ("nk.blas.copy(v[:2], v)", ValueError, "copy", "(2,)", "(3,)"),
    ("nk.reshape(x, (4, -1))", ValueError, "reshape", "(2, 3)", "(4, -1)"),
    ("nk.reshape(x, (-1, -1))", ValueError, "reshape", "-1"),
    ("nk.reshape(x, (2**62, 4, 6))", ValueError, "reshape"),
    ("nk.reshape(x, (1,) * 16 + (6,))", ValueError, "reshape", "16"),
    ("nk.permute_dims(x, (0,))", ValueError, "permute_dims", "(0,)"),
    ("nk.matrix_transpose(v)", ValueError, "matrix_transpose", "(3,)"),
    ("v.mT", ValueError, "(3,)"),
    ("nk.squeeze(x, 0)", ValueError, "squeeze", "(2, 3)"),
    ("nk.expand_dims(x, 3)", ValueError, "expand_dims", "3"),
    ("nk.broadcast_to(x, (3, 3))", ValueError, "broadcast_to", "(2, 3)", "(3, 3)"),
    ("nk.concat([])", ValueError, "concat"),
    ("nk.concat([x[:1], x[:1, :2]], out=x)", ValueError, "concat", "(1, 3)", "(1, 2)"),
    ("nk.stack([v, v[:2]], out=x)", ValueError, "stack", "(3,)", "(2,)"),
    ("nk.take(v, v, out=v)", TypeError, "take", "float32"),
    ("nk.take(v[:0], n, out=v)", IndexError, "take"),
    ("nk.zeros((2, -1), device=x.device)", ValueError, "zeros", "-1"),
    ("nk.zeros((2**40, 2**40), device=x.device)", ValueError, "zeros"),
    ("nk.zeros(2.5)", TypeError, "zeros", "float"),
    ("nk.full(2, 256, dtype=nk.uint8)", OverflowError, "full", "256", "uint8"),
    ("nk.arange(0, 5, 0)", ValueError, "arange", "step"),
    ("nk.arange(float('inf'))", ValueError, "arange", "inf"),
    ("nk.exp(x=v)", TypeError, "exp"),
    ("nk.exp(v, v)", TypeError, "exp"),
    ("nk.add(v)", TypeError, "add"),
    ("nk.sum(v, axes=0)", TypeError, "sum", "axes"),
]


@pytest.mark.parametrize("refusal", REFUSALS, ids=[row[0] for row in REFUSALS])
def test_refusal(device, refusal):
    call, error, *words = refusal
    arrays = {"x": sample((2, 3)), "v": sample(3), "n": sample(3, "int32")}
    placed = {name: Placed(values, device) for name, values in arrays.items()}
    with pytest.raises(error) as raised:
        eval(call, {"nk": nk} | {name: x.array for name, x in placed.items()})
    assert [word for word in words if word not in str(raised.value)] == [], str(raised.value)
    for x in placed.values():
        x.assert_unchanged(call)


def test_error_classes():
    assert issubclass(nk.UnsupportedError, NotImplementedError)
    assert issubclass(nk.DeviceError, RuntimeError)


def test_too_many_dimensions():
    with pytest.raises(ValueError, match=r"17.*16"):
        nk.exp(np.ones((1,) * 17))


@pytest.mark.parametrize(
    "call",
    [
        *("nk.add(there, here)", "nk.add(here, there)", "nk.exp(there, out=here)"),
        *("nk.exp(here, out=there)", "nk.matmul(there, here)", "nk.concat([here, there])"),
        *("nk.sum(there, (), out=here)", "nk.blas.axpy(2, here, there)", "there - here"),
        *("nk.take(here, there.astype(int))", "there.__setitem__(..., here)"),
        *("nk.softmax_backward(there, here)", "nk.blas.dot(there, here)"),
    ],
)
def test_two_devices_in_one_call(gpu, call):
    for here in (np.ones(3, np.float32), nk.ones(3, dtype=nk.float32)):
        with pytest.raises(ValueError, match=f"cpu.*{gpu}|{gpu}.*cpu"):
            eval(call, {"nk": nk, "here": here, "there": put(sample(3), gpu)})


@pytest.mark.parametrize("read", [nk.Array.numpy, lambda x: nk.synchronize(x.device)])
@pytest.mark.parametrize(
    ("name", "bad", "error", "message"),
    [
        ("take", np.int64(1000), IndexError, "take.* 1000 .*1000"),
        ("take", np.int32(-1001), IndexError, "take.*-1001 .*1000"),
        ("take", np.int64(2**32 + 1), IndexError, "take.*4294967297"),
        ("take", np.uint64(2**64 - 1), IndexError, "take"),
        ("pow", np.int32(-7), ValueError, "pow.*-7"),
    ],
    ids=str,
)
def test_bad_data_raises_by_the_next_read(device, name, bad, error, message, read):
    values, second = sample(1000, "int32"), np.ones(1000, bad.dtype)
    second[777] = bad
    x, second, out = put(values, device), put(second, device), Placed(values, device)
    with pytest.raises(error, match=message):
        read(getattr(nk, name)(x, second, out=out.array))
    if device == "cpu":
        out.assert_unchanged(name)
    out.assert_guard_intact(name)
    assert_same(x + 0, values, "later work")


@pytest.mark.filterwarnings("error")
def test_no_floating_point_warnings(device):
    x = put(np.float32([0, -1, 3e38]), device)
    with np.errstate(all="raise"):
        assert_same(nk.log(x[:2]), np.float32([-np.inf, np.nan]))
        assert_same(nk.multiply(x, 1e300), np.float32([np.nan, -np.inf, np.inf]))
        assert_same(nk.mean(x[:0]), np.float32(np.nan))
        assert_same(nk.full(1, 1e300, dtype=nk.float16, device=device), np.float16([np.inf]))
        assert_same(nk.asarray([1e300], dtype=nk.float16, device=device), np.float16([np.inf]))


def test_misuse_of_the_classes_raises():
    code = """
        for misuse in (
            lambda: nk.Array(),
            lambda: nk.Array.__new__(nk.Array).shape,
            lambda: nk.Device.__new__(nk.Device).name,
            lambda: nk.Array.transpose([1.0, 2.0]),
        ):
            try:
                misuse()
                print("accepted")
            except TypeError:
                print("refused")
    """
    assert run_python(code).split() == ["refused"] * 4
