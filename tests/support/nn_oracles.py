"""nk.nn in PyTorch, on float64 tensors. Every gradient comes from its autograd."""

import torch
from torch.nn import functional

# PyTorch's idle threads spin, which would starve the tests that run beside these.
torch.set_num_threads(1)


def gradients(function, dy, *inputs):
    inputs = [x.clone().requires_grad_() for x in inputs]
    return torch.autograd.grad(function(*inputs), inputs, dy)


def gradient(function, dy, x):
    return gradients(function, dy, x)[0]


def zeros(shape):
    return torch.zeros(shape, dtype=torch.float64)


def activate(x, activation):
    return getattr(torch, activation)(x) if activation else x


def before_activation(dy, y, activation):
    if activation == "relu":
        return gradient(torch.relu, dy, y)
    return gradient(torch.sigmoid, dy, torch.logit(y)) if activation else dy


def linear(x, w, bias=None, *, activation=None):
    return activate(functional.linear(x, w, bias), activation)


def linear_backward_input(dy, w, *, y=None, activation=None):
    x = zeros((*dy.shape[:-1], w.shape[1]))
    return gradient(lambda x: linear(x, w), before_activation(dy, y, activation), x)


def linear_backward_weight(dy, x, *, y=None, activation=None):
    w = zeros((dy.shape[-1], x.shape[-1]))
    return gradient(lambda w: linear(x, w), before_activation(dy, y, activation), w)


def add_bias(x, bias, *, axis):
    return (x.movedim(axis, -1) + bias).movedim(-1, axis)


def bias_gradient(dy, axis):
    return gradient(lambda b: add_bias(zeros(dy.shape), b, axis=axis), dy, zeros(dy.shape[axis]))


def linear_backward_bias(dy, *, y=None, activation=None):
    return bias_gradient(before_activation(dy, y, activation), -1)


def conv2d(x, w, bias=None, *, activation=None, **geometry):
    return activate(functional.conv2d(x, w, bias, **geometry), activation)


def conv1d(x, w, bias=None, *, activation=None, **geometry):
    return activate(functional.conv1d(x, w, bias, **geometry), activation)


def conv2d_backward_data(dy, w, input_shape, *, y=None, activation=None, **geometry):
    dy = before_activation(dy, y, activation)
    return gradient(lambda x: conv2d(x, w, **geometry), dy, zeros(input_shape))


def conv2d_backward_filter(dy, x, filter_shape, *, y=None, activation=None, **geometry):
    dy = before_activation(dy, y, activation)
    return gradient(lambda w: conv2d(x, w, **geometry), dy, zeros(filter_shape))


def conv2d_backward_bias(dy, *, y=None, activation=None):
    return bias_gradient(before_activation(dy, y, activation), 1)


max_pool2d = functional.max_pool2d
avg_pool2d = functional.avg_pool2d


def max_pool2d_backward(dy, x, kernel_size, **options):
    return gradient(lambda x: max_pool2d(x, kernel_size, **options), dy, x)


def avg_pool2d_backward(dy, input_shape, kernel_size, **options):
    return gradient(lambda x: avg_pool2d(x, kernel_size, **options), dy, zeros(input_shape))


def batch_norm_train(x, scale, bias, running_mean=None, running_var=None, momentum=0.1, eps=1e-5):
    return torch.native_batch_norm(x, scale, bias, running_mean, running_var, True, momentum, eps)


def batch_norm_inference(x, scale, bias, mean, var, *, eps=1e-5):
    return functional.batch_norm(x, mean, var, scale, bias, eps=eps)


def batch_norm_backward(dy, x, scale, mean=None, inv_std=None, *, eps=1e-5):
    """Always finds the statistics itself."""
    inputs = x, scale, zeros(scale.shape)
    return gradients(lambda *inputs: batch_norm_train(*inputs, eps=eps)[0], dy, *inputs)


def over_axes(norm, x, axis, *arguments):
    """PyTorch normalises only the last axes."""
    axes = axis if isinstance(axis, tuple) else (axis,)
    last = tuple(range(-len(axes), 0))
    moved = x.movedim(axes, last)
    return norm(moved, moved.shape[-len(axes) :], *arguments).movedim(last, axes)


def layer_norm(x, scale=None, bias=None, *, axis=-1, eps=1e-5):
    return over_axes(functional.layer_norm, x, axis, scale, bias, eps)


def rms_norm(x, scale=None, *, axis=-1, eps=1e-6):
    return over_axes(functional.rms_norm, x, axis, scale, eps)


def cross_entropy(logits, labels, *, axis=1, **options):
    return functional.cross_entropy(logits.movedim(axis, 1), labels, **options)


def cross_entropy_backward(dloss, logits, labels, *, reduction="mean"):
    shape = labels.shape if reduction == "none" else ()
    dloss = torch.as_tensor(dloss, dtype=torch.float64).expand(shape)
    return gradient(lambda x: cross_entropy(x, labels, reduction=reduction), dloss, logits)
