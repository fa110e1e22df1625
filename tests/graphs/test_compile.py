"""Arguments, results, signatures and closed-over arrays."""

import collections
import math
import pickle
import warnings

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.data import whole_numbers
from support.graphs import assert_all_match, check_compiled, counted
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, Placed, put

import numkern as nk

X = whole_numbers((4, 6))


def test_numpy_in_numpy_out(cpu):
    array, scalar = nk.compile(lambda x: (x + 1, x.sum()))(X)
    assert (type(array), type(scalar)) == (np.ndarray, np.float32)
    assert isinstance(nk.compile(lambda x, y: x + y)(X, nk.asarray(X)), nk.Array)


def test_augmented_assignment_replaces_a_numpy_scalar(device):
    def function(x):
        total, corner, share, array = x.sum(), x[0, 0], (x > 0).sum(dtype="int8"), x[1, 1, ...]
        before = total, corner
        total += 1
        corner *= 2
        share *= np.float32(0.5)
        array += 1
        x[2, 2] += 1
        return before, total, corner, share

    ours, theirs = X.copy(), X.copy()
    assert_all_match(nk.compile(function, device=device)(ours), function(theirs), "result")
    assert_same(ours, theirs)


def test_nested_arguments_results_and_keywords(device):
    Pair = collections.namedtuple("Pair", "first second")

    @nk.compile
    def function(tree, *, scale=1):
        total = tree["pair"].first + tree["rest"][0][0] * scale
        return {"total": Pair(total, [None, "text", 3]), "shape": total.shape}

    x = put(X, device)
    result = function({"pair": Pair(x, None), "rest": [(x + 1,)]}, scale=2)
    assert_same(result["total"].first, X + (X + 1) * 2)
    assert (result["total"].second, result["shape"]) == ([None, "text", 3], X.shape)


def test_items_of_list_and_dict_arguments_are_replaced(device):
    @nk.compile
    def step(state):
        state["pair"][0], state["pair"][1] = state["pair"][1], state["pair"][0] + state["pair"][1]

    state = {"pair": [put(np.float32([0]), device), put(np.float32([1]), device)]}
    for _ in range(10):
        step(state)
    assert_all_match(state["pair"], [np.float32([55]), np.float32([89])], "item")


def test_methods_nesting_and_metadata(cpu):
    class Model:
        def __init__(self, w):
            self.w = w

        @nk.compile
        def apply(self, x):
            """Scales."""
            return x * self.w

    first, second = Model(X), Model(X + 1)
    both = nk.compile(lambda x: first.apply(x) + second.apply(x))
    assert_same(both(X), X * X + X * (X + 1))
    assert_same(first.apply(X) + second.apply(X), both(X))
    assert (Model.apply.__name__, Model.apply.__doc__) == ("apply", "Scales.")


@nk.compile
def doubled(x):
    return x * 2


def test_compiled_functions_pickle(cpu):
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    assert_same(pickle.loads(pickle.dumps(nk.compile(abs, device=cpu)))(X), abs(X))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1, 1)], ids=str)
def test_degenerate_shapes(device, shape):
    check_compiled(lambda x: (x * 2 + 1, x.sum(), x), device, np.ones(shape, np.float32))


def test_one_trace_for_each_signature(cpu):
    compiled, traces = counted(lambda x, y, n: x * n + y)
    square = whole_numbers((4, 4))
    other = square.copy()
    calls = [
        (square, other, 1),
        (square[:3], other[:3], 1),
        (square.astype("int8"), other, 1),
        (square.T, other, 1),
        (square, square, 1),
        (square, other, 2),
        (square, other, True),
        (square, other, 1.0),
        (square, other, np.float64(1)),
    ]
    for x, y, n in calls * 2:
        assert_same(compiled(x, y, n), x * n + y)
    assert len(traces) == len(calls)
    compiled.clear_cache()
    compiled(*calls[0])
    assert len(traces) == len(calls) + 1


def test_every_layout_in_and_out(device):
    @nk.compile
    def function(x, out):
        out += x * 2

    for layout, out_layout in zip(LAYOUTS, WRITABLE_LAYOUTS[::-1] * 2, strict=False):
        x, out = Placed(X, device, layout), Placed(X + 1, device, out_layout)
        function(x.array, out.array)
        assert_same(out.read(), X + 1 + x.values * 2, f"{layout} into {out_layout}")
        out.assert_guard_intact(out_layout)


def test_arguments_that_overlap_differently(device):
    def function(a, b):
        a += 1
        b *= 2
        return a + b

    compiled = nk.compile(function)
    for first, second in [(0, 8), (0, 0), (0, 3), (3, 0), (1, 4), (8, 0)]:
        expected = np.arange(16, dtype=np.float32)
        block = put(expected, device)
        result = compiled(block[first : first + 8], block[second : second + 8])
        assert_same(result, function(expected[first : first + 8], expected[second : second + 8]))
        assert_same(block, expected, f"the block, from {first} and {second}")


def test_unaligned_and_byte_swapped_arrays(device):
    def function(x):
        x += 1
        return x * 2

    unaligned = np.zeros(X.nbytes + 1, np.uint8)[1:].view(np.float32).reshape(X.shape)
    unaligned[...] = X
    for x in (unaligned, X.astype(">f4")):
        assert_same(nk.compile(function, device=device)(x), (X + 1) * 2)
        assert_same(x.astype(np.float32), X + 1)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, s: x * s,
        lambda x, s: x * (1 - s) / (s * s + 1) - s**2,
        lambda x, s: np.maximum(x, -s),
        lambda x, s: np.clip(x, -s, s),
        lambda x, s: np.where(x > s, s, x),
        lambda x, s: x.astype("int8") * s,
        lambda x, s: np.full_like(x, s),
    ],
)
@pytest.mark.parametrize("kind", [float, np.float32, np.float64, np.float16])
def test_floats_are_inputs_with_their_usual_promotion(cpu, function, kind):
    compiled, traces = counted(function)
    for value in (0.5, 2.0, 0.1):
        assert_all_match(compiled(X, kind(value)), function(X, kind(value)), f"at {value},", 1e-6)
    assert len(traces) == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x, s: x + 1 if s > 1 else x - 1,
        lambda x, s: x * math.sqrt(s),
        lambda x, s: x * float(np.exp(s)),
        lambda x, s: x[: int(s * 2)],
        lambda x, s: x * {0.5: 3, 2.0: 4}[s],
        lambda x, s: x * len(f"{s * 50}"),
        lambda x, s: x * max(s, 1),
        lambda x, s: (x, s + 1),
    ],
)
def test_a_float_that_python_looks_at_joins_the_signature(cpu, function):
    compiled, traces = counted(function)
    for value in (0.5, 2.0, 0.5, 2.0):
        assert_all_match(compiled(X, value), function(X, value), f"at {value}, result", 1e-6)
    assert len(traces) == 2


def test_beta_may_become_zero_or_stop_being_zero(device):
    a = whole_numbers((5, 5))
    gemm = nk.compile(lambda a, out, beta: nk.blas.gemm(a, a, beta=beta, out=out))
    for beta in (2.0, 0.0, 3.0, 0.0):
        out = put(a if beta else np.full_like(a, np.nan), device)
        gemm(put(a, device), out, beta)
        assert_same(out, a @ a + beta * a, f"beta={beta}")


def test_the_cache_is_bounded_and_warns_once_naming_the_argument(cpu):
    traces = []

    @nk.compile
    def function(steady, growing):
        traces.append(None)
        return steady.sum() + growing

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for length in (*range(1, 200), 199, 1):
            function(X, np.ones(length))
    assert len(traces) == 200
    (warning,) = caught
    assert "'growing'" in str(warning.message)
    assert "steady" not in str(warning.message)
    assert warning.filename == __file__


def test_the_warning_names_a_float_that_is_looked_at(cpu):
    function = nk.compile(lambda x, rate: x * math.sqrt(rate))
    with pytest.warns(RuntimeWarning, match="'rate' keeps changing"):
        results = [function(X, float(rate)) for rate in range(40)]
    assert_close(results[-1], X * math.sqrt(39), rtol=1e-6)


def test_closed_over_arrays_are_read_again_unless_frozen(device):
    for closed, options in (put(X, device), {}), (X.copy(), {"device": device}):
        x = put(X, device)
        live, frozen = (
            nk.compile(lambda x, closed=closed: x @ closed.T + closed[0, :4], freeze=f, **options)
            for f in (False, True)
        )
        for change in range(3):
            assert_same(live(x), X @ (X + change).T + (X + change)[0, :4])
            assert_same(frozen(x), X @ X.T + X[0, :4])
            closed += 1


def test_a_closed_over_array_is_updated(device):
    total = put(np.zeros_like(X), device)
    accumulate = nk.compile(lambda x: nk.add(total, x, out=total).sum())
    for call in range(1, 4):
        assert_same(accumulate(put(X, device)), call * X.sum())
    assert_same(total, 3 * X)


def test_device_takes_numpy_arrays_up_and_brings_results_back(device):
    def function(x, counts):
        counts[::2] += 1
        return x * 2 + np.arange(6, dtype=np.float32), x.sum()

    compiled, counts = nk.compile(function, device=device), np.zeros(5, np.int32)
    for _ in range(2):
        array, scalar = compiled(X[::-1], counts)
    assert (type(array), type(scalar)) == (np.ndarray, np.float32)
    assert_all_match((array, scalar), function(X[::-1], counts.copy()), "result")
    assert_same(counts, np.int32([2, 0, 2, 0, 2]))
    assert nk.trace(compiled, X, counts).device.kind == device


def test_a_graph_takes_other_layouts_than_it_was_traced_with(device):
    def function(x):
        x *= 2
        return x.reshape(-1) + 1

    graph = nk.trace(function, put(X, device))
    for layout in WRITABLE_LAYOUTS:
        x = Placed(X, device, layout)
        assert_same(graph(x.array), X.reshape(-1) * 2 + 1, layout)
        assert_same(x.read(), X * 2, layout)
        x.assert_guard_intact(layout)
