"""Where NumPy gives a scalar, the 0-d result is a value."""

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.graphs import assert_all_match
from support.layouts import put
from support.twins import as_plain, calls, check_scenario, ways

import numkern as nk

X = np.float32([1, 2, 3, 4])
M = np.float32([[2, 4], [8, 6], [4, 2]])


def newton(x):
    r = x.sum()
    while True:
        old = r
        r -= (r * r - 2) / (2 * r)
        if abs(r - old) < 1e-5:
            return r


def test_newtons_root(device):
    for root in (newton(put(X, device)), nk.compile(newton, device=device)(X)):
        assert_close(root, 2**0.5, rtol=1e-6)


def count_divided(x):
    n = (x > 1).sum()
    n /= 4
    return n


def int8_widened(a, steps):
    s = a[0]
    for step in steps:
        s += step
    return s


def element_leaves_its_array(x):
    s = x[0]
    s += 10
    return s


def element_is_a_snapshot(x):
    s = x[0]
    x[0] = 50
    return s


def elements_swapped(x):
    x[0], x[1] = x[1], x[0]
    return x[0]


def aliases_left_alone(x):
    total = kept = x.sum()
    total += 1
    product = other = total * kept
    product *= 2
    return total, kept, product, other


def scalar_becomes_an_array(x):
    s = x.max()
    s += x
    return s


def row_halved(a):
    row = a[np.argmax(a[:, 0])]
    row /= 2
    return row.sum()


def column_written(a):
    a[:, np.argmin(a[1])][:2] = 0
    return a.sum()


def zero_d_view_writes(x):
    view = x[0, ...]
    view += 10
    return x.sum()


CASES = [
    (count_divided, X),
    (int8_widened, np.int8([100]), np.int64([100, 100])),
    (element_leaves_its_array, X),
    (element_is_a_snapshot, X),
    (elements_swapped, X),
    (aliases_left_alone, X),
    (scalar_becomes_an_array, X),
    (row_halved, M),
    (column_written, M),
    (zero_d_view_writes, X),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)


@each_case
def test_eager(device, case):
    function, *arguments = case
    ours, theirs = [put(x, device) for x in arguments], [x.copy() for x in arguments]
    assert_all_match(function(*ours), function(*theirs), "result")
    assert_all_match(ours, theirs, "argument")


@each_case
def test_compiled(device, case):
    function, *arguments = case
    check_scenario(calls(function, *arguments), device=device)
    branching = calls(lambda *given: function(*given) if given[0].any() else None, *arguments)
    check_scenario(branching, "live", device=device)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: round(x.sum() / 8, 1),
        lambda x: divmod(x, 2),
        lambda x: x.astype("int32") << 1,
        lambda x: x.sum(where=x > 2),
        lambda x: x.reshape(2, 2).reshape(-1, order="F"),
        lambda x: (f"{x.sum():.1f}", str(x[0]), int(x[1]), [7, 8, 9, 6][x.argmax()]),
        lambda x: (np.isscalar(x.sum()), np.isscalar(x), isinstance(x, np.ndarray)),
    ],
)
def test_spellings_inside_a_compiled_function(device, function):
    check_scenario(calls(function, X), device=device)


def test_true_zero_d_arrays_are_written(device):
    z = alias = nk.zeros((), device=device)
    z += 1
    assert (z is alias, alias.item()) == (True, 1)
    s = alias = put(X, device).sum()
    s[...] = 3
    assert alias.item() == 3
    nk.add(s, 1, out=s)
    assert alias.item() == 4


def test_an_accumulated_scalar_is_replayed(device):
    f = nk.compile(aliases_left_alone)
    for step in range(3):
        assert_same(nk.stack(f(put(X + step, device))), aliases_left_alone(X + step))
    assert ways(f) == {"replayed"}


@as_plain("replayed")
def test_a_scalar_argument_is_not_changed_and_a_zero_d_one_is(jit):
    @jit
    def f(x, s):
        s += x.sum()
        return x * s

    for s in (np.float32(1), np.array(1, np.float32), 1.0):
        yield f(X, s), f(X, s), s


@pytest.mark.filterwarnings("ignore::numkern.FallbackWarning")
def test_a_scalar_has_no_length(device):
    def length_or_value(x):
        try:
            return len(x.sum())
        except TypeError:
            return x.sum(), np.iterable(x.sum())

    check_scenario(calls(length_or_value, X), device=device)
    f = nk.compile(lambda x: len(x.sum()), device=device)
    for _ in range(2):
        with pytest.raises(TypeError, match="len"):
            f(X)
