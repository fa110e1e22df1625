"""strict=True, explain() and NUMKERN_COMPILE."""

import time

import numpy as np
import pytest
import scipy.ndimage
from support.compare import assert_same
from support.layouts import put
from support.process import run_python
from support.twins import describe, summaries, traces, ways

import numkern as nk

X = np.float32([1, -2, 3, 4])


def branches(x, state):
    x += 1
    return x if x[0] > 0 else -x


def counts(x, state):
    x += 1
    state.count += 1


def rebinds(x, state):
    x += 1
    state.w = state.w + x


def draws(x, state):
    x += 1
    return x + state.rng.normal()


def filters(x, state):
    x += 1
    return scipy.ndimage.median_filter(x, 3)


def reads_the_clock(x, state):
    x += 1
    return x + time.time()


class State:
    def __init__(self):
        self.count, self.w, self.rng = 0, X.copy(), np.random.default_rng(0)


each_obstacle = pytest.mark.parametrize(
    ("function", "words"),
    [
        (branches, "np.where"),
        (counts, "count"),
        (rebinds, "in place"),
        (draws, "nk.random"),
        (filters, "median_filter"),
        (reads_the_clock, "time"),
    ],
)


def place_of_obstacle(function):
    return f"{__file__}:{function.__code__.co_firstlineno + 2}"


@each_obstacle
def test_strict_gives_the_reason_and_line_and_changes_nothing(device, function, words):
    f, x, state = nk.compile(function, device=device, strict=True), X.copy(), State()
    for _ in range(6):
        with pytest.raises(TypeError, match=words) as caught:
            f(x, state)
        assert place_of_obstacle(function) in str(caught.value)
    assert describe([x, state]) == describe([X, State()])


@each_obstacle
@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
def test_explain_gives_the_reason_line_and_remedy(device, function, words):
    f = nk.compile(function, device=device)
    f(X.copy(), State())
    first, reason = f.explain().splitlines()
    assert first.startswith(f"{function.__name__}(float32[4], State): live, 0 traces, ")
    for part in (place_of_obstacle(function), words, "Remedy"):
        assert part in reason


def test_explain_has_a_line_for_each_signature(device):
    @nk.compile(device=device)
    def f(x):
        return x * 2 + 1 if x.ndim == 1 or x[0, 0] else x

    assert f.explain() == "f has not been called"
    for x in (X, X.reshape(2, 2), X):
        f(x)
    assert f.explain().splitlines()[0] == "f(float32[4]): replayed, 1 trace, 1 kernel"
    assert [summary.way for summary in summaries(f)] == ["replayed", "live"]
    f.clear_cache()
    assert f.explain() == "f has not been called"


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
def test_explain_after_a_live_call_that_raised(device):
    f = nk.compile(lambda x: x[9] if x[0] else x, device=device)
    with pytest.raises(IndexError):
        f(X)
    assert ways(f) == {"live"}


def test_explain_names_what_keeps_changing(device):
    state = State()
    f = nk.compile(lambda x: x * state.count, device=device)
    for state.count in range(12):
        assert_same(f(X), X * state.count)
    assert ways(f) == {"live"}
    assert "state.count" in f.explain()
    for _ in range(3):
        assert_same(f(X), X * 11)
    assert ways(f) == {"replayed"}


def test_strict_traces_again_and_never_goes_live(device):
    state = State()
    f = nk.compile(lambda x: x * state.count, device=device, strict=True)
    for state.count in range(8):
        assert_same(f(X), X * state.count)
        assert ways(f) == {"replayed"}


def test_strict_lets_the_functions_own_error_through(device):
    with pytest.raises(KeyError, match="absent"):
        nk.compile(lambda x: {"x": x}["absent"], device=device, strict=True)(X)


def test_freeze_fixes_contents_but_not_names(device):
    state = State()
    f = nk.compile(lambda x: x * state.w + state.count, device=device, freeze=True)
    assert_same(f(X), X * X)
    state.w, state.count = X + 1, 2
    assert_same(f(X), X * (X + 1) + 2)
    assert (ways(f), traces(f)) == ({"replayed"}, 2)


def test_a_graph_is_a_snapshot_of_pythons_state(device):
    state = State()
    graph = nk.trace(lambda x: x + state.count, put(X, device))
    state.count = 5
    assert_same(graph(put(X, device)), X)


@pytest.mark.parametrize("way", ["replayed", "live"])
def test_the_types_of_results(device, way):
    def function(x):
        return (x + 1, x.sum()) if way == "replayed" or x[0] else None

    for x, types in ((X, (np.ndarray, np.float32)), (put(X, device), (nk.Array, nk.Array))):
        f = nk.compile(function, device=device)
        assert [tuple(map(type, f(x))) for _ in range(2)] == [types] * 2
        assert ways(f) == {way}


def test_the_variable_makes_every_call_plain(device):
    code = f"""
        seen = []

        @nk.compile(device={device!r}, strict=True)
        def f(x):
            seen.append(type(x).__name__)
            return x * 2

        results = [f(np.ones(1 << 18)).sum() for _ in range(3)]
        print(seen, results == [1 << 19] * 3, f.explain())
    """
    printed = run_python(code, NUMKERN_COMPILE="0")
    assert printed.startswith(f"{['ndarray'] * 3} True f(float64[262144]): plain, 0 traces")
    assert "NUMKERN_COMPILE" in printed
