"""A function of NumPy's, on a device, against its own answer on NumPy's arrays."""

import warnings

import numpy as np

import numkern as nk

from .compare import assert_close, assert_form, assert_same
from .layouts import put


def quietly(function, *arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return function(*arguments)


def assert_matches(got, expected, device, ulps, scale):
    """Within `ulps` of the expected value plus `scale`, the size of the terms that may cancel."""
    if isinstance(expected, tuple | list):
        assert type(got) is type(expected)
        for pair in zip(got, expected, strict=True):
            assert_matches(*pair, device, ulps, scale)
        return
    expected = np.asarray(expected)
    assert got.device.kind == device
    assert_form(got, expected.shape, expected.dtype, "result")
    if ulps and expected.dtype.kind == "f":
        bound = ulps * float(np.finfo(expected.dtype).eps)
        assert_close(got, expected, rtol=bound, atol=bound * scale)
    else:
        assert_same(got, expected)


def agrees(device, function, *arrays, expected=None, ulps=0, scale=0, way="replayed"):
    """Eagerly, and in the `way` given: "replayed", "live", or "eager" for no other."""
    expected = quietly(function, *arrays) if expected is None else expected
    placed = [put(x, device) if isinstance(x, np.ndarray) else x for x in arrays]
    assert_matches(function(*placed), expected, device, ulps, scale)
    if way != "eager":
        compiled = nk.compile(function, strict=way == "replayed")
        assert_matches(compiled(*placed), expected, device, ulps, scale)
    for before, after in zip(arrays, placed, strict=True):
        if isinstance(before, np.ndarray):
            assert_same(after, before, "an operand")


def examples(device, on_cpu):
    """A GPU compiles a kernel for nearly every example."""
    return on_cpu if device == "cpu" else max(on_cpu // 30, 3)
