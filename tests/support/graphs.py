"""Runs a function compiled and plain, and compares the two."""

import contextlib
import os
import warnings

import numpy as np

import numkern as nk

from .compare import assert_close, assert_form, assert_same
from .layouts import Placed, fetch, put

# lavapipe's thread reads the environment at each dispatch, and can crash if variables come or go
# meanwhile. So this one is there from the start, and only its value changes.
SWITCH = "NUMKERN_GRAPH_PASSES"
os.environ.setdefault(SWITCH, "1")


@contextlib.contextmanager
def passes(on):
    """A context in which traces are optimized, or not."""
    before = os.environ[SWITCH]
    os.environ[SWITCH] = str(int(on))
    try:
        yield
    finally:
        os.environ[SWITCH] = before


def counted(function, **options):
    """The compiled function, and a list that grows by one at each trace."""
    traces = []

    def noting(*args, **kwargs):
        traces.append(None)
        return function(*args, **kwargs)

    return nk.compile(noting, **options), traces


def on(device, arguments):
    """Copies of the NumPy arrays among `arguments`, on the device or, for None, on the host."""
    if isinstance(arguments, list | tuple):
        return type(arguments)(on(device, x) for x in arguments)
    if not isinstance(arguments, np.ndarray):
        return arguments
    return arguments.copy() if device is None else put(arguments, device)


@contextlib.contextmanager
def threads(count):
    before = nk.get_num_threads()
    nk.set_num_threads(count)
    try:
        yield
    finally:
        nk.set_num_threads(before)


def call_on(device, way, function, *arguments):
    """An "eager" or "compiled" call with its arguments on the device, which it must not leave."""
    with warnings.catch_warnings(action="error", category=nk.FallbackWarning):
        function = nk.compile(function) if way == "compiled" else function
        return function(*(put(x, device) for x in arguments))


def bytes_taken(function, device, *arguments):
    """By the first call of the compiled function, on copies of the arguments."""
    placed = on(device, arguments)
    compiled = nk.compile(function)
    nk.synchronize(device)
    nk.memory.empty_cache(device)
    before = nk.memory.stats(device)
    # Each thread of the CPU's has scratch memory of its own.
    with threads(2):
        compiled(*placed)
    after = nk.memory.stats(device)
    return after.in_use + after.cached - before.in_use - before.cached


def leaves(tree):
    return [x for item in tree for x in leaves(item)] if isinstance(tree, list | tuple) else [tree]


def assert_all_match(got, expected, what, tolerance=0):
    """`tolerance` is relative to each array's largest finite magnitude."""
    __tracebackhide__ = True
    got, expected = leaves(got), leaves(expected)
    assert len(got) == len(expected), f"{what}: {len(got)} arrays, expected {len(expected)}"
    for index, (ours, theirs) in enumerate(zip(got, expected, strict=True)):
        ours, theirs, label = fetch(ours), fetch(theirs), f"{what} {index}"
        if tolerance and theirs.dtype.kind == "f":
            assert_form(ours, theirs.shape, theirs.dtype, label)
            scale = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=0))
            assert_close(ours, theirs, atol=tolerance * scale, what=label)
        else:
            assert_same(ours, theirs, label)


def binds_few_arrays(device):
    """SwiftShader lets a kernel have 8 operands, so a large fused kernel is cut in two there."""
    return "swiftshader" in nk.zeros(1, device=device).device.name.lower()


def check_compiled(function, device, *arguments, kernels=None, tolerance=0, freeze=False):
    """With the passes off and on, the results and the arguments must be as the plain call's.

    The plain call runs on NumPy arrays. Gives the optimized graph.
    """
    __tracebackhide__ = True
    after = on(None, arguments)
    with np.errstate(all="ignore"):
        expected = function(*after)
    for optimized in (False, True):
        placed = on(device, arguments)
        with passes(optimized):
            graph = nk.trace(nk.compile(function, freeze=freeze), *placed)
        try:
            assert_all_match(graph(*placed), expected, "result", tolerance)
            assert_all_match(placed, after, "argument", tolerance)
        except AssertionError as error:
            error.add_note(f"passes {'on' if optimized else 'off'}: {graph}")
            raise
    assert kernels in (None, graph.kernel_count), f"expected {kernels} kernels in {graph}"
    return graph


def check_program(program, device, freeze=False):
    """Eager, compiled and compiled without passes must equal NumPy, at each call."""
    __tracebackhide__ = True
    cut, plain = program.define(program.closed)
    _, eager = program.define(put(program.closed, device or "cpu"))
    ways = {"eager": eager} if device else {}
    ways |= {f"passes {state}": nk.compile(eager, freeze=freeze) for state in ("off", "on")}
    for name, function in ways.items():
        kept = []
        try:
            for call in range(3):
                after = program.storages(call)
                with np.errstate(all="ignore"):
                    expected = plain(*cut(*after), *program.scalars(call))
                layout = "offset" if call == 2 and device in ("cpu", None) else "contiguous"
                placed = [Placed(x, device, layout) for x in program.storages(call)]
                arguments = (*cut(*(x.array for x in placed)), *program.scalars(call))
                with passes(name == "passes on"):
                    kept.append((function(*arguments), expected))
                assert_all_match([x.read() for x in placed], after, f"call {call}, storage")
                for x in placed:
                    x.assert_guard_intact(f"call {call}")
            for call, (results, expected) in enumerate(kept):
                assert_all_match(results, expected, f"call {call}, result")
        except Exception as error:
            dtypes = [x.dtype.name for x in after]
            error.add_note(f"{name} on {device}, storages of {dtypes}:\n{program.source}")
            if name == "passes on" and isinstance(error, AssertionError):
                with contextlib.suppress(TypeError):  # a live program has no graph
                    error.add_note(str(nk.trace(function, *arguments)))
            raise
