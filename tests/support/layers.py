"""Runs a function of nk.nn on a device and compares it with PyTorch."""

import itertools

import numpy as np
import torch

import numkern as nk

from . import nn_oracles
from .accuracy import PRODUCT
from .check import assert_home, describe, noted
from .compare import assert_form, mismatches, report
from .layouts import Placed, fetch

# The layouts that hold NCHW data in each memory order.
ORDERS = ("contiguous", "rotated")
ACTIVATIONS = (None, "relu", "sigmoid")


def to_torch(x):
    if not isinstance(x, np.ndarray):
        return x
    return torch.from_numpy(np.array(x, np.float64 if x.dtype.kind == "f" else np.int64, order="C"))


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def reference(name, *arguments, **options):
    """PyTorch's results, as a tuple of float64 arrays."""
    options = {key: to_torch(x) for key, x in options.items() if key != "precision"}
    results = getattr(nn_oracles, name)(*map(to_torch, arguments), **options)
    return tuple(x.numpy() for x in as_tuple(results))


@np.errstate(all="ignore")
def assert_near(got, expected, what="result"):
    """Within the tolerance of its dtype by norm, with NaN and infinities in the same places."""
    __tracebackhide__ = True
    got = fetch(got)
    assert_form(got, expected.shape, got.dtype, what)
    allowed = PRODUCT.allowed(got, expected, None, None, None)
    report(what, mismatches(got, expected, allowed), got, expected, allowed)


def check_layer(
    name,
    device,
    *arguments,
    layout="contiguous",
    out=None,
    out_layout="contiguous",
    dtypes=None,
    **options,
):
    """Checks one call, and returns what it gave. A device of None stands for NumPy arrays.

    NumPy arrays go to the device in `layout`: one name, or one for each array. `out` gives the
    output's first values. The results have `dtypes`, by default that of the first float array.
    """
    __tracebackhide__ = True
    layouts = itertools.cycle([layout] if isinstance(layout, str) else layout)
    given = dict(enumerate(arguments)) | options
    inputs = {
        key: Placed(x, device, next(layouts))
        for key, x in given.items()
        if isinstance(x, np.ndarray)
    }

    def call(function, field, *first, **more):
        every = given | {key: getattr(x, field) for key, x in inputs.items()} | more
        return function(*first, *(every.pop(index) for index in range(len(arguments))), **every)

    shown = {key: describe([x], {}) if key in inputs else x for key, x in options.items()}
    what = f"{name}({describe(arguments, shown)}) on {device or 'NumPy arrays'}, layout {layout}"
    output = None if out is None else Placed(out, device, out_layout)
    if output:
        what += f", out {describe([out], {})} {out_layout}"
    with noted(what):
        results = call(getattr(nk.nn, name), "array", **({"out": output.array} if output else {}))
        got = [output.read()] if output else [fetch(x) for x in as_tuple(results)]

    alpha, beta = given.pop("alpha", 1), given.pop("beta", 0)
    expected = call(reference, "values", name)
    if output:
        assert results is output.array, f"{what}: did not return out"
        output.assert_guard_intact(what)
    else:
        first = next(x.values.dtype for x in inputs.values() if x.values.dtype.kind == "f")
        for result, dtype in zip(as_tuple(results), dtypes or [first] * len(got), strict=True):
            assert_home(result, device, what)
            assert result.dtype == dtype, f"{what}: gave {result.dtype}"
    for index, (values, true) in enumerate(zip(got, expected, strict=True)):
        kept = beta * out.astype(np.float64) if beta else 0
        assert_near(values, np.asarray(alpha * true + kept), f"{what}, result {index}")
    for x in inputs.values():
        x.assert_unchanged(what)
    return results


def is_channels_last(images):
    batch, channel, row, column = images.strides
    return channel < column < row < batch


def activation_options(activation, shape, dtype):
    """What a backward call needs for an activation."""
    if activation is None:
        return {}
    before = to_torch(np.random.default_rng(9).standard_normal(shape))
    y = nn_oracles.activate(before, activation).numpy().astype(dtype)
    return {"y": y, "activation": activation}
