"""Runs a case on a device and compares it with its oracle."""

import contextlib
import itertools
import re

import numpy as np

import numkern as nk

from .cases import CASES
from .compare import assert_form, mismatches, report, ulp, wider
from .layouts import Placed, fetch

# A mistake in the test, which both sides would refuse alike.
MALFORMED_CALL = re.compile("keyword argument|positional argument|multiple values")


def check(
    name, device, *arguments, layout="contiguous", out=None, out_layout="contiguous", **options
):
    """Checks one call, and on the CPU checks it with plain NumPy arrays too.

    NumPy arrays among `arguments` go to the device in `layout`: one name, or one for each array.
    `out` gives the output's first values, which `beta` scales.
    """
    __tracebackhide__ = True
    case = CASES[name]
    for home in (device, None) if device == "cpu" else (device,):
        inputs = []
        layouts = itertools.cycle([layout] if isinstance(layout, str) else layout)

        def place(x, inputs=inputs, home=home, layouts=layouts):
            inputs.append(Placed(x, home, next(layouts)))
            return inputs[-1]

        placed = map_over(np.ndarray, place, arguments)
        values = map_over(Placed, lambda x: x.values, placed)
        what = f"{name}({describe(values, options)}) on {home or 'NumPy arrays'}, layout {layout}"
        output = None if out is None else Placed(out, home, out_layout)
        if output:
            what += f", out {describe([out], {})} {out_layout}"
        with noted(what):
            run(case, device, home, placed, values, options, output, what)
        for x in inputs:
            x.assert_unchanged(what)


def run(case, device, home, placed, values, options, output, what):
    __tracebackhide__ = True
    arrays = map_over(Placed, lambda x: x.array, placed)
    keywords = options | ({"out": output.array} if output else {})
    try:
        plain = reference_result(case, values, options)
    except (TypeError, OverflowError) as refusal:
        if MALFORMED_CALL.search(str(refusal)):
            raise
        kind = TypeError if isinstance(refusal, TypeError) else OverflowError
        with contextlib.suppress(kind):
            case.function(*arrays, **keywords)
            raise AssertionError(f"{what}: gave a result where NumPy raises {refusal!r}") from None
        return

    result = case.function(*arrays, **keywords)
    if output:
        assert result is output.array, f"{what}: did not return out"
        output.assert_guard_intact(what)
        got = output.read()
    else:
        assert_home(result, home, what)
        got = fetch(result)
        assert_form(got, plain.shape, plain.dtype, what)
    assert_values(case, device, got, plain, values, options, output and output.values, what)


def reference_result(case, values, options):
    options = {key: value for key, value in options.items() if key not in ("alpha", "beta")}
    with np.errstate(all="ignore"):
        return np.asarray(case.reference(*values, **options))


@np.errstate(all="ignore")
def assert_values(case, device, got, plain, values, options, old_out, what):
    __tracebackhide__ = True
    signed = case.accuracy.signed_zeros
    expected, allowed = expectation(case, device, got, plain, values, options, old_out)
    wrong = mismatches(got, expected, allowed, signed)
    if wrong.any() and device == "wgpu" and case.elementwise:
        for flushed in itertools.product(*([x, flush_subnormals(x)] for x in values)):
            other = reference_result(case, flushed, options)
            other, bound = expectation(case, device, got, other, flushed, options, old_out)
            wrong &= mismatches(got, other, bound, signed)
            if got.dtype.kind == "f":
                tiny = np.finfo(got.dtype).tiny
                wrong &= ~((got == 0) & (other != 0) & (np.abs(other) < tiny + bound))
    inputs = [x for x in values if case.elementwise and not isinstance(x, type | str)]
    report(what, wrong, got, expected, allowed, inputs)


def expectation(case, device, got, plain, values, options, old_out):
    """The true result and its allowed error. `plain` is NumPy's result, in NumPy's dtype."""
    if plain.dtype.kind != "f" or case.accuracy.is_exact(device):
        return plain.astype(got.dtype), 0
    wide = wider(plain.dtype)
    operands = [np.asarray(x).astype(plain.dtype).astype(wide) for x in values]
    rest = {key: value for key, value in options.items() if key not in ("alpha", "beta", "dtype")}
    expected = reference_result(case, operands, rest)
    alpha, beta = options.get("alpha", 1), options.get("beta", 0)
    kept = beta * old_out.astype(wide) if beta else 0
    total = alpha * expected + kept
    basis = total if case.accuracy.by_norm else expected
    allowed = case.accuracy.allowed(got.astype(plain.dtype), basis, device, operands, rest)
    if (alpha, beta) != (1, 0) and not case.accuracy.by_norm:
        allowed = abs(alpha) * allowed + 2 * ulp(abs(alpha * expected) + abs(kept), plain.dtype)
    if got.dtype != plain.dtype:
        allowed = allowed + ulp(total, got.dtype)
    return np.asarray(total), allowed


def flush_subnormals(x):
    if not isinstance(x, np.ndarray) or x.dtype.kind != "f":
        return x
    return np.where(np.abs(x) < np.finfo(x.dtype).tiny, np.copysign(0, x), x)


def assert_home(result, home, what):
    if home is None:
        right = type(result) is np.ndarray or isinstance(result, np.generic)
    else:
        right = isinstance(result, nk.Array) and result.device.kind == home
    assert right, f"{what}: gave a {type(result)} on {getattr(result, 'device', None)}"


def map_over(kind, function, arguments):
    """Applies `function` to the arguments of one type, inside lists too."""

    def visit(x):
        if isinstance(x, list):
            return [visit(item) for item in x]
        return function(x) if isinstance(x, kind) else x

    return visit(list(arguments))


def describe(arguments, options):
    shown = map_over(np.ndarray, lambda x: f"{x.dtype}{list(x.shape)}", arguments)
    parts = [x if isinstance(x, str) else repr(x) for x in shown]
    return ", ".join(parts + [f"{key}={value!r}" for key, value in options.items()])


@contextlib.contextmanager
def noted(what):
    """Adds the call to an exception that would not name it."""
    try:
        yield
    except AssertionError:
        raise
    except Exception as error:
        error.add_note(f"in {what}")
        raise
