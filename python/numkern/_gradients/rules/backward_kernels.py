"""The rules for the backward kernels of nk.nn, which give second derivatives."""

from typing import Any

from ... import _core as core
from ..._core import nn
from ..._dispatch.operands import shape_of
from ..._dispatch.values import working
from .layers import along_channels, before_activation, over_channels
from .registry import Partials, no_second_derivative, rewrite, rule


def _define_without_activation(name: str) -> None:
    @rewrite(f"nn.{name}")
    def without_activation(dy: Any, *args: Any, **how: Any) -> Any:
        if "y" not in how and "activation" not in how:
            return NotImplemented
        dy = before_activation(dy, how.pop("y", None), how.pop("activation", None))
        return getattr(nn, name)(dy, *args, **how)


for _name in nn.__dict__:
    if _name.startswith(("linear_backward", "conv2d_backward")):
        _define_without_activation(_name)


@rule("nn.linear_backward_input")
def linear_backward_input(result: Any, dy: Any, w: Any, **how: Any) -> Partials:
    yield dy, lambda g: nn.linear(g, w, **how)
    yield w, lambda g: nn.linear_backward_weight(dy, g, **how)


@rule("nn.linear_backward_weight")
def linear_backward_weight(
    result: Any, dy: Any, x: Any, *, beta: float = 0, **how: Any
) -> Partials:
    yield dy, lambda g: nn.linear(x, g, **how)
    yield x, lambda g: nn.linear_backward_input(dy, g, **how)


@rule("nn.linear_backward_bias")
def linear_backward_bias(result: Any, dy: Any, *, beta: float = 0) -> Partials:
    yield dy, lambda g: g


@rule("nn.conv2d_backward_data")
def conv2d_backward_data(result: Any, dy: Any, w: Any, input_shape: Any, **how: Any) -> Partials:
    shape = w.shape
    yield dy, lambda g: nn.conv2d(g, w, **how)
    yield w, lambda g: nn.conv2d_backward_filter(dy, g, shape, **how)


@rule("nn.conv2d_backward_filter")
def conv2d_backward_filter(
    result: Any, dy: Any, x: Any, filter_shape: Any, *, beta: float = 0, **how: Any
) -> Partials:
    shape = x.shape
    yield dy, lambda g: nn.conv2d(x, g, **how)
    yield x, lambda g: nn.conv2d_backward_data(dy, g, shape, **how)


@rule("nn.conv2d_backward_bias")
def conv2d_backward_bias(result: Any, dy: Any, *, beta: float = 0) -> Partials:
    yield dy, lambda g: along_channels(g, 4)


no_second_derivative("nn.max_pool2d_backward")


@rule("nn.avg_pool2d_backward")
def avg_pool2d_backward(result: Any, dy: Any, input_shape: Any, *args: Any, **how: Any) -> Partials:
    yield dy, lambda g: nn.avg_pool2d(g, *args, **how)


@rule("nn.dropout_backward")
def dropout_backward(result: Any, dy: Any, state: Any) -> Partials:
    yield dy, lambda g: nn.dropout_backward(g, state)


@rule("nn.cross_entropy_backward")
def cross_entropy_backward(
    result: Any, dloss: Any, logits: Any, labels: Any, *, reduction: Any = "mean"
) -> Partials:
    def of_dloss(g: Any) -> Any:
        return core.sum(g * nn.cross_entropy_backward(1, logits, labels, reduction=reduction), 1)

    def of_logits(g: Any) -> Any:
        weight = dloss[:, None] if shape_of(dloss) else dloss
        found = core.softmax_backward(g, core.softmax(logits, 1), 1) * weight
        return found / (logits.size // logits.shape[1]) if reduction == "mean" else found

    yield dloss, of_dloss
    yield logits, of_logits


@rewrite("nn.batch_norm_backward")
def batch_norm_backward(
    dy: Any, x: Any, scale: Any, mean: Any = None, inv_std: Any = None, *, eps: Any = 1e-5
) -> Any:
    dtype, count = x.dtype, x.size // x.shape[1]
    dy, x = (core.astype(a, working(dtype), copy=False) for a in (dy, x))
    if mean is None:
        mean, inv_std = nn.batch_norm_train(x, scale, scale, eps=eps)[1:]

    def spread(values: Any) -> Any:
        return along_channels(values, x.ndim)

    normalized = (x - spread(mean)) * spread(inv_std)
    of_scale, of_bias = over_channels(dy * normalized), over_channels(dy)
    of_x = spread(scale * inv_std) * (
        dy - (spread(of_bias) + normalized * spread(of_scale)) / count
    )
    return core.astype(of_x, dtype), *(core.astype(a, scale.dtype) for a in (of_scale, of_bias))
