"""The rules for nk.nn, which call its backward kernels, and for random draws."""

from typing import Any

import numpy as np

from ... import _core as core
from ..._core import nn
from ..._core.random import Generator
from ..._dispatch.operands import shape_of
from .. import exits
from .registry import Function, Partials, rewrite, rule


def before_activation(g: Any, y: Any, activation: str | None) -> Any:
    if activation is None:
        return g
    return core.where(y <= 0, 0, g) if activation == "relu" else g * ((1 - y) * y)


def along_channels(x: Any, ndim: int, axis: int = 1) -> Any:
    return core.reshape(x, (-1, *[1] * (ndim - 1 - axis % ndim)))


def over_channels(g: Any, axis: int = 1) -> Any:
    return core.sum(g, [i for i in range(g.ndim) if i != axis % g.ndim])


def _layer(
    operands: tuple[Any, ...], pullbacks: tuple[Function, ...], y: Any, activation: Any
) -> Partials:
    """For a product with an activation, through which the gradient is carried only once."""
    if activation is None:
        yield from zip(operands, pullbacks, strict=True)
        return
    wanted = [
        f if exits.is_differentiated(x) else None for x, f in zip(operands, pullbacks, strict=True)
    ]

    def pullback(g: Any) -> Any:
        g = before_activation(g, y, activation)
        return [f and f(g) for f in wanted]

    yield operands, pullback


@rule("nn.linear")
def linear(
    y: Any, x: Any, w: Any, bias: Any = None, *, activation: Any = None, **how: Any
) -> Partials:
    pullbacks = (
        lambda g: nn.linear_backward_input(g, w, **how),
        lambda g: nn.linear_backward_weight(g, x, **how),
        nn.linear_backward_bias,
    )
    return _layer((x, w, bias), pullbacks, y, activation)


@rule("nn.quantized_linear")
def quantized_linear(
    y: Any,
    x: Any,
    values: Any,
    scale: Any,
    zero_point: Any,
    axis: Any,
    bias: Any,
    *,
    activation: Any = None,
    **how: Any,
) -> Partials:
    other_axis = None if axis is None else 1 - axis % 2

    def backward(g: Any, scale: Any) -> Any:
        transposed = core.matrix_transpose(values)
        return nn.quantized_linear(g, transposed, scale, zero_point, other_axis, None, **how)

    def of_scale(g: Any) -> Any:
        # Without their scale, the sums could overflow a 16-bit float.
        wide = np.promote_types(g.dtype, np.float32)
        g, ones = core.astype(g, wide), core.ones_like(scale)
        if other_axis == 0:
            return x * backward(g, ones)
        rows = core.astype(x, wide)
        return g * nn.quantized_linear(rows, values, ones, zero_point, axis, None, **how)

    pullbacks = (lambda g: backward(g, scale), of_scale, nn.linear_backward_bias)
    return _layer((x, scale, bias), pullbacks, y, activation)


@rule("nn.conv2d")
def conv2d(
    y: Any, x: Any, w: Any, bias: Any = None, *, activation: Any = None, **how: Any
) -> Partials:
    x_shape, w_shape = x.shape, w.shape
    pullbacks = (
        lambda g: nn.conv2d_backward_data(g, w, x_shape, **how),
        lambda g: nn.conv2d_backward_filter(g, x, w_shape, **how),
        nn.conv2d_backward_bias,
    )
    return _layer((x, w, bias), pullbacks, y, activation)


@rule("nn.add_bias")
def add_bias(result: Any, x: Any, bias: Any, *, axis: int) -> Partials:
    yield x, lambda g: g
    yield bias, lambda g: over_channels(g, axis)


@rule("nn.max_pool2d")
def max_pool2d(result: Any, x: Any, *args: Any, **how: Any) -> Partials:
    yield x, lambda g: nn.max_pool2d_backward(g, x, *args, **how)


@rule("nn.avg_pool2d")
def avg_pool2d(result: Any, x: Any, *args: Any, **how: Any) -> Partials:
    shape = x.shape
    yield x, lambda g: nn.avg_pool2d_backward(g, shape, *args, **how)


@rule("nn.batch_norm_train")
def batch_norm_train(result: Any, x: Any, scale: Any, bias: Any, *_: Any, **how: Any) -> Partials:
    _, mean, inv_std = result

    def pullback(g: Any) -> Any:
        of_y, of_mean, of_inv_std = g
        found: Any = [None] * 3
        if of_y is not None:
            found[:] = nn.batch_norm_backward(of_y, x, scale, mean, inv_std)
        count, terms = x.size // x.shape[1], []
        if of_mean is not None:
            terms.append(along_channels(of_mean / count, x.ndim))
        if of_inv_std is not None:
            slope = along_channels(of_inv_std * inv_std**3 / -count, x.ndim)
            terms.append(slope * (x - along_channels(mean, x.ndim)))
        for term in terms:
            found[0] = term if found[0] is None else found[0] + term
        return found

    yield (x, scale, bias), pullback


@rule("nn.batch_norm_inference")
def batch_norm_inference(
    result: Any, x: Any, scale: Any, bias: Any, mean: Any, var: Any, *, eps: Any = 1e-5
) -> Partials:
    ndim = x.ndim

    def factor() -> Any:
        return scale / core.sqrt(var + eps)

    def moment(g: Any) -> Any:
        return over_channels(g * (x - along_channels(mean, ndim)))

    yield x, lambda g: g * along_channels(factor(), ndim)
    yield scale, lambda g: moment(g) / core.sqrt(var + eps)
    yield bias, over_channels
    yield mean, lambda g: -over_channels(g) * factor()
    yield var, lambda g: moment(g) * factor() / (-2 * (var + eps))


@rule("nn.dropout")
def dropout(result: Any, x: Any, *args: Any, **how: Any) -> Partials:
    state = result[1]
    yield x, lambda g: nn.dropout_backward(g[0], state)


@rule("nn.cross_entropy")
def cross_entropy(result: Any, logits: Any, labels: Any, **how: Any) -> Partials:
    yield logits, lambda g: nn.cross_entropy_backward(g, logits, labels, **how)


@rewrite("dequantize")
def dequantize(values: Any, scale: Any, zero_point: Any, axis: Any, dtype: Any, out: Any) -> Any:
    steps = core.dequantize(values, core.ones_like(scale), zero_point, axis, np.float32, None)
    scale = scale if axis is None else along_channels(scale, steps.ndim, axis)
    return core.astype(core.multiply(steps, scale), dtype, out=out)


def _standard(draw: Function, first: Any, second: Any, size: Any, **how: Any) -> Any:
    """The draws that a distribution's two parameters shift and stretch."""
    shape = np.broadcast_shapes(shape_of(first), shape_of(second)) if size is None else size
    return draw(size=shape, **how)


@rewrite("Generator.normal")
def normal(rng: Generator, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, **how: Any) -> Any:
    draws = _standard(rng.standard_normal, loc, scale, size, **how)
    return core.astype(core.add(core.multiply(draws, scale), loc), draws.dtype)


@rewrite("Generator.uniform")
def uniform(rng: Generator, low: Any = 0.0, high: Any = 1.0, size: Any = None, **how: Any) -> Any:
    draws = _standard(rng.random, low, high, size, **how)
    return core.astype(core.add(core.multiply(draws, core.subtract(high, low)), low), draws.dtype)
