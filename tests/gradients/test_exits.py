"""Where a value leaves the tape's sight: the errors, nk.stop_gradient and nk.custom_vjp."""

import collections
import concurrent.futures
import functools
import logging
import math
import pickle
import weakref

import numpy as np
import pytest
import scipy.linalg
import scipy.special
from support.gradients import check_gradients, normal, to_numpy

import numkern as nk

X = np.array([1.0, 2, 3])


def cubes(x):
    return (x**3).sum()


def in_a_thread(x):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(cubes, x).result()


def into_numpy(x):
    np.ndarray(3)[0] = x[0]


def added_to_numpy(x):
    target = np.ndarray(3)
    target += x


def into_lent_memory(x):
    work = nk.zeros(3)
    lent = work.numpy()
    work[:] = x
    return lent.sum()


GRAPH = nk.trace(cubes, X)
EXITS = {
    "float": lambda x: float(x[0]),
    "math": lambda x: math.sin(x[0]),
    "item": lambda x: x[0].item(),
    "numpy": lambda x: x.numpy(),
    "buffer": lambda x: memoryview(nk.asarray(x)),
    "dlpack": np.from_dlpack,
    "pickle": pickle.dumps,
    "ufunc": scipy.special.j0,
    "ufunc of a list": lambda x: np.exp([x[0], x[1]]),
    "deque": lambda x: nk.exp(collections.deque(x)),
    "scipy": lambda x: scipy.linalg.expm(np.diag(x)),
    "masked": lambda x: np.ma.array(X) * x,
    "bits": lambda x: x.view(np.int64),
    "quantize": nk.quantize,
    "graph": lambda x: GRAPH(x),
    "trace": lambda x: nk.trace(lambda y: x * y, X),
    "thread": in_a_thread,
    "assignment": into_numpy,
    "in place": added_to_numpy,
    "lent": into_lent_memory,
}


@pytest.mark.parametrize("name", EXITS)
@pytest.mark.parametrize("way", ["plain", "compiled", "constant"])
def test_no_gradient_is_dropped_in_silence(name, way):
    gradient = nk.grad(lambda x: (EXITS[name](2 * x), x.sum())[1])
    call = {
        "plain": gradient,
        "compiled": nk.compile(gradient),
        # A trace knows these values, and could compute with them at once.
        "constant": nk.compile(lambda _: gradient(np.array([1.0, 2, 3]))),
    }[way]
    with pytest.raises(TypeError, match=r"stop_gradient.*custom_vjp"):
        call(X)


def elsewhere(function):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


READERS = {
    "thread": lambda work: lambda: elsewhere(lambda: work * 2),
    "thread, one element": lambda work: lambda: elsewhere(lambda: work[0]),
    "thread, float": lambda work: lambda: elsewhere(lambda view=work[0, ...]: float(view)),
    "thread, NumPy": lambda work: lambda: elsewhere(lambda: np.add(work, 1)),
    "thread, compiled": lambda work: functools.partial(elsewhere, nk.compile(lambda: work * 2)),
    "graph's argument": lambda work: functools.partial(nk.trace(cubes, work), work),
    "graph's closure": lambda work: nk.trace(lambda: work * 2),
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("wrap", [lambda function: function, nk.compile], ids=["plain", "compiled"])
def test_a_closed_over_work_array_cannot_be_read_unseen(name, wrap, device):
    work = nk.zeros(3, dtype="float32", device=device)
    read = READERS[name](work)
    read()

    def function(x, fills):
        if fills:
            work[:] = x
        return (read() * x).sum()

    x = nk.ones(3, dtype="float32", device=device)
    assert wrap(nk.grad(function))(x, False).shape == (3,)
    with pytest.raises(TypeError, match=r"stop_gradient.*custom_vjp"):
        wrap(nk.grad(function))(x, True)


def test_looking_is_no_exit(capsys, caplog):
    def function(x):
        total = x.sum()
        print(x, repr(total), f"{total:.1f}", "%.2f" % total, np.array2string(x))  # noqa: UP031
        logging.getLogger("user").warning("%g", total)
        steps = int(total) + round(total) + (2.0 in x) + len(x)
        return total * steps * float(nk.stop_gradient(total)) if total > 0 else -total

    assert nk.grad(function)(X).tolist() == [96] * 3
    assert capsys.readouterr().out == "[1. 2. 3.] np.float64(6.0) 6.0 6.00 [1. 2. 3.]\n"
    assert caplog.messages == ["6"]


def test_stop_gradient():
    assert nk.stop_gradient(X) is X
    function = lambda x: (x * nk.stop_gradient({"x": [x]})["x"][0] ** 2).sum()  # noqa: E731
    for gradient in (nk.grad(function), nk.compile(nk.grad(function), strict=True)):
        assert gradient(X).tolist() == [1, 4, 9]
    assert nk.grad(lambda x: nk.grad(function)(x).sum())(X).tolist() == [0, 0, 0]


@nk.custom_vjp
def bessel(x, order=0):
    return scipy.special.jv(order, x)


def bessel_backward(residuals, g):
    x, order = residuals
    return g * (bessel(x, order - 1) - bessel(x, order + 1)) / 2, None


bessel.defvjp(lambda x, order: (bessel(x, order), (x, order)), bessel_backward)


def test_custom_vjp_around_scipy():
    check_gradients(lambda x: bessel(x * x) * bessel(x, order=2), normal(4), second=True)
    check_gradients(lambda x: bessel(x[0]), normal(4))
    np.testing.assert_allclose(nk.vjp(bessel, X)[1](X)[0], -X * scipy.special.j1(X))


def test_custom_vjp_is_replayed(device):
    @nk.custom_vjp
    def rounded(pair):
        return np.round(pair["x"]), np.round(pair["y"])

    rounded.defvjp(lambda pair: (rounded(pair), None), lambda _, g: ({"x": g[0], "y": 2 * g[1]},))
    function = nk.grad(lambda x: (rounded({"x": x, "y": x * x})[0] ** 2).sum())
    x = nk.asarray([0.75, 2.25], dtype=nk.float32, device=device)
    for gradient in (function, nk.compile(function, strict=True)):
        assert to_numpy(gradient(x)).tolist() == [2, 4]


@pytest.mark.parametrize(
    ("forward", "backward", "error", "message"),
    [
        (None, None, TypeError, "call its defvjp"),
        (lambda x: x, lambda _, g: (g,), TypeError, "must return a pair"),
        (lambda x: (x, None), lambda _, g: g, TypeError, "a tuple of 1 gradients"),
        (lambda x: (x, None), lambda _, g: (g[:1],), ValueError, r"shape \(1,\) for an argument"),
    ],
)
def test_bad_custom_vjp(forward, backward, error, message):
    function = nk.custom_vjp(lambda x: x)
    if forward:
        function.defvjp(forward, backward)
    with pytest.raises(error, match=message):
        nk.grad(lambda x: function(x).sum())(X)


def test_saved_values_are_freed_as_they_are_used():
    alive = []

    @nk.custom_vjp
    def probe(x):
        return x

    class Residual:
        pass

    def forward(x):
        residual = Residual()
        refs.append(weakref.ref(residual))
        return x, residual

    def backward(_, g):
        alive.append(sum(ref() is not None for ref in refs))
        return (g,)

    refs = []
    probe.defvjp(forward, backward)
    nk.grad(lambda x: probe(probe(probe(x))).sum())(X)
    assert alive == [3, 2, 1]
