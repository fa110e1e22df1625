"""nk.grad and its kin: their arguments and results, and how they compose."""

import collections
import concurrent.futures
import dataclasses
import functools
import math
import pickle

import numpy as np
import pytest
import scipy.special
from support.gradients import normal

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


@nk.compile
def compiled_cubes(x):
    return cubes(x)


@nk.custom_vjp
def doubled(x):
    return 2 * x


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
    gradient = nk.grad(cubes)
    for original in (
        gradient,
        nk.compile(gradient),
        nk.trace(gradient, X),
        nk.grad(compiled_cubes),
    ):
        assert pickle.loads(pickle.dumps(original))(X).tolist() == [3, 12, 27]
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    assert pickle.loads(pickle.dumps(nk.custom_vjp(cubes)))(X) == 36


def test_threads_have_their_own_tapes():
    gradient = nk.grad(lambda x, n: sum(np.sin(x * n).sum() for _ in range(20)))
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda n: gradient(X, n), range(12)))
    for n, got in enumerate(found):
        np.testing.assert_allclose(got, 20 * n * np.cos(X * n))


@pytest.mark.parametrize("wrap", [lambda f: f, nk.compile], ids=["eager", "compiled"])
def test_a_custom_function_that_writes_to_its_argument(wrap):
    @nk.custom_vjp
    def doubled_sum(x):
        x *= 2
        return x.sum()

    doubled_sum.defvjp(lambda x: (doubled_sum(x), None), lambda _, g: (np.full(3, 2 * g),))
    gradient, left = wrap(nk.grad(lambda x: (doubled_sum(x), x), has_aux=True))(X)
    np.testing.assert_array_equal(gradient, [2, 2, 2])
    np.testing.assert_array_equal(left, 2 * X)
    with pytest.raises(ValueError, match="wrote to its argument"):
        wrap(nk.grad(lambda x: doubled_sum(x) + x.sum()))(X)


def test_a_librarys_function_may_be_wrapped_as_it_is():
    custom, compiled, slope = nk.custom_vjp(np.exp), nk.compile(np.exp), nk.grad(np.exp)
    custom.defvjp(lambda x: (np.exp(x), x), lambda x, g: (g * np.exp(x),))
    softmax = nk.compile(scipy.special.softmax)
    assert nk.grad(lambda x: custom(x) + compiled(x) + slope(x))(1.0) == pytest.approx(3 * math.e)

    p = scipy.special.softmax(X)
    np.testing.assert_allclose(nk.grad(scipy.special.logsumexp)(X), p)
    np.testing.assert_allclose(nk.grad(functools.partial(scipy.special.logsumexp, axis=0))(X), p)
    np.testing.assert_allclose(nk.vjp(scipy.special.softmax, X)[1](X)[0], p * (X - p @ X))
    np.testing.assert_allclose(nk.grad(lambda x: softmax(x) @ X)(X), p * (X - p @ X))
