"""nk.grad and its kin: their arguments and results, and how they compose."""

import collections
import concurrent.futures
import dataclasses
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

Pair = collections.namedtuple("Pair", "first second")
X = np.array([1.0, 2, 3])


@dataclasses.dataclass(frozen=True, slots=True)
class Model:
    layers: list
    scale: float
    unused: object = None


def cubes(x):
    return (x**3).sum()


def loss(model, x, *, offset=0):
    pair = model.layers[0]["pair"]
    return (model.scale * pair.first * x).sum() + pair.second**2 + offset


@pytest.mark.parametrize("wrap", [lambda f: f, nk.compile], ids=["plain", "compiled"])
def test_gradients_have_their_arguments_structure(wrap):
    model = Model([{"pair": Pair(np.float32([1, 2]), np.float32(3)), "idle": np.ones((0, 2))}], 2.0)
    value, found = wrap(nk.value_and_grad(loss))(model, np.float32([4, 5]), offset=1)
    # A Python float does not widen the arithmetic.
    assert (value, type(value)) == (38, np.float32)
    assert (type(found), found.scale, found.unused) == (Model, 14, None)
    assert isinstance(found.scale, float)
    pair, idle = found.layers[0].values()
    assert (type(pair), type(pair.second), pair.second) == (Pair, np.float32, 6)
    assert (type(pair.first), pair.first.dtype, pair.first.tolist()) == (np.ndarray, "f4", [8, 10])
    assert idle.shape == (0, 2)


def test_gradients_keep_their_arguments_kinds_and_devices(device):
    x, w = nk.asarray(X, dtype=nk.float32, device=device), np.float16([1, 2, 3])
    of_x, of_w = nk.grad(lambda x, w: (x * w * w).sum(), (0, -1))(x, w)
    assert (type(of_x), of_x.device.kind, of_x.numpy().tolist()) == (nk.Array, device, [1, 4, 9])
    assert (type(of_w), of_w.dtype, of_w.tolist()) == (np.ndarray, np.float16, [2, 8, 18])


def test_gradients_are_fresh_and_laid_out_as_their_arguments():
    a, b, c = np.ones((2, 3)), np.ones((2, 3)), np.ones((3, 2)).T
    found = nk.grad(lambda a, b, c, d: np.exp(a + b + c).sum() + d.sum(), (0, 1, 2, 3))(a, b, c, a)
    assert [g.strides for g in found] == [x.strides for x in (a, b, c, a)]
    assert all(g.flags.writeable for g in found)
    assert not any(np.shares_memory(found[0], g) for g in found[1:])


def test_only_the_argument_is_differentiated_and_not_its_aliases():
    assert nk.grad(lambda x, y: (x * y * X).sum())(X, X).tolist() == [1, 4, 9]


def test_aux_and_constant_results():
    gradient, aux = nk.grad(lambda x: (cubes(x), {"twice": 2 * x, "n": 3}), has_aux=True)(X)
    assert (gradient.tolist(), aux["twice"].tolist(), aux["n"]) == ([3, 12, 27], [2, 4, 6], 3)
    assert nk.value_and_grad(lambda x: 5.0)(2.0) == (5, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nk.grad(cubes)(3), "argument 0 is int"),
        (lambda: nk.grad(loss)({"w": [np.arange(2)]}), r"argument 0\['w'\]\[0\] is of dtype int64"),
        (lambda: nk.grad(cubes)(X * 1j), "of dtype complex128"),
        (lambda: nk.grad(cubes)(np.ma.array(X)), "is MaskedArray"),
        (lambda: nk.grad(cubes, 1)(X), "argnums=1 needs more"),
        (lambda: nk.grad(cubes, 0.5), "must be an int"),
        (lambda: nk.grad(np.exp)(X), r"one real float, not float64 of shape \(3,\)"),
        (lambda: nk.grad(np.argmax)(X), "one real float, not int64"),
        (lambda: nk.grad(cubes, has_aux=True)(X), "must return a pair"),
        (lambda: nk.grad(3), "needs a function"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_higher_derivatives():
    assert nk.grad(nk.grad(nk.grad(lambda x: x**4)))(2.0) == 48
    # The inner derivative is 1, whatever the outer variable is.
    assert nk.grad(lambda x: x * nk.grad(lambda y: x + y)(x))(3.0) == 1
    assert nk.grad(lambda x: nk.grad(lambda y: x * x * y)(1.0))(3.0) == 6
    assert nk.grad(lambda x: nk.vjp(np.sin, x)[1](2.0)[0])(1.0) == pytest.approx(-2 * math.sin(1))


def test_vjp(device):
    x, w = (nk.asarray(v, dtype=nk.float32, device=device) for v in ([0, 0], [3, 4]))
    result, pullback = nk.vjp(lambda x: {"y": np.exp(x) * w, "n": np.argmax(x), "x": x}, x)
    assert result["y"].numpy().tolist() == [3, 4]
    # None of these can reach what it has saved.
    for array in (x, w, result["y"]):
        array += 100
    for _ in range(2):
        (found,) = pullback({"y": np.float32([1, 2]), "n": None, "x": [10, 0]})
        assert (found.device.kind, found.numpy().tolist()) == (device, [13, 8])
    with pytest.raises(ValueError, match=r"shape \(3,\), but its result has shape \(2,\)"):
        pullback({"y": X, "n": None, "x": None})
    with pytest.raises(TypeError, match="must have the parts"):
        pullback(X)


def test_a_training_step_is_one_replayed_graph(device):
    def loss(weights, x, rng):
        hidden = nk.nn.dropout(np.tanh(x @ weights["w"]), 0.25, rng=rng)[0]
        return ((hidden - weights["b"]) ** 2).mean()

    def step(weights, x, rate, rng):
        value, gradients = nk.value_and_grad(loss)(weights, x, rng)
        for name in weights:
            weights[name] -= rate * gradients[name]
        return value

    def train(step):
        x, w, b = (nk.asarray(normal(s), dtype="f4", device=device) for s in ((5, 4), (4, 3), 3))
        weights, rng = {"w": w, "b": b}, nk.random.default_rng(0, device=device)
        return [float(step(weights, x, rate, rng)) for rate in (0.5, 0.25, 0.125)]

    compiled = nk.compile(step, strict=True)
    np.testing.assert_allclose(train(compiled), train(step), rtol=1e-5)
    assert "1 trace" in compiled.explain()


def test_grad_of_a_compiled_function(device):
    compiled = nk.compile(cubes, device=device)
    x = X.astype(np.float32)
    compiled(x)
    gradient = nk.grad(compiled)
    assert gradient(x).tolist() == [3, 12, 27]
    assert "replayed" in gradient.explain()
    assert nk.vjp(compiled, x)[1](1.0)[0].tolist() == [3, 12, 27]
    assert nk.grad(lambda x: compiled(2 * x) + x.sum())(x).tolist() == [25, 97, 217]


def test_a_compiled_gradient_sees_what_changes():
    weights = np.ones(3)
    gradient = nk.compile(nk.grad(lambda x: (x * weights).sum()), strict=True)
    gradient(X)
    weights += 1
    assert gradient(X).tolist() == [2, 2, 2]
    inner = nk.compile(lambda rate: nk.grad(lambda r: r**3)(rate), strict=True)
    assert [inner(1.0), inner(2.0)] == [3, 12]


def test_as_a_method_and_in_pickles():
    class Problem:
        scale = 2

        def cost(self, x):
            self.last = self.scale * cubes(x)
            return self.last

        slope = nk.grad(cost, 1)

    problem = Problem()
    assert problem.slope(X).tolist() == [6, 24, 54]
    assert (type(problem.last), problem.last) == (np.float64, 72)
    assert pickle.loads(pickle.dumps(nk.grad(cubes)))(X).tolist() == [3, 12, 27]


def test_threads_have_their_own_tapes():
    gradient = nk.grad(lambda x, n: sum(np.sin(x * n).sum() for _ in range(20)))
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda n: gradient(X, n), range(12)))
    for n, got in enumerate(found):
        np.testing.assert_allclose(got, 20 * n * np.cos(X * n))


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
