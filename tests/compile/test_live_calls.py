"""What cannot be replayed runs its Python, with its operations queued."""

import collections
import functools
import itertools
import math
import random

import numpy as np
import pytest
from support.compare import assert_same
from support.data import whole_numbers
from support.layouts import put
from support.twins import as_plain, calls, check_scenario, outcome, summaries, traces, ways

import numkern as nk

X = np.float32([1, -2, 3, 4])


def doubles_until_large(x):
    steps = 0
    while abs(x).max() < 100:
        x, steps = x * 2, steps + 1
    return x, steps


def assigns_by_index_array(x):
    x[np.flatnonzero(x > 1)] *= 2
    return x[x > 0]


def leaves_a_loop(x):
    for position, value in enumerate(x):
        if value > 2:
            return position, value
    return None


def catches_an_error(x):
    try:
        return x.reshape(int(x[2]), -1)
    except ValueError:
        return -x


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * 2 if x[1] < 0 else x - 1,
        lambda x: x * math.sqrt(x[2] * x[2]),
        lambda x: (float(x[0]), int(x[1]), bool(x[1]), x[2].item(), (x + 1).tolist()),
        lambda x: x[x > 1].sum(),
        lambda x: x[: int(x[0])] + 1,
        lambda x: x[: (x > 2).sum()] + 1,
        lambda x: [x + k for k in range(x.argmin() + 1)],
        lambda x: (sorted(x), max(x), 3 in x),
        lambda x: np.zeros(int(x[0])) + x[1],
        lambda x: {float(x[0]): x + 1},
        lambda x: (str(x + 1), repr(x + 1), repr(x.sum()), f"{x[0]:.2f}"),
        lambda x: x[0] > 1 and (isinstance(x + 1, np.ndarray), np.isscalar(x.sum())),
        doubles_until_large,
        assigns_by_index_array,
        leaves_a_loop,
        catches_an_error,
    ],
)
def test_values_are_read(device, function):
    check_scenario(calls(function, X), "live", device=device)


def test_an_array_is_printed_at_every_call(device, capsys):
    f = nk.compile(lambda x: print(x + 1), device=device)
    for step in range(3):
        f(X + step)
        assert capsys.readouterr().out == f"{X + step + 1}\n"


SOURCES = {
    "Generator": (lambda: np.random.default_rng(1), lambda r: r.integers(99, size=4)),
    "normal": (lambda: np.random.default_rng(1), lambda r: r.normal()),
    "RandomState": (lambda: np.random.RandomState(1), lambda r: r.randint(99)),
    "bit generator": (lambda: np.random.PCG64(1), lambda r: r.random_raw() % 99),
    "bound draw": (lambda: np.random.default_rng(1).integers, lambda draw: draw(99)),
    "Random": (lambda: random.Random(1), lambda r: r.randrange(99)),
    "count": (itertools.count, next),
    "iterator": (lambda: iter(range(99)), next),
    "generator": (lambda: (X * k for k in range(99)), next),
    "queue": (lambda: collections.deque(range(99)), lambda q: q.popleft()),
    "stack": (lambda: list(range(99)), lambda q: q.pop()),
}


@pytest.mark.parametrize("held", ["closed over", "argument", "attribute"])
@pytest.mark.parametrize("name", SOURCES)
def test_every_source_advances(device, name, held):
    make, draw = SOURCES[name]

    class Holder:
        pass

    def scenario(jit):
        source, holder = make(), Holder()
        holder.source = source
        f = jit(
            {
                "closed over": lambda x, _: x + draw(source),
                "argument": lambda x, given: x + draw(given),
                "attribute": lambda x, _: x + draw(holder.source),
            }[held]
        )
        for _ in range(3):
            yield f(X, source if held == "argument" else None)
        yield draw(source), holder.source is source

    check_scenario(scenario, "live", device=device)


@as_plain("live")
def test_the_global_generators_advance(jit):
    np.random.seed(1)  # noqa: NPY002
    random.seed(1)
    of_numpy = jit(lambda x: x + np.random.randint(99))  # noqa: NPY002
    of_python = jit(lambda x: x + random.randrange(99))
    for _ in range(3):
        yield of_numpy(X), of_python(X)
    yield np.random.rand(), random.random()  # noqa: NPY002


@as_plain()
def test_a_seeded_generator_made_inside_repeats(jit):
    f = jit(lambda x, seed: x + np.random.default_rng(seed).integers(99, size=4))
    yield f(X, 1), f(X, 1), f(X, 2)


@pytest.mark.parametrize("branches", [False, True])
def test_our_generator_advances(device, branches):
    def scenario(jit):
        rng = nk.random.default_rng(1, device=device)
        f = jit(lambda x: x + rng.integers(0, 99, 4) if not branches or x[0] else x)
        for _ in range(3):
            yield f(put(X, device))
        yield rng.integers(0, 99, 4)

    check_scenario(scenario, "live" if branches else "replayed")


@pytest.mark.parametrize("library", ["numpy", "numkern"])
def test_an_unseeded_generator_made_inside_is_fresh(device, library):
    of_numpy = nk.compile(lambda x: x + np.random.default_rng().random(4))
    ours = nk.compile(lambda x: x + nk.random.default_rng(device=device).random(4))
    f = of_numpy if library == "numpy" else ours
    assert len({tuple(f(put(X, device)).tolist()) for _ in range(4)}) == 4


@as_plain("live")
def test_a_method_rebinds_its_weights(jit):
    class Model:
        def __init__(self):
            self.w, self.t = np.full(3, 8, np.float32), 0

        @jit
        def step(self):
            self.t += 1
            self.w = self.w - 1
            return self.w * 1

    model = Model()
    for _ in range(6):
        yield model.step(), model


class Slotted:
    __slots__ = ("value",)


Pair = collections.namedtuple("Pair", "first second")


@as_plain("live")
def test_real_arrays_are_left_wherever_they_are_stored(jit):
    class Holder:
        shared = None

    slotted, items, table, queue, cell = Slotted(), [], {}, collections.deque(maxlen=2), None

    @jit
    def f(x):
        nonlocal cell
        cell = x * 2
        slotted.value = Holder.shared = x + 1
        items.append((x - 1, [x.sum()], Pair(x[0], x[1:] * 1)))
        table[len(table)] = {"made": np.zeros(2) + x[0]}
        queue.append(-x)
        held = x * 3
        return lambda: held

    for step in range(3):
        getter = f(X + step)
        yield cell, slotted, Holder.shared, items, table, queue, getter()
        yield slotted.value is Holder.shared


@as_plain("live")
def test_real_scalars_are_left_in_a_set(jit):
    seen = set()

    @jit
    def f(x):
        is_new = x.argmax() not in seen
        seen.add(x.argmax())
        return x * len(seen), is_new

    for x in (X, -X, X):
        yield f(x), sorted(seen)


def test_a_real_array_is_left_in_a_global(device):
    def scenario(jit):
        names = {"__name__": "program", "total": X.copy()}
        exec("def f(x):\n  global total, last\n  total = total + x\n  last = x", names)
        f = jit(names["f"])
        for _ in range(3):
            x = X.copy()
            yield f(x), names["total"], names["last"] is x

    check_scenario(scenario, "live", device=device)


@as_plain()
def test_a_stored_view_still_shares_memory(jit):
    box = Slotted()
    items = []

    @jit
    def f(x):
        box.value = x + 1
        items[:] = box.value[1:], x[::2]

    for _ in range(2):
        x = X.copy()
        f(x)
        items[0][0] = items[1][1] = 99
        yield box, x


@as_plain()
def test_swaps_keep_identity(jit):
    def swap_items(pair):
        pair[0], pair[1] = pair[1], pair[0]

    def step_and_swap(grid):
        grid.new[:] = grid.old + 1
        grid.old, grid.new = grid.new, grid.old

    class Grid:
        pass

    a, b, grid = X.copy(), X * 2, Grid()
    grid.old, grid.new = a, b
    in_list, in_dict, in_object = jit(swap_items), jit(swap_items), jit(step_and_swap)
    pair, table = [a, b], {0: a, 1: b}
    for _ in range(3):
        in_list(pair), in_dict(table), in_object(grid)
        yield [(x is a, x is b) for x in (*pair, *table.values(), grid.old, grid.new)], a, b


@as_plain()
def test_containers_given_as_arguments_grow_and_shrink(jit):
    @jit
    def f(items, table, x):
        items.append(items.pop(0) + x)
        items.insert(0, x)
        table["last"] = table.pop("last") * 2
        table[len(table)] = x.sum()

    items, table = [X + 1], {"last": X + 2, "other": 1}
    for _ in range(3):
        yield f(items, table, X), items, table, items[0] is X


@pytest.mark.parametrize("branches", [False, True])
@pytest.mark.parametrize("view", ["w", "w[:]", "w[::-1]", "w.copy()"])
def test_an_argument_aliases_a_closed_over_array(device, view, branches):
    def scenario(jit):
        w = X.copy()

        @jit
        def f(x):
            before = w * 1
            x += 1
            if branches and x[0] > 99:
                return None
            w[0] += 5
            return before, x * w, w.sum(), x is w

        for given in (X.copy(), eval(view, {"w": w}), X.copy(), eval(view, {"w": w})):
            yield f(given), given, w

    check_scenario(scenario, device=device)


@as_plain("live")
def test_arguments_alias_each_other(jit):
    @jit
    def f(a, b):
        a += 1
        return (a * b, a is b) if b[0] < 99 else None

    x = X.copy()
    yield f(x, x), f(x, x[::-1]), f(x[1:], x[:-1]), f(x, x.copy()), x


@as_plain()
def test_a_finite_difference(jit):
    w = X.copy()

    @jit
    def f(x, h):
        w[0] += h
        up = (x * w).sum()
        w[0] -= h
        return up - (x * w).sum()

    yield f(X, 0.5), f(X, 0.25), f(X + 1, 2.0), w


@pytest.mark.parametrize(
    "change",
    [
        "w[0] = 9",
        "w += 1",
        "w.sort()",
        "w.fill(2)",
        "w.flat[1] = 9",
        "w.put(1, 9)",
        "np.add.at(w, [0, 0], 1)",
        "np.negative(w, out=w)",
        "np.copyto(w, w[::-1])",
        "np.putmask(w, w > 1, 0)",
        "rng.shuffle(w)",
        "rng.random(dtype='f4', out=w); w //= 0.125",
        "memoryview(w)[0] = 9",
        "w.view('i4')[0] = 0",
        "fill(7)",
    ],
)
@pytest.mark.parametrize("held", ["outer", "given", "np.array(x * -1)"])
def test_numpy_changes_an_array_behind_the_queue(device, change, held):
    source = f"""def f(x, given):
        w = {held}
        before = x * w
        {change}
        return before, x * w"""

    def scenario(jit):
        outer = -X
        names = {"__name__": "program", "np": np, "outer": outer, "fill": outer.fill}
        names["rng"] = np.random.default_rng(3)
        exec(source, names)
        f = jit(names["f"])
        for _ in range(2):
            yield f(X, outer if held == "given" else None), outer

    check_scenario(scenario, device=device)


@pytest.mark.parametrize("fail", ["raise KeyError", "x + x[:2]", "x[9]", "1 // 0", "x.nothing"])
def test_an_error_leaves_what_the_plain_function_would(device, fail):
    source = f"""def f(x, state):
        x += 1
        state["w"] = state["w"] * 2
        state["count"] += 1
        if x[0] > 2:
            w[:] = x
            {fail}
        x *= 2"""

    def scenario(jit):
        names = {"__name__": "program", "w": X * 0}
        exec(source, names)
        f, state = jit(names["f"]), {"w": X.copy(), "count": 0}
        for step in (0, 5, 0):
            x = X + step
            yield outcome(f, x, state), x, state, names["w"]

    check_scenario(scenario, "live", device=device)


@as_plain("live")
def test_an_error_carries_real_arrays(jit):
    @jit
    def f(x):
        if x[0] > 0:
            raise ValueError(x * 2, x.sum())

    for _ in range(2):
        with pytest.raises(ValueError, match="array") as caught:
            f(X)
        yield caught.value.args


@as_plain("live")
def test_an_object_that_is_returned_holds_real_arrays(jit):
    class Result:
        def __init__(self, x):
            self.value, self.history = x * 2, [x + 1]
            self.get = functools.partial(lambda y: y, x - 1)

    f = jit(lambda x: Result(x) if x[0] else None)
    for step in range(2):
        result = f(X + step)
        yield result.value, result.history, result.get()


@as_plain()
def test_a_list_is_an_argument_twice_and_closed_over(jit):
    shared = [X.copy()]

    @jit
    def f(first, second):
        first.append(first[-1] + 1)
        return len(second), len(shared), first is second, first is shared, second[-1] * 2

    other = [X.copy()]
    yield f(other, other), f(shared, other), f(shared, shared), other, shared


@as_plain()
def test_state_keyed_by_the_identity_of_arrays(jit):
    weights, velocity = [X.copy(), X * 2], {}

    @jit
    def step(gradient):
        for w in weights:
            velocity[id(w)] = velocity.get(id(w), 0) + gradient
            w -= velocity[id(w)]

    for _ in range(3):
        yield step(X), weights, [velocity[id(w)] for w in weights]


@as_plain("live")
def test_libraries_and_generators_pass_for_themselves(jit):
    rng, box = np.random.default_rng(0), Slotted()

    @jit
    def f(x, xp):
        box.value = np, np.zeros, rng
        return x[0] > 0, isinstance(rng, np.random.Generator), xp is np, np.zeros.__name__

    for _ in range(2):
        yield f(X, np), [a is b for a, b in zip(box.value, (np, np.zeros, rng), strict=True)]


@as_plain("live")
def test_compiled_functions_call_each_other_and_themselves(jit):
    inner = nk.compile(lambda x: x * 2 + 1)

    @jit
    def f(x):
        return x + 0 if x[0] > 20 else f(inner(x))

    yield f(X), f(X + 1)


@as_plain()
def test_a_generator_function(jit):
    @jit
    def steps(x):
        for _ in range(3):
            x += 1
            yield x * 2

    x = X.copy()
    yield list(steps(x)), list(steps(x)), x


def chain(x):
    for _ in range(3):
        x = np.maximum(x * 2 - 1, -x) + 3
    return x


def test_a_live_call_is_fused(device):
    f = nk.compile(lambda x: chain(x) if chain(x).sum() > 0 else x)
    values = whole_numbers(1000)
    x = put(values, device)
    f(x)
    with nk.profile() as profile:
        result = f(x)
    assert_same(result, chain(values))
    assert ways(f) == {"live"}
    # Eagerly there are 32.
    assert 2 <= sum(row.calls for row in profile.rows) <= 6
    assert 2 <= summaries(f)[0].kernels <= 6


def test_large_numpy_arrays_stay_live_and_small_ones_go_plain(cpu):
    for size, way in ((1 << 18, "live"), (8, "plain")):
        f, x = nk.compile(lambda x: chain(x) if x[0] else x), whole_numbers(size)
        for _ in range(3):
            result = f(x)
            assert type(result) is np.ndarray
            assert_same(result, chain(x))
        assert ways(f) == {way}


def test_small_arrays_of_ours_stay_live(device):
    check_scenario(lambda jit: [jit(doubles_until_large)(put(X, device))], "live")


def test_a_long_loop_over_elements(cpu):
    def recurrence(a):
        for j in range(1, len(a)):
            a[j] += a[j - 1]
            a[j] %= 9

    scenario = calls(recurrence, whole_numbers(20_000), times=2)
    check_scenario(scenario, "plain")
    check_scenario(scenario, device=cpu)


def test_a_long_loop_that_tests_at_each_step(device):
    def count_down(x):
        while x.max() > 0:
            x[1:] = np.minimum(x[1:], x[:-1])
            x -= 1

    check_scenario(calls(count_down, X + 300, times=2), "live", device=device)


@pytest.mark.parametrize("held", ["argument", "attribute"])
def test_an_int_that_always_changes_costs_few_traces(device, held):
    box, cache, expected = Slotted(), put(np.zeros((80, 4), "f4"), device), np.zeros((80, 4), "f4")

    def store(cache, x, t=None):
        t = box.value if t is None else t
        cache[t] = x * t
        return cache[t] + cache[t - 1]

    f = nk.compile(store)
    for t in range(80):
        box.value = t
        given = (t,) if held == "argument" else ()
        assert_same(f(cache, put(X, device), *given), store(expected, X, *given))
    assert_same(cache, expected)
    assert traces(f) <= 8
    assert len(summaries(f)) == 1


def test_a_library_is_seen_as_it_is_now_whatever_names_earlier_calls_used(cpu, monkeypatch):
    def function(x):
        return (np.ones(2) * np.pi if x[0] > 0 else x), hasattr(np.linalg, "ones")

    compiled, x = nk.compile(function, device=cpu), np.ones(2)
    for _ in range(3):
        assert compiled(x)[0].tolist() == [np.pi] * 2
    monkeypatch.setattr(np, "pi", 3.0)
    monkeypatch.setattr(np, "ones", np.arange)
    values, is_in_linalg = compiled(x)
    assert (values.tolist(), is_in_linalg) == ([0, 3], False)
