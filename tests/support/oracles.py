"""References for what NumPy lacks, or defines otherwise. Each keeps the precision of its input."""

import mpmath
import numpy as np
import scipy.special


def as_float(x):
    """In the float dtype that NumPy's own functions choose."""
    x = np.asarray(x)
    return x.astype(np.promote_types(x.dtype, np.float16))


def erf(x):
    x = as_float(x)
    if x.dtype != np.longdouble:
        return scipy.special.erf(x.astype(np.float64)).astype(x.dtype)
    values = scipy.special.erf(x.astype(np.float64)).astype(x.dtype).ravel()
    # SciPy is itself some ULP off in float64, so add what it misses where erf is not yet 1.
    with mpmath.workprec(80):
        for at in np.flatnonzero(np.abs(x) < 6):
            values[at] += float(mpmath.erf(float(x.flat[at])) - float(values[at]))
    return values.reshape(x.shape)


def frexp(x):
    """C leaves the exponent of an infinity or NaN open. glibc's is 0, and Microsoft's -1."""
    mantissa, exponent = np.frexp(x)
    return mantissa, exponent * np.isfinite(x)


def sigmoid(x):
    x = as_float(x)
    return np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))


def gelu(x, approximate="none"):
    x = as_float(x)
    if approximate == "tanh":
        return x * sigmoid(float(np.sqrt(8 / np.pi)) * (x + 0.044715 * x**3))
    return x * scipy.special.ndtr(x.astype(np.float64)).astype(x.dtype)


def log(x, base=None):
    x = as_float(x)
    return np.log(x) if base is None else np.log(x) / np.log(x.dtype.type(base))


def reciprocal(x):
    result = np.reciprocal(x)
    return result if x.dtype.kind == "f" else np.where(x == 0, 0, result)


def astype(x, dtype):
    """Floats become integers by truncating and saturating, and NaN becomes 0."""
    if x.dtype.kind != "f" or np.dtype(dtype).kind not in "iu":
        return x.astype(dtype)
    limits, whole = np.iinfo(dtype), np.trunc(x.astype(np.float64))
    below, above = whole <= limits.min, whole >= float(limits.max + 1)
    result = np.where(below | above | np.isnan(whole), 0, whole).astype(dtype)
    result[below], result[above] = limits.min, limits.max
    return result


def relu(x, negative_slope=0):
    if negative_slope == 0:
        return np.maximum(x, x.dtype.type(0))
    return np.where(x > 0, x, x * negative_slope)


def relu_mask(x, negative_slope=0):
    return np.where(x > 0, 1, negative_slope).astype(x.dtype)


def clip_mask(x, low, high):
    return ((low <= x) & (x <= high)).astype(x.dtype)


def shifted(x, axis):
    return x - np.max(x, axis, keepdims=True, initial=-np.inf)


def softmax(x, axis=-1):
    powers = np.exp(shifted(x, axis))
    return powers / powers.sum(axis, keepdims=True)


def log_softmax(x, axis=-1):
    x = shifted(x, axis)
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


def softmax_backward(dy, y, axis=-1):
    return y * (dy - (dy * y).sum(axis, keepdims=True))


def logsumexp(x, axis=None, keepdims=False):
    top = np.max(x, axis, keepdims=True, initial=-np.inf)
    top = np.where(np.isfinite(top), top, 0)
    result = top + np.log(np.exp(x - top).sum(axis, keepdims=True))
    return result if keepdims else np.squeeze(result, axis)


def matmul(a, b, precision="full"):
    # NumPy's float16 and long double products are slow loops, and float64 is enough for a norm.
    dtype = np.result_type(a, b)
    if dtype.kind != "f":
        return np.matmul(a, b)
    return np.matmul(a.astype(np.float64), b.astype(np.float64)).astype(dtype)


def nrm2(x):
    """Scaled by a power of two, since on some systems no type is wide enough for the squares."""
    _, exponent = frexp(np.max(np.abs(x), initial=0))
    return np.ldexp(np.sqrt(np.sum(np.ldexp(x, -exponent) ** 2)), exponent)


def gemm(a, b, trans_a=False, trans_b=False):
    return matmul(a.T if trans_a else a, b.T if trans_b else b)


def gemv(a, x, trans=False):
    return matmul(a.T if trans else a, x)
