"""Arrays share memory, and refuse writes, where NumPy's would."""

import numpy as np
import pytest
from support.twins import as_plain, calls, check_scenario, outcome

X = np.float32([1, -2, 3, 4])
M = np.float32([[1, -2, 3], [4, 0, -6], [7, 8, 2]])


@pytest.mark.parametrize(
    "lines",
    [
        "w[0] += x[1]",
        "transposed[0] += x[1]",
        "w[1:] = w[:-1]; w.flat[1] = 9",
        "w[...] = x * 2; w[[0, 2]] = x[[2, 1]]",
        "np.fill_diagonal(w, transposed[0].copy()); transposed[w > 1] *= 2",
        "w[...] -= x; flat[4:] *= 2",
        "bits[0] = 0; w[1] += x[1]",
        "bits[...] = (x * 2).view('i4')",
        "w[...] += x; octets[0] = 0",
    ],
)
@pytest.mark.parametrize("read", ["w * 1, transposed * 1", "flat.sum(), bits >> 12, octets + 0"])
@pytest.mark.parametrize("branches", [False, True])
def test_a_write_is_seen_through_closed_over_views(device, lines, read, branches):
    source = f"""def f(x):
        before = {read}
        if {branches} and x[0, 0] > 99:
            return None
        {lines}
        return before, {read}"""

    def scenario(jit):
        w = M * 2
        names = {"__name__": "program", "np": np, "w": w, "transposed": w.T, "flat": w.ravel()}
        names |= {"bits": w.view("i4"), "octets": w.view("u1")}
        exec(source, names)
        f = jit(names["f"])
        for step in range(3):
            yield f(M + step), w

    check_scenario(scenario, device=device)


@pytest.mark.parametrize("flat", ["ravel()", "reshape(-1)"])
@pytest.mark.parametrize("operands", ["x.T * 2 + x", "x + x.T * 2", "f + x", "x * f", "f + x.T"])
@pytest.mark.parametrize("way", ["replayed", "live"])
def test_operands_orders_decide_whether_flattening_copies(device, operands, flat, way):
    source = f"""def function(x, f):
        if {way == "live"} and x[0, 0] > 99:
            return None
        y = {operands}
        y.{flat}[1:5] = 0
        return y"""
    names = {"__name__": "program"}
    exec(source, names)
    check_scenario(calls(names["function"], M, np.asfortranarray(M * 3)), way, device=device)


READ_ONLY_VIEWS = {
    "broadcast": lambda w: np.broadcast_to(w, (2, 3, 3)),
    "diagonal": np.diag,
    "windows": lambda w: np.lib.stride_tricks.sliding_window_view(w, 2, axis=1),
}


@pytest.mark.parametrize("held", ["closed over", "argument"])
@pytest.mark.parametrize("name", READ_ONLY_VIEWS)
def test_a_read_only_view_follows_the_array_that_is_written(device, name, held):
    def update(x, w, view):
        before = view * 2
        w += x
        return before, view * 2

    def scenario(jit):
        w = M.copy()
        view = READ_ONLY_VIEWS[name](w)
        f = jit(update if held == "argument" else lambda x: update(x, w, view))
        given = (w, view) if held == "argument" else ()
        for step in range(3):
            yield f(M + step, *given), w

    check_scenario(scenario, device=device)


@as_plain()
def test_a_write_to_a_read_only_view_is_still_refused(jit):
    @jit
    def f(w, view):
        view[0] = 9
        return w + 1

    w = M.copy()
    for _ in range(2):
        yield outcome(f, w, w.diagonal()), w


def locked_by_setflags(x):
    y = x * 2
    y.setflags(write=False)
    return outcome(y.fill, 0), y + 1, y.flags.writeable


def locked_by_its_flag(x):
    y = x * 2
    y.flags.writeable = False
    try:
        y[0] = 9
    except ValueError:
        return -y
    return y


def resized(x):
    y = x * 2
    y.resize((2, 3), refcheck=False)
    return y + 1


@pytest.mark.parametrize("function", [locked_by_setflags, locked_by_its_flag, resized])
def test_an_array_is_locked_or_resized(device, function):
    check_scenario(calls(function, X), device=device)


@as_plain()
def test_an_argument_stays_locked(jit):
    f = jit(lambda x: x.setflags(write=False))
    for _ in range(2):
        x = X.copy()
        yield f(x), x.flags.writeable


@as_plain("replayed")
def test_a_transpose_by_the_inverse_permutation(jit):
    @jit
    def f(x):
        permutation = (1, 2, 0)
        return (x.transpose(permutation) * 2).transpose(np.argsort(permutation))

    for step in range(3):
        yield f(np.arange(24, dtype="f4").reshape(2, 3, 4) + step)


@pytest.mark.parametrize("question", [np.shares_memory, np.may_share_memory])
def test_numpy_is_asked_whether_arrays_share_memory(device, question):
    def function(x):
        y = x * 2
        pairs = [(x[1:], x), (x[:1], x[1:]), (y[::2], y[1::2]), (y[::-1], y[:1]), (x, y)]
        return [question(a, b) for a, b in pairs]

    check_scenario(calls(function, X), device=device)
