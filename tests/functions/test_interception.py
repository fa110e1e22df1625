"""Every call of a primitive passes one place, where an interceptor sees it and gives its result."""

import threading

import numpy as np
import pytest
from support.cases import ROWS
from support.compare import assert_same
from support.graphs import on
from support.other_cases import OTHERS

import numkern as nk
from numkern._core.functions import intercept


def calls_of(function):
    """(name, args, kwargs, result) for each primitive that the function calls."""
    seen = []

    def note(name, primitive, args, kwargs):
        seen.append((name, args, kwargs, primitive(*args, **kwargs)))
        return seen[-1][-1]

    intercept(note, function)
    return seen


def names_of(function):
    return [name for name, *_ in calls_of(function)]


@pytest.mark.parametrize("case", ROWS, ids=lambda case: case.name)
def test_every_function(case):
    arguments = on("cpu", case.arguments(case.usual_dtype))
    results = []
    [(name, args, kwargs, result)] = calls_of(
        lambda: results.append(case.function(*arguments, **case.options))
    )
    assert name == case.public_name
    assert all(seen is given for seen, given in zip(args, arguments, strict=True))
    assert kwargs == case.options
    assert result is results[0]


@pytest.mark.parametrize("name", [name for name in nk.nn.__all__ if name in OTHERS])
def test_every_layer(name):
    function, *arguments = OTHERS[name]
    primitive = "conv2d" if name == "conv1d" else name
    assert f"nn.{primitive}" in names_of(lambda: function(*arguments))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("x + 1; 2 * x; -x; x @ x", "Array.__add__ Array.__rmul__ Array.__neg__ Array.__matmul__"),
        ("x -= 1; x < 0", "Array.__isub__ Array.__lt__"),
        ("x[0]; x[0, 0]; x[1] = 2", "Array.__getitem__ Array.__getitem__ Array.__setitem__"),
        ("list(x)", "Array.__iter__ Array.__len__ Array.__getitem__ Array.__getitem__"),
        ("x.T; x.mT; x.reshape(4)", "Array.transpose matrix_transpose Array.reshape"),
        ("x.sum(); x.astype(int); x.copy()", "sum astype Array.copy"),
        ("np.exp(x); np.sum(x); np.ptp(x); nk.ptp(x)", "exp sum max min subtract max min subtract"),
        ("float(x.max()); x.numpy()", "max Array.__float__ Array.numpy"),
    ],
)
def test_operators_subscripts_methods_and_composites(line, expected):
    x = nk.ones((2, 2))
    assert names_of(lambda: exec(line, {"np": np, "nk": nk, "x": x})) == expected.split()


def test_subscripts_of_a_live_call_take_no_shortcut():
    seen = []

    def function(x):
        float(x.sum())
        seen.append(names_of(lambda: x.__setitem__(0, x[1]) or x[:2]))

    nk.compile(function, device="cpu")(np.ones(4))
    assert seen[-1] == ["Array.__getitem__", "Array.__setitem__", "Array.__getitem__"]


def test_the_interceptor_gives_the_result_and_its_own_calls_go_outward():
    def negated(name, primitive, args, kwargs):
        return nk.negative(primitive(*args, **kwargs))

    x = np.float32([4, 9])
    assert_same(intercept(negated, lambda: nk.sqrt(x)), np.float32([-2, -3]))
    assert names_of(lambda: intercept(negated, lambda: nk.sqrt(x))) == ["sqrt", "negative"]


def test_it_ends_with_its_function_and_keeps_to_its_thread():
    def fail(*_):
        raise LookupError

    with pytest.raises(LookupError):
        intercept(fail, lambda: nk.abs(-1))
    assert nk.abs(-1) == 1
    results = []
    thread = threading.Thread(target=lambda: results.append(nk.abs(-2)))
    intercept(fail, lambda: (thread.start(), thread.join()))
    assert results == [2]
