"""The linear layer with int8 weights, against NumPy's product with the dequantized ones."""

import itertools
import json

import numpy as np
import pytest
from support.compare import assert_same
from support.data import FLOATS, sample
from support.layers import ACTIVATIONS, assert_near, reference, to_torch
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, Placed, put
from support.nn_oracles import activate

import numkern as nk

# One row, a few, and enough for tiles: each has a kernel of its own.
HEIGHTS = 1, 6, 37
each_height = pytest.mark.parametrize("rows", HEIGHTS)


def weights(outputs, inputs, axis=0):
    """In NumPy's arrays, with the extreme levels and zero points that differ."""
    rng = np.random.default_rng(inputs)
    values = rng.integers(-128, 128, (outputs, inputs), dtype=np.int8)
    shape = () if axis is None else values.shape[axis]
    scale = rng.uniform(0.5, 2, shape) / 128 / max(inputs, 1) ** 0.5
    zero_point = rng.integers(-128, 128, shape, dtype=np.int32)
    return nk.Quantized(values, np.asarray(scale, np.float32), zero_point, axis)


def exact(q):
    shape = {None: (), 0: (-1, 1)}.get(q.axis, (1, -1))
    steps = q.values - np.reshape(q.zero_point, shape).astype(np.float64)
    return steps * np.reshape(q.scale, shape)


def on(device, q):
    return nk.Quantized(*(put(x, device) for x in (q.values, q.scale, q.zero_point)), q.axis)


def check(device, x, q, bias=None, activation=None, layout="contiguous", order="C"):
    __tracebackhide__ = True
    stored = q.values if order == "C" else q.values.T
    parts = [a for a in (x, stored, q.scale, q.zero_point, bias) if a is not None]
    placed = [Placed(a, device, layout) for a in parts]

    def arguments(x, stored, scale, zero_point, bias=None):
        w = nk.Quantized(stored if order == "C" else stored.T, scale, zero_point, q.axis)
        return x, w, bias

    got = nk.nn.linear(*arguments(*(a.array for a in placed)), activation=activation)
    x, q, bias = arguments(*(a.values for a in placed))
    assert got.dtype == x.dtype
    assert_near(got, *reference("linear", x, exact(q), bias, activation=activation))


@each_height
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_every_form(device, rows, axis):
    cases = itertools.product("CF", [(72, 128), (83, 149)])
    # A GPU compiles a kernel for each, so there the heights share them out.
    start, step = (0, 1) if device == "cpu" else (HEIGHTS.index(rows) % 2, 2)
    for order, (outputs, inputs) in itertools.islice(cases, start, None, step):
        x, bias = sample((rows, inputs), "float32"), sample(outputs, "float32", 1)
        check(device, x, weights(outputs, inputs, axis), bias, order=order)


@pytest.mark.parametrize("rows", [2, 37])
@pytest.mark.parametrize(("dtype", "activation"), list(zip(FLOATS, ACTIVATIONS, strict=True)))
def test_dtypes_and_activations(device, rows, dtype, activation):
    x, bias = sample((rows, 68), dtype), sample(21, dtype, 1)
    check(device, x, weights(21, 68), bias, activation)


@pytest.mark.parametrize("rows", [2, 37])
def test_bfloat16(device, rows):
    x, q = sample((rows, 68), "float32").astype(nk.bfloat16), weights(21, 68)
    y = nk.nn.linear(put(x, device), on(device, q))
    expected = x.astype(np.float64) @ exact(q).T
    assert y.dtype == nk.bfloat16
    assert np.linalg.norm(y.numpy() - expected) < 2**-8 * np.linalg.norm(expected)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("batch", "outputs", "inputs"),
    [((), 5, 20_011), ((2,), 2500, 530), ((2, 9), 40, 1100), ((3,), 1, 33), ((1,), 33, 1)],
)
def test_shapes(device, batch, outputs, inputs, order):
    check(device, sample((*batch, inputs), "float32"), weights(outputs, inputs), order=order)


@pytest.mark.parametrize(
    ("dtype", "outputs", "order"), [("float16", 300, "C"), ("float32", 2100, "F")]
)
def test_many_rows(device, dtype, outputs, order):
    x, bias = sample((130, 24), dtype), sample(outputs, dtype, 1)
    check(device, x, weights(outputs, 24), bias, order=order)


@pytest.mark.parametrize(("rows", "outputs", "inputs"), [(0, 3, 4), (3, 0, 4), (3, 4, 0)])
def test_empty(device, rows, outputs, inputs):
    x, bias = sample((rows, inputs), "float32"), sample(outputs, "float32", 1)
    check(device, x, weights(outputs, inputs), bias, "relu")


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_strided_inputs(device, layout):
    for batch in (2, 2), (3, 7):
        x, bias = sample((*batch, 35), "float32"), sample(19, "float32", 1)
        check(device, x, weights(19, 35), bias, layout=layout)


@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
def test_strided_out(device, layout):
    q = weights(19, 35)
    for batch in (2, 2), (21,):
        x = sample((*batch, 35), "float32")
        out = Placed(np.zeros((*batch, 19), np.float32), device, layout)
        assert nk.nn.linear(put(x, device), on(device, q), out=out.array) is out.array
        assert_near(out.read(), x @ exact(q).T)
        out.assert_guard_intact(layout)


def test_out_may_be_the_input(device):
    values, q = sample((2, 32), "float32"), weights(32, 32)
    x = put(values, device)
    assert_near(nk.nn.linear(x, on(device, q), out=x), values @ exact(q).T)


@pytest.mark.parametrize("rows", [1, 37])
def test_weights_of_zero_give_zero_whatever_the_zero_point(device, rows):
    w = np.zeros((20, 64), np.float32)
    w[0, 0] = 1
    q = nk.quantize(put(w, device))
    assert q.zero_point == -128
    y = nk.nn.linear(put(1000 * sample((rows, 64), "float32"), device), q)
    assert_same(y[:, 1:], np.zeros((rows, 19), np.float32))


@each_height
def test_nan_and_infinities_go_through(device, rows):
    x = sample((rows, 37), "float32")
    x[0, 36] = np.inf
    x[1:2, 5] = np.nan
    for order in "CF":
        check(device, x, weights(21, 37), order=order)


@pytest.mark.parametrize("rows", [1, 37])
def test_the_largest_float16_weight_stays_finite(device, rows):
    q = nk.quantize(put(np.float16([[-65504, 100]]), device))
    y = nk.nn.linear(put(np.full((rows, 2), 2**-10, np.float16), device), q)
    np.testing.assert_allclose(y.numpy(), -65404 / 1024, rtol=0.005)


@pytest.mark.parametrize(("axis", "activation"), [(None, None), (0, "relu"), (-1, "sigmoid")])
def test_gradients_are_those_of_the_dequantized_layer(device, axis, activation):
    x, bias, q = sample((2, 2, 68), "float32"), sample(21, "float32", 1), weights(21, 68, axis)
    w = on(device, q)

    def loss(x, scale, bias):
        scaled = nk.Quantized(w.values, scale, w.zero_point, axis)
        return (nk.nn.linear(x, scaled, bias, activation=activation) ** 2).sum()

    leaves = [to_torch(a).requires_grad_() for a in (x, q.scale, bias)]
    steps = to_torch(exact(nk.Quantized(q.values, np.ones_like(q.scale), q.zero_point, axis)))
    matrix = steps * (leaves[1][:, None] if axis == 0 else leaves[1])
    (activate(leaves[0] @ matrix.T + leaves[2], activation) ** 2).sum().backward()
    gradients = nk.grad(loss, (0, 1, 2))
    for function in gradients, nk.compile(gradients, strict=True):
        found = function(put(x, device), w.scale, put(bias, device))
        for got, leaf in zip(found, leaves, strict=True):
            assert_near(got, leaf.grad.numpy())


def test_parts_of_other_dtypes_and_numpy_arrays():
    x, q = sample((3, 40), "float32"), weights(20, 40, None)
    for w in (
        nk.Quantized(q.values, 0.01, -3),
        nk.Quantized(q.values, np.float16(0.25), np.arange(40, dtype=np.uint8), 1),
    ):
        y = nk.nn.linear(x, w)
        assert type(y) is np.ndarray
        assert_near(y, x @ exact(w).T)


@pytest.mark.parametrize("freeze", [False, True])
def test_compiled_and_saved(device, freeze, tmp_path):
    values, bias, q = sample((2, 48), "float32"), sample(48, "float32", 1), weights(48, 48)
    x, b, w = put(values, device), put(bias, device), on(device, q)

    def layers(x):
        return x + nk.nn.linear(nk.relu(nk.nn.linear(x, w) + b), w, b)

    expected = values + np.maximum(values @ exact(q).T + bias, 0) @ exact(q).T + bias
    assert_near(nk.compile(layers, strict=True, freeze=freeze)(x), expected)
    assert_near(nk.compile(nk.nn.linear, strict=True)(x, w), values @ exact(q).T)
    nk.trace(layers, x).save(tmp_path / "graph")
    assert_near(nk.Graph.load(tmp_path / "graph")(x), expected)


@pytest.mark.parametrize(
    ("operand", "change", "message"),
    [
        (-2, {"dtype": "float16"}, "float16 scale"),
        (-1, {"dtype": "uint8"}, "uint8 zero point"),
        (-1, {"strides": [1, 0]}, "both axes"),
        (-1, {"shape": [3, 4]}, "has shape"),
    ],
)
def test_a_damaged_graph_is_refused(operand, change, message):
    w = weights(4, 4)
    graph = nk.trace(lambda x: nk.nn.linear(x, w), sample((2, 4), "float32"))
    document = json.loads(graph.to_json())
    document["graph"]["nodes"][0]["inputs"][operand].update(change)
    with pytest.raises(ValueError, match=message):
        nk.Graph.from_json(json.dumps(document))


def test_a_traced_function_knows_a_quantized_wherever_it_was_made(cpu):
    x, outer = sample((2, 8), "float32"), weights(3, 8)

    def function(x, given):
        rebuilt = nk.Quantized(given.values, 2 * given.scale, given.zero_point, given.axis)
        forms = [outer, given, rebuilt, nk.quantize(x)]
        assert all(isinstance(q, nk.Quantized) for q in forms)
        return [nk.nn.linear(x, q) + x @ nk.dequantize(q).T for q in forms], given, rebuilt

    given = weights(5, 8, 1)
    results, same, rebuilt = nk.compile(function, strict=True)(x, given)
    assert same is given
    assert type(rebuilt) is nk.Quantized
    for got, expected in zip(results, function(x, given)[0], strict=True):
        assert_near(got, expected.astype(np.float64))


@pytest.mark.parametrize("rows", [1, 17])
def test_the_matrix_is_not_expanded(device, rows):
    # The CPU converts as much as fills a thread's cache.
    outputs = 4096 if device == "cpu" else 512
    values, q = sample((rows, 1024), "float32"), weights(outputs, 1024)
    x, w = put(values, device), on(device, q)
    threads = nk.get_num_threads()
    try:
        # Each thread has scratch of its own.
        nk.set_num_threads(2)
        nk.memory.set_limit(nk.memory.stats(device).in_use + 2 * q.values.nbytes, device)
        y = nk.nn.linear(x, w)
    finally:
        nk.memory.set_limit(None, device)
        nk.set_num_threads(threads)
    assert_near(y, values @ exact(q).T)


def test_cpu_results_do_not_depend_on_threads(cpu):
    x, q = sample((20, 3000), "float32"), weights(700, 3000)
    forms = [q, nk.Quantized(np.asfortranarray(q.values), q.scale, q.zero_point, 0)]
    threads, results = nk.get_num_threads(), []
    try:
        for count in 1, 3:
            nk.set_num_threads(count)
            results.append(np.vstack([nk.nn.linear(x[:m], w) for w in forms for m in (1, 5, 20)]))
    finally:
        nk.set_num_threads(threads)
    assert_same(*results)


def test_refusals():
    x, q = sample((2, 4), "float32"), weights(3, 4)
    for error, message, arguments in [
        (ValueError, r"linear: x \(2, 3\) has 3 features", (x[:, :3], q)),
        (ValueError, "linear: .*bias", (x, q, x[0])),
        (ValueError, "linear: .*scale", (x, nk.Quantized(q.values, q.scale, q.zero_point, 1))),
        (ValueError, "linear: w", (x, nk.Quantized(q.values[0], 1.0, 0))),
        (TypeError, "linear: needs int8 values", (x, nk.Quantized(x, 1.0, 0))),
        (TypeError, "linear: .*int32", (x.astype(np.int32), q)),
        (TypeError, "linear: .*float64", (x, q, np.zeros(3))),
    ]:
        with pytest.raises(error, match=message):
            nk.nn.linear(*arguments)
