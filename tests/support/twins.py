"""Plays one scenario with plain functions and with compiled ones, and compares all that it sees."""

import collections
import re
import types
import warnings

import numpy as np

import numkern as nk

Summary = collections.namedtuple("Summary", "way traces kernels")
_SUMMARY = re.compile(r"\S+\(.*\): (replayed|live|plain), (\d+) traces?, (\d+) kernels?")
_VALUES = (bool, int, float, complex, str, bytes, slice, range, set, type, type(None), np.dtype)


def summaries(compiled):
    """What `explain` says of each signature."""
    lines = [line for line in compiled.explain().splitlines() if not line.startswith(" ")]
    matches = [_SUMMARY.fullmatch(line) for line in lines]
    assert all(matches), compiled.explain()
    return [Summary(m[1], int(m[2]), int(m[3])) for m in matches]


def ways(compiled):
    return {summary.way for summary in summaries(compiled)}


def traces(compiled):
    return sum(summary.traces for summary in summaries(compiled))


def describe(value):
    """Types and exact values, all the way down, as nested lists that later changes leave alone."""
    kind = type(value)
    if kind is nk.Array:
        return ["nk.Array", *describe(value.numpy())[1:]]
    if issubclass(kind, np.ndarray | np.generic):
        return [kind.__name__, str(value.dtype), value.shape, repr(_unsigned_zeros(value).tolist())]
    if issubclass(kind, _VALUES):
        return [kind.__name__, repr(value)]
    if issubclass(kind, dict):
        return [kind.__name__, [(key, describe(item)) for key, item in value.items()]]
    if issubclass(kind, list | tuple | collections.deque):
        return [kind.__name__, [describe(item) for item in value]]
    if kind is np.random.Generator:
        return ["Generator", repr(value.bit_generator.state)]
    if kind is types.FunctionType:
        return ["function", value.__name__]
    if kind.__module__.startswith(("numkern", "numpy")):
        raise AssertionError(f"a {kind.__module__}.{kind.__name__} was left behind")
    names = getattr(kind, "__slots__", None) or vars(value)
    return [kind.__name__, [(name, describe(getattr(value, name))) for name in names]]


def _unsigned_zeros(value):
    """The sign of a zero sum depends on the order of its terms."""
    return value + value.dtype.type(0) if value.dtype.kind in "fc" else value


def outcome(function, *args, **kwargs):
    """The result, or the name of the error's class."""
    try:
        return function(*args, **kwargs)
    except Exception as error:
        return type(error).__name__


def play(scenario, jit):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", nk.FallbackWarning)
        return [describe(seen) for seen in scenario(jit)]


def check_scenario(scenario, way=None, **options):
    """`scenario(jit)` passes its functions through `jit`, calls them, and yields what it sees.

    `way` is how the last call of each signature must have run. Gives the compiled functions.
    """
    __tracebackhide__ = True
    compiled = []

    def jit(function):
        compiled.append(nk.compile(function, **options))
        return compiled[-1]

    expected = play(scenario, lambda function: function)
    got = play(scenario, jit)
    assert expected, "the scenario yields nothing"
    assert compiled, "the scenario compiles nothing"
    said = "\n".join(function.explain() for function in compiled)
    for step, (ours, theirs) in enumerate(zip(got, expected, strict=True)):
        if ours != theirs:
            raise AssertionError(f"step {step}:\n  got   {ours}\n  plain {theirs}\n{said}")
    if way is not None and any(ways(function) != {way} for function in compiled):
        raise AssertionError(f"expected {way}:\n{said}")
    return compiled


def as_plain(way=None):
    """Makes a scenario a test on every device. What is replayed must pass `strict=True` too."""

    def decorate(scenario):
        def test(device):
            check_scenario(scenario, way, device=device)
            if way == "replayed":
                check_scenario(scenario, way, device=device, strict=True)
            if device == "cpu":
                check_scenario(scenario)

        return test

    return decorate


def calls(function, *arguments, times=3):
    """A scenario: calls on copies of the arrays, which move by one each time."""

    def scenario(jit):
        wrapped = jit(function)
        for step in range(times):
            given = [_moved(x, step) for x in arguments]
            yield wrapped(*given), given

    return scenario


def _moved(x, step):
    if not isinstance(x, np.ndarray):
        return x
    return x + step if x.dtype.kind == "f" else x.copy()
