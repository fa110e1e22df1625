"""Work on arrays made inside a function is done once, if it is dearer than reading its result."""

import gc

import numpy as np
import pytest
from support.data import sample
from support.graphs import assert_all_match, check_compiled
from support.layouts import put

import numkern as nk

N = 300
X = sample((N, N))


def grid(n=N):
    line = np.linspace(-1, 1, n, dtype=np.float32)
    return np.meshgrid(line, line)


def bell(n=N):
    x, y = grid(n)
    return np.exp(-(x**2 + y**2))


def kept_by(function, device, x):
    """The bytes that the compiled function holds after a call."""
    x = put(x, device)
    gc.collect()
    before = nk.memory.stats(device).in_use
    compiled = nk.compile(function)
    compiled(x)
    gc.collect()
    return nk.memory.stats(device).in_use - before


def updated(a):
    u = bell()
    u[1:] += a[1:]
    return u


def scaled(a):
    table = bell()
    return sum(a * (table * k) for k in range(2, 9))


def polynomial(a):
    x, y = grid()
    return a + ((((x * y + 1) * x + 2) * y + 3) * x + 4) * y


DEAR = {
    "grid": lambda a: a * bell(),
    "outer product": lambda a: a + np.sin(grid()[0][0][:, None] * np.arange(N, dtype="f4") / N),
    "beside its grid": lambda a: a * bell() + a * grid()[0],
    "scaled many times": scaled,
    "returned": lambda a: (bell(), a + 1),
    "updated": updated,
    "long chain": polynomial,
}


@pytest.mark.parametrize("function", DEAR.values(), ids=DEAR)
def test_one_table_is_kept(device, function):
    graph = check_compiled(function, device, X, tolerance=1e-5)
    assert "exp(" not in str(graph)
    assert "sin(" not in str(graph)
    assert X.nbytes <= kept_by(function, device, X) < 1.5 * X.nbytes
    assert_all_match(graph(put(X, device)), function(X), "second call", 1e-5)


def test_cheap_fills_still_fuse(device):
    def function(a):
        x, y = grid()
        return a * (x**2 + y**2) + np.ones_like(a)

    check_compiled(function, device, X, kernels=1, tolerance=1e-6)
    assert kept_by(function, device, X) < X.nbytes / 4


def test_a_scalar_argument_is_not_a_constant(device):
    def function(a, t):
        return a + np.sin(grid()[0] * t)

    compiled = nk.compile(function)
    for t in (0.5, 2.0, 3.0):
        assert_all_match(compiled(put(X, device), t), function(X, t), "result", 1e-5)


def test_the_tables_of_a_function_are_bounded(cpu):
    def function(a):
        x, _ = grid(len(a))
        for k in range(12):
            a = a + np.sin(x * k)
        return a

    a = np.zeros((2048, 2048), np.float32)
    assert a.nbytes <= kept_by(function, "cpu", a) <= 129 << 20
