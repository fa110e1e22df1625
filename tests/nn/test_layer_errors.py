"""Refusals of layers, draws and quantization: what they name, and that they change nothing."""

import numpy as np
import pytest
from support.compare import assert_same
from support.data import sample, uniform
from support.layouts import Placed, put
from support.philox import Stream

import numkern as nk

ARRAYS = {
    "x": sample((2, 3, 6, 7)),
    "w": sample((4, 3, 3, 3)),
    "y": sample((2, 4, 4, 5)),
    "m": sample((2, 3)),
    "v": uniform(1, 2, 3),
    "u": uniform(1, 2, 3, seed=1),
    "half": sample(3, "float16"),
    "n": np.int32([0, 2]),
}
# Each message must name the function, and hold all the words.
VALUE_ERRORS = [
    ("conv2d(y, w)", "4 channels", "(4, 3, 3, 3)", "groups=1", "needs 3"),
    ("conv2d(x[0], w)", "(3, 6, 7)"),
    ("conv2d(x, w, groups=3, out=y)", "groups=3", "4"),
    ("conv2d(x, w, groups=0)", "groups=0"),
    ("conv2d(x, w, stride=(1, 0), out=y)", "stride", "(1, 0)"),
    ("conv2d(x, w, stride=(1, 1, 1))", "stride", "(1, 1, 1)"),
    ("conv2d(x, w, padding=-1)", "padding", "-1"),
    ("conv2d(x, w, padding=2**62)", "padding", str(2**62)),
    ("conv2d(x, w, padding='full')", "padding", "full", "same", "valid"),
    ("conv2d(x, w, padding='same', stride=2)", "same", "stride", "(2, 2)"),
    ("conv2d(x, w, padding='same', dilation=2**62)", "dilation", str(2**62)),
    ("conv2d(x, m, padding='same')", "(2, 3)"),
    ("conv2d_backward_data(y, w[..., :2], (2, 3, 4, 5), padding='same', out=x)", "(2, 3, 4, 5)"),
    ("conv1d(x, w)", "(2, 3, 6, 7)", "(N, C, L)"),
    ("conv1d(x[:, :, 0], w[:, :, 0], stride=(1, 2))", "stride", "(1, 2)"),
    ("conv1d(x[:, :, 0], w[:, :, 0], out=m)", "out"),
    ("conv1d(y[:, :, 0], w[:, :, 0])", "4 channels", "needs 3"),
    ("conv2d(x, w, dilation=0)", "dilation", "0"),
    ("conv2d(x, w, dilation=3, out=y)", "(3, 3)", "(2, 3, 6, 7)"),
    ("conv2d(x[:, :, :2], w)", "(3, 3)", "(2, 3, 2, 7)"),
    ("conv2d(x, w[:, :, :0])", "(0, 3)"),
    ("conv2d(x, w, v, out=y)", "bias", "(3,)", "4"),
    ("conv2d(x, w, activation='tanh', out=y)", "tanh", "relu"),
    ("conv2d(x, w, precision='half')", "half", "full"),
    ("conv2d(x, w, out=x)", "(2, 3, 6, 7)", "(2, 4, 4, 5)"),
    ("conv2d_backward_data(y, w, (2, 3, 7, 7))", "(2, 4, 4, 5)", "(2, 4, 5, 5)"),
    ("conv2d_backward_data(y, w, (6, 7))", "(6, 7)"),
    ("conv2d_backward_data(y, w, (-2, 3, 6, 7))", "-2"),
    ("conv2d_backward_data(y, w, x.shape, activation='relu', out=x)", "y"),
    ("conv2d_backward_data(y, w, x.shape, y=x, activation='relu')", "(2, 4, 4, 5)", "(2, 3, 6, 7)"),
    ("conv2d_backward_filter(y, x, (4, 3, 2, 3))", "(2, 4, 4, 5)", "(2, 4, 5, 5)"),
    ("conv2d_backward_filter(y[:1], x, w.shape, beta=1, out=w)", "(1, 4, 4, 5)"),
    ("conv2d_backward_filter(y, x, w.shape, beta=1)", "beta", "out"),
    ("conv2d_backward_bias(m)", "(2, 3)"),
    ("conv2d_backward_bias(y, beta=1, out=v)", "(3,)", "(4,)"),
    ("max_pool2d(m, 2)", "(2, 3)"),
    ("max_pool2d(x, 7)", "(7, 7)", "(2, 3, 6, 7)"),
    ("max_pool2d(x, 0)", "kernel", "0"),
    ("max_pool2d(x, 2, stride=-1)", "stride", "-1"),
    ("max_pool2d(x, 3, padding=2)", "(2, 2)", "(3, 3)"),
    ("max_pool2d_backward(y, x, 2, out=x)", "(2, 4, 4, 5)", "(2, 3, 3, 3)"),
    ("avg_pool2d(x, 2, out=x)", "(2, 3, 6, 7)", "(2, 3, 3, 3)"),
    ("avg_pool2d(x[:, :, :0], 2, padding=1)", "(0, 7)"),
    ("avg_pool2d_backward(y, x.shape, 2, out=x)", "(2, 4, 4, 5)", "(2, 3, 3, 3)"),
    ("linear(m, m.T)", "(2, 3)", "(3, 2)"),
    ("linear(m, v)", "(3,)"),
    ("linear(v[0], m)", "dimension"),
    ("linear(m, m, v)", "bias", "(3,)", "2"),
    ("linear_backward_input(m, m, out=m)", "(2, 3)", "2"),
    ("linear_backward_weight(m, m.T)", "(2, 3)", "(3, 2)"),
    ("linear_backward_weight(m, m, beta=1)", "beta", "out"),
    ("linear_backward_bias(m, activation='sigmoid', out=v)", "y"),
    ("linear_backward_bias(m, beta=1)", "beta", "out"),
    ("add_bias(x, v, axis=0, out=x)", "(3,)", "2"),
    ("add_bias(x, v, axis=4)", "4"),
    ("batch_norm_train(m[:1], v, v, u, v)", "more than one value", "(1, 3)"),
    ("batch_norm_train(v, v, v)", "(3,)"),
    ("batch_norm_train(y, v, v, u, v)", "scale", "(3,)", "4"),
    ("batch_norm_train(x, v, v, u)", "running_var"),
    ("batch_norm_train(x, v, v, u, u)", "separate"),
    ("batch_norm_train(x, v, v, u, v[:2])", "running_var", "(2,)"),
    ("batch_norm_train(x, v, v, u, nk.broadcast_to(v[:1], 3))", "running_var", "read-only"),
    ("batch_norm_train(x, v, v, u, v, momentum=1.5)", "momentum", "1.5"),
    ("batch_norm_train(x, v, v, u, v, eps=-1)", "eps", "-1"),
    ("batch_norm_inference(x, v, v, v, v[:2], out=x)", "var", "(2,)"),
    ("batch_norm_backward(y, x, v)", "(2, 4, 4, 5)", "(2, 3, 6, 7)"),
    ("batch_norm_backward(x, x, v, v)", "inv_std"),
    ("layer_norm(x, v, out=x)", "scale", "(3,)", "(7,)"),
    ("layer_norm(x, v, m, axis=1, out=x)", "bias", "(2, 3)", "(3,)"),
    ("layer_norm(m, axis=2)", "2"),
    ("layer_norm(m, axis=())", "axis"),
    ("layer_norm(m, out=v)", "(3,)", "(2, 3)"),
    ("rms_norm(m, eps=-1)", "eps", "-1"),
    ("cross_entropy(x, n)", "(2, 3, 6, 7)", "(2,)"),
    ("cross_entropy(m, n, axis=0)", "(2, 3)", "(3,)", "(2,)"),
    ("cross_entropy(m, n, axis=2)", "(2, 3)", "axis 2"),
    ("cross_entropy(m, n, weight=v[:2])", "weight", "(2,)", "3 classes"),
    ("cross_entropy(m, n, label_smoothing=1.5)", "1.5", "[0, 1]"),
    ("cross_entropy(m, n, ignore_index=0, reduction='max')", "max", "mean"),
    ("cross_entropy(m, n, ignore_index=0, out=v)", "out", "(3,)"),
    ("cross_entropy(m.T, n)", "(3, 2)", "(2,)"),
    ("cross_entropy(m[:, :0], n)", "(2, 0)"),
    ("cross_entropy(m, n, reduction='max')", "max", "mean"),
    ("cross_entropy_backward(v, m, n, reduction='none', out=m)", "(3,)", "(2,)"),
    ("dropout(x, 1.5, rng=rng)", "1.5", "[0, 1]"),
    ("dropout(x, -0.25, rng=rng)", "-0.25"),
    ("dropout(x, np.nan, rng=rng)", "nan"),
    ("dropout_backward(m.T, state)", "(3, 2)", "(2, 3)"),
    ("default_rng(-1)", "-1"),
    ("default_rng(2**128)", str(2**128)),
    ("rng.random(-3)", "-3"),
    ("rng.random(4, out=v)", "(4,)", "(3,)"),
    ("rng.uniform(3, 1, out=v)", "-2"),
    ("rng.uniform(0, np.inf)", "inf"),
    ("rng.uniform(0, 1e5, dtype='float16')", "float16"),
    ("rng.uniform(0, v, 2)", "(3,)", "(2,)"),
    ("rng.normal(0, -2, out=v)", "scale", "-2"),
    ("rng.normal(0, -v)", "scale"),
    ("rng.integers(5, 5, out=n)", "[5, 5)"),
    ("rng.integers(0, 257, dtype='uint8')", "257", "uint8"),
    ("rng.integers(-1, 5, dtype='uint64')", "-1", "uint64"),
    ("rng.integers(2**64 + 1, dtype='uint64')", "uint64"),
    ("rng.integers(2**64, dtype='uint64', endpoint=True)", "uint64"),
    ("rng.bernoulli(1.5, 3)", "1.5", "[0, 1]"),
    ("rng.bernoulli([0.5, -0.25])", "-0.25"),
    ("quantize(m, scheme='log')", "log", "affine"),
    ("quantize(m, axis=2)", "2"),
    ("quantize(m, scale=0)", "scale", "0"),
    ("quantize(m, scale=1e-60)", "scale", "float32"),
    ("quantize(m, scale=1e60)", "scale", "float32"),
    ("quantize(m, scale=v)", "scale", "(3,)"),
    ("quantize(m, axis=0, scale=v)", "scale", "(3,)", "2"),
    ("quantize(m, zero_point=1)", "zero_point", "scale"),
    ("quantize(m, scale=1, zero_point=128)", "zero_point", "128"),
    ("quantize(m, scheme='symmetric', scale=1, zero_point=1)", "zero_point", "symmetric"),
    ("quantize(m * np.nan)", "finite"),
    ("quantize(m * np.inf, scheme='symmetric')", "finite"),
    ("dequantize(quantize(m), out=v)", "(2, 3)", "(3,)"),
]
TYPE_ERRORS = [
    ("conv2d(x, w.astype('float16'), out=y)", "float32", "float16"),
    ("conv2d(x.astype('int32'), w.astype('int32'))", "int32"),
    ("conv2d(x, w, padding=None)", "padding"),
    ("conv1d(x[0], w[0], stride=1.5)", "stride", "1.5"),
    ("conv1d(x[:, :, 0], w[:, :, 0].astype('float16'))", "float32", "float16"),
    ("conv2d(x, w, stride=1.5)", "stride"),
    ("max_pool2d(x.astype('int8'), 2)", "int8"),
    ("max_pool2d_backward(x.astype('float16'), x, 1, out=x)", "float16", "float32"),
    ("linear(m, m, half[:2])", "float32", "float16"),
    ("add_bias(m, half, axis=1, out=m)", "float32", "float16"),
    ("batch_norm_train(x, half, v, u, v)", "scale", "float16"),
    ("batch_norm_train(x, v, v, u, [1.0] * 3)", "running_var", "list"),
    ("cross_entropy(m, v[:2])", "labels", "float32"),
    ("cross_entropy(m, n > 0, ignore_index=0)", "labels", "bool"),
    ("cross_entropy(m, n, weight=half)", "weight", "float16", "float32"),
    ("cross_entropy(m, n, ignore_index=0, out=n[0, ...])", "int32"),
    ("layer_norm(m, half, out=m)", "scale", "float16", "float32"),
    ("rms_norm(n)", "int32"),
    ("dropout(n, 0.5, rng=rng)", "int32"),
    ("dropout(x, 0.5, rng=np.random.default_rng())", "rng", "default_rng"),
    ("dropout_backward(m, m, out=m)", "state"),
    ("default_rng(1.5)", "seed"),
    ("rng.random(3, dtype='int32')", "int32"),
    ("rng.random(out=n)", "float32", "int32"),
    ("rng.integers(0, 2.5)", "2.5"),
    ("rng.integers(5, dtype='float32')", "float32"),
    ("quantize(n)", "int32"),
    ("quantize(m, scale=1, zero_point=0.5)", "zero_point"),
    ("dequantize(m)", "Quantized"),
    ("dequantize(quantize(m), dtype='int32')", "int32"),
    ("dequantize(nk.Quantized(m, 1.0, 0))", "int8", "float32"),
]
REFUSALS = [(ValueError, *row) for row in VALUE_ERRORS] + [(TypeError, *row) for row in TYPE_ERRORS]


def evaluate(call, arrays, device):
    """Expects `call` to be refused, and checks that the generator has not moved."""
    rng = nk.random.default_rng(0, device=device)
    _, state = nk.nn.dropout(ARRAYS["m"], 0.5, rng=nk.random.default_rng(0))
    names = vars(nk) | vars(nk.nn) | vars(nk.random) | {"nk": nk, "np": np}
    try:
        eval(call, names | arrays | {"rng": rng, "state": state})
    finally:
        assert_same(rng.random(4), Stream(0).random(4), "the next draw")


@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: refusal[1])
def test_refusal(device, refusal):
    error, call, *words = refusal
    placed = {name: Placed(values, device) for name, values in ARRAYS.items()}
    with pytest.raises(error) as caught:
        evaluate(call, {name: x.array for name, x in placed.items()}, device)
    function = call.partition("(")[0].removeprefix("rng.")
    assert all(word in str(caught.value) for word in (f"{function}:", *words)), caught.value
    for x in placed.values():
        x.assert_unchanged(call)


@pytest.mark.parametrize(
    "call",
    [
        "conv2d(x, host['w'])",
        "conv2d_backward_filter(y, x, w.shape, out=host['w'])",
        "max_pool2d_backward(x, host['x'], 1)",
        "linear(m, m, host['v'][:2])",
        "batch_norm_train(x, v, v, u, host['v'])",
        "cross_entropy(m, host['n'])",
        "cross_entropy_backward(host['v'][:2], m, n, reduction='none')",
        "rng.normal(host['v'])",
        "rng.random(out=host['v'])",
        "quantize(m, axis=1, scale=host['v'])",
    ],
)
def test_two_devices(gpu, call):
    arrays = {name: put(values, gpu) for name, values in ARRAYS.items()}
    with pytest.raises(ValueError, match=f"cpu.*{gpu}|{gpu}.*cpu"):
        evaluate(call, arrays | {"host": ARRAYS}, gpu)
