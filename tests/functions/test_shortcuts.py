"""Each shortcut of a small call gives what the general path does: values, layouts and errors."""

import contextlib
import warnings

import numpy as np
import pytest
from support.compare import assert_same
from support.data import edge_values, sample

import numkern as nk
from numkern._core import calls
from numkern._core.functions import intercept
from numkern._dispatch import protocols
from numkern._dispatch.ufuncs import DIRECT

DTYPES = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "int32",
    "int64",
    "uint64",
    "float16",
    "float32",
    "float64",
    "complex64",
]

# `a` and `b` are vectors, `m` is a matrix, `s` a scalar, `n` NumPy's and `fixed` read-only.
LINES = """
a[3]; a[-12]; a[12]; a[2**70]; a[np.int8(2)]; a[True]; a[1.0]; m[1, 2]; m.T[3, -1]; m[1, 4]; s[()]
m[0, 0, 0]; list(a); a[3].item(); float(a[5]); [int(x) for x in a]; [bool(x) for x in a]
range(9)[b[0] * 0]; complex(s); float(a); a[:1].item(); m[:1, 2:3].item(); put(a, 3, 1.5)
put(a, 3, -1); put(a, 3, 2**63); put(a, 3, 2**200); put(a, 3, np.nan); put(a, 12, 0)
put(a, 3, b[4]); put(a, 3, b[4:5]); put(a, 3, b); put(m, (1, 2), a[0]); put(fixed, 0, 1)
put(a, ..., 7); put(a, ..., 0.5); put(a, ..., True); put(a, ..., 1j); put(a, ..., n[2])
put(a, ..., b); put(a, ..., a[4, ...]); put(a, np.s_[1:], a[:-1]); put(a, np.s_[:-1], a[1:])
put(fixed, ..., b); put(a, ..., b[:5]); put(m, 1, b[:4]); put(m, np.s_[:, 1], b[:3])
put(a, np.s_[:0], 1); a.copy(); m.T.copy(); a[None].copy(); a[:, None].copy("F"); m[:1, :2].copy()
a[:0].copy(); s.copy(); [a.astype(t) for t in "?iIlLefdD"]; a[:, None].astype("f"); a + s; s - a
a / s; a < s; a // s; s % a; a * n[3]; a + np.float64(2); a[None] + b[:, None].T; a + 1; 1 - a
a // 0; a % -3; a << 70; a & 5; a + -1; a < -1; a == 2**63; a + 2**64; a * True; a ** 2; a ** 2.0
a ** 0.5; a ** -1; np.power(a, 2); s ** 2; a.__ipow__(2); a.__isub__(a[4, ...]); np.add(a, b)
np.add(a, n); np.add(n, 1, out=a); np.add(a, b, out=n); np.add(a, b, out=(a,)); np.add(s, 1, out=a)
np.add(a, m); np.add(a, b, out=m); np.add(a, b, out=fixed); np.exp(a, out=b); np.less(n[0], a)
np.negative(a); np.add(a, "text"); np.add(a, [1]); np.add(a, b, dtype="D")
np.add(a, np.timedelta64(1)); np.add(a, n.astype(object)); n.__iadd__(a); np.left_shift(a, b)
np.concatenate([a, b]); np.concatenate((m, m), 1); np.concatenate([a, n]); np.concatenate([a, m])
np.concatenate(m); np.concatenate([a, b], None); np.concatenate([a[:6], b[:6]], 0, a)
np.stack([a, b]); np.stack([a, b], 1); np.stack([s, 1]); np.stack([a, b[1:]]); np.hstack([a, s])
np.sum(a); np.sum(m, 1); np.sum(m, 2); np.sum(m, 0, "D"); np.mean(m, (0, 1)); np.std(m, 0)
np.argmax(a); np.max(a[:0]); np.where(a, b, 0); np.where(a); np.where(a, None, 1); np.round(a)
np.reshape(a, (4, -1)); np.reshape(a, [5]); np.transpose(m); np.roll(a, 2); np.take(a, [1, 12])
np.split(a, nk.asarray([2, 5])); np.split(a, 3); np.pad(a, 1); np.pad(a, 1, "mean"); np.tril(m, 1)
np.zeros_like(m.T); np.ones_like(a); np.full_like(a, 3); np.full_like(a, -2.5); np.full_like(a, b)
np.copy(m.T); np.flip(m); np.squeeze(m[:1]); np.expand_dims(a, 0); np.broadcast_to(a, (2, 12))
np.dot(a, b); np.dot(m, a[:4]); np.dot(a, m); np.dot(s, a); np.array_equal(a, b); np.shape(m)
m[1]; m[-3]; m[3]; m[1:]; m[:, 1]; m[::-1, 3:0:-2]; m[5:, 1]; m[None, 1]; m[:, None]; s[None]
a[::0]; a[1.0:]; a[:, :]; m[1, :, 0]; m[()]; a[(None,) * 70]; a[np.argmax(b)]; m[np.argmax(m[:, 0])]
a[np.argmax(b) + 12]; m[np.argmax(m[:, 0]), ...]; a[nk.asarray(2)]; m[nk.asarray(2)]; a[[]]
a[[0, -1, 0]]; a[[12]]; a[[-13]]; a[[2**70]]; a[[1, True]]; a[[1.0]]; a[[[1]]]; m[[2, 0]]; m.T[[3]]
a[::-2][np.int32([5, -6])]; a[np.arange(12)[::-3]]; a[np.uint8([1])]; a[np.array([1], ">i8")]
a[nk.asarray([3, 3])]; m[nk.asarray([3])]; s[[0]]; a[:0][[0]]; m[:, :0][[0]]; m[:, :1][[1, 1]]
a[b > 2]; a[n > 2]; a[b > 99]; a[b[1:] > 2]; m[m[:, 0] > 2]; m[m > 2]; a[b]; fixed[[1]]; fixed[1:]
~a; -a; abs(a); np.sign(a); a ^ b; a | b; a * b; a == b; a > 3; np.maximum(a, 5); np.square(a)
np.logical_and(a, b); np.logical_not(a); np.add(a, b, out=a); np.less(a, b, out=a); np.exp(s)
np.sqrt(a); np.log(a); np.add(a, s); np.add(s, a); np.rint(a); np.fmax(a, b); np.fmax(a, 2.5)
np.fmax(n, a); np.conj(s); np.frexp(a); np.divmod(a, b); np.vecdot(m, m); np.matmul(n, a)
np.ldexp(a, b); np.vecdot(a, m); np.dot(a, 2); np.dot(m[None], m.T[None]); np.dot(a, b, s)
np.concatenate([m, m[:1]]); np.concatenate([m[:1].T, m[:1].T]); np.concatenate([a, a[:0]])
np.concatenate([m, m.T]); np.concatenate([m[:, :1].T, m[:, :3]]); [a.astype(t) for t in "bBhH"]
np.trim_zeros(a); np.array2string(a); np.cumulative_sum(a); np.var(m); np.prod(a); np.all(m, 0)
"""


def put(target, key, value):
    target[key] = value


def described(value):
    if isinstance(value, list | tuple):
        return type(value), [described(item) for item in value]
    if not isinstance(value, nk.Array | np.ndarray) or value.dtype == object:
        return type(value), repr(value)
    values = np.array(value)
    if values.dtype.kind in "fc":
        values[np.isnan(values)] = np.nan
    return type(value), calls.role(value), value.dtype, value.shape, value.strides, values.tobytes()


def outcome(line, dtype):
    """The result or the error, the warnings, and the operands afterwards."""
    is_real = np.dtype(dtype).kind != "c"
    first = np.resize(edge_values(dtype), 12) if is_real else (sample(12) * 1j + 1).astype(dtype)
    n = (sample(12, "int8") % 9).astype(dtype)
    names = {"a": first, "b": n.copy(), "m": n.reshape(3, 4).copy(), "fixed": n.copy()}
    names["fixed"].flags.writeable = False
    names = {name: nk.asarray(x) for name, x in names.items()}
    names |= {"n": n, "s": names["b"][1]}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = described(eval(line, {"np": np, "nk": nk, "put": put, **names}))
        except Exception as error:
            result = type(error), str(error)
    return result, [str(warning.message) for warning in caught], described(list(names.values()))


@contextlib.contextmanager
def without_shortcuts():
    """A profile sees every launch, and so turns off the fast paths of the operations."""
    with pytest.MonkeyPatch.context() as patch, nk.profile():
        patch.setattr(nk.Array, "__array_ufunc__", protocols.__array_ufunc__)
        patch.setattr(nk.Array, "__array_function__", protocols.__array_function__)
        yield


def passed_on(name, primitive, args, kwargs):
    return primitive(*args, **kwargs)


@pytest.mark.parametrize("dtype", DTYPES)
def test_as_the_general_path(cpu, dtype):
    lines = [line for group in LINES.strip().splitlines() for line in group.split("; ")]
    lines += [f"np.{ufunc.__name__}({'a, b' if ufunc.nin == 2 else 'a'})" for ufunc in DIRECT]
    with without_shortcuts():
        expected = intercept(passed_on, lambda: {line: outcome(line, dtype) for line in lines})
    assert {line: outcome(line, dtype) for line in lines} == expected
    assert not [line for line in lines if expected[line][0][0] in (NameError, SyntaxError)]


@pytest.mark.parametrize("dtype", DTYPES)
def test_numbers_are_numpys(device, dtype):
    if device != "cpu" and dtype not in ("bool", "int32", "float32"):
        pytest.skip("the conversion is the host's")
    values = edge_values(dtype) if dtype != "complex64" else np.complex64([1j, 2])
    x = nk.asarray(values, device=device)

    def converted(convert, array):
        try:
            return repr(convert(array))
        except (TypeError, ValueError, OverflowError) as error:
            return type(error), str(error)

    for i in range(len(values)):
        for convert in bool, int, float, complex, range, lambda x: x.item():
            assert converted(convert, x[i, ...]) == converted(convert, values[i, ...])


def test_an_element_is_a_copy(cpu):
    x = nk.asarray(np.arange(4.0))
    element = x[1]
    x[1] = 9
    element += 1
    assert (float(element), float(x[1])) == (2, 9)


def test_any_byte_of_a_bool_is_true(cpu):
    x = nk.asarray(np.uint8([0, 2, 255]).view(bool))
    assert x.copy().numpy().view(np.uint8).tolist() == [0, 1, 1]
    assert [x[1, ...].item(), int(x[2, ...]), int(x[2].astype(np.uint8))] == [True, 1, 1]


@pytest.mark.parametrize(
    ("a", "b"), [((5,), (5,)), ((3, 5), (5,)), ((5,), (5, 1)), ((1, 5), (5, 3))]
)
def test_products_of_vectors_and_matrices(device, a, b):
    """With `out`, a product takes the general steps."""
    x, y = (nk.asarray(sample(shape), device=device)[::-1] for shape in (a, b))
    product = x @ y
    assert_same(product, nk.matmul(x, y, out=nk.empty_like(product)).numpy())


@pytest.mark.parametrize("view", ["x", "x.T", "x[:, ::2]", "x[::-1, ::-1]", "x.transpose(1, 2, 0)"])
@pytest.mark.parametrize("axes", [(0, 3), (0, 2), (1, 3)])
def test_a_mask_of_several_axes(device, view, axes):
    expected = sample((3, 4, 5))
    whole = nk.asarray(expected, device=device, copy=True)
    ours, theirs = (eval(view, {"x": x}) for x in (whole, expected))
    mask = sample(theirs.shape[slice(*axes)][::-1], seed=1).T > 0
    key = (*[slice(None)] * axes[0], mask)
    assert_same(ours[key], theirs[key])
    ours[key] = ours[key] * 2
    theirs[key] = theirs[key] * 2
    assert_same(whole, expected)


def test_numpy_takes_what_a_shortcut_refuses_inside_a_compiled_function(device):
    def function(x):
        if x[0] > 0:
            return np.concatenate([x, np.array(["text"])]), np.add(x, np.timedelta64(1, "s"))

    x = np.int32([1, 2])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", nk.FallbackWarning)
        got = nk.compile(function, device=device)(x)
    assert [repr(part) for part in got] == [repr(part) for part in function(x)]
