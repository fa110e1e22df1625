"""One step of gradient descent on a small CNN: compiled, beside PyTorch with autograd.

One row calls the backward kernels itself, and the other leaves that to nk.grad.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

from comparison.case import Case, Input
from comparison.cuda_graphs import captured
from comparison.libraries import CHANNELS_LAST, CHANNELS_LAST_GRAPH, GRAPH

# Each block is a 3x3 convolution, batch norm, ReLU and 2x2 max pooling. A linear layer follows.
CHANNELS = (3, 32, 64, 128)
SIDE = 32
CLASSES = 10
RATE = 0.01


def parameters() -> list[Input]:
    """Each block's filter, scale and shift, then the linear layer's weight and bias."""
    shapes: list[tuple[int, ...]] = []
    for inputs, outputs in pairwise(CHANNELS):
        shapes += [(outputs, inputs, 3, 3), (outputs,), (outputs,)]
    pixels = (SIDE >> (len(CHANNELS) - 1)) ** 2
    shapes += [(CLASSES, CHANNELS[-1] * pixels), (CLASSES,)]
    return [Input(shape, low=-0.1, high=0.1, seed=seed) for seed, shape in enumerate(shapes, 1)]


def blocks_of(network: list[Any]) -> list[list[Any]]:
    return [network[first : first + 3] for first in range(0, len(network) - 2, 3)]


def numkern_step(nk: Any, network: list[Any], x: Any, labels: Any) -> Any:
    nn, (weight, bias), saved = nk.nn, network[-2:], []
    update = {"alpha": -RATE, "beta": 1}
    for w, scale, shift in blocks_of(network):
        convolved = nn.conv2d(x, w, padding=1)
        normalized, *statistics = nn.batch_norm_train(convolved, scale, shift)
        active = nk.relu(normalized)
        saved.append((x, convolved, statistics, active))
        x = nn.max_pool2d(active, 2)
    features = x.reshape(len(x), -1)
    logits = nn.linear(features, weight, bias)

    d_logits = nn.cross_entropy_backward(1, logits, labels)
    dy = nn.linear_backward_input(d_logits, weight).reshape(x.shape)
    nn.linear_backward_weight(d_logits, features, **update, out=weight)
    nn.linear_backward_bias(d_logits, **update, out=bias)
    for w, scale, shift in reversed(blocks_of(network)):
        x, convolved, statistics, active = saved.pop()
        dy = nn.max_pool2d_backward(dy, active, 2) * nk.relu_mask(active)
        d_convolved, d_scale, d_shift = nn.batch_norm_backward(dy, convolved, scale, *statistics)
        if saved:
            dy = nn.conv2d_backward_data(d_convolved, w, x.shape, padding=1)
        nn.conv2d_backward_filter(d_convolved, x, w.shape, padding=1, **update, out=w)
        nk.blas.axpy(-RATE, d_scale, scale)
        nk.blas.axpy(-RATE, d_shift, shift)
    return nn.cross_entropy(logits, labels)


def loss(nk: Any, network: list[Any], x: Any, labels: Any) -> Any:
    nn = nk.nn
    for w, scale, shift in blocks_of(network):
        normalized = nn.batch_norm_train(nn.conv2d(x, w, padding=1), scale, shift)[0]
        x = nn.max_pool2d(nk.relu(normalized), 2)
    return nn.cross_entropy(nn.linear(x.reshape(len(x), -1), *network[-2:]), labels)


def step_by_grad(nk: Any, network: list[Any], x: Any, labels: Any) -> Any:
    value, gradients = nk.value_and_grad(loss, 1)(nk, network, x, labels)
    for parameter, gradient in zip(network, gradients, strict=True):
        parameter -= RATE * gradient
    return value


def in_numkern(
    nk: Any, x: Any, labels: Any, *initial: Any, by_grad: bool = False
) -> Callable[[], Any]:
    network = [nk.copy(values) for values in initial]
    step = nk.compile(partial(step_by_grad if by_grad else numkern_step, nk), strict=True)
    return lambda: (step(network, x, labels), *network)


def in_torch(
    torch: Any, x: Any, labels: Any, *initial: Any, channels_last: bool = False, graph: bool = False
) -> Callable[[], Any]:
    def arranged(values: Any) -> Any:
        reorder = channels_last and values.ndim == 4
        return values.clone(memory_format=torch.channels_last if reorder else torch.preserve_format)

    layers, images = torch.nn.functional, arranged(x)
    network = [arranged(values).requires_grad_() for values in initial]
    # Without momentum it has no state and reads nothing back, so a CUDA graph can hold its step.
    optimizer = torch.optim.SGD(network, lr=RATE)

    def step() -> Any:
        y = images
        for w, scale, shift in blocks_of(network):
            y = layers.conv2d(y, w, padding=1)
            y = layers.batch_norm(y, None, None, scale, shift, training=True)
            y = layers.max_pool2d(y.relu_(), 2)
        loss = layers.cross_entropy(layers.linear(y.flatten(1), *network[-2:]), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return tuple(value.detach() for value in (loss, *network))

    if not graph:
        return step
    replay = captured(torch, step)
    # The check compares the first step, so the warm-up's steps are undone.
    for parameter, values in zip(network, initial, strict=True):
        parameter.detach().copy_(values)
    return replay


def case(batch: int, by_grad: bool = False) -> Case:
    """The results are the loss and the updated parameters."""
    x, labels = Input((batch, CHANNELS[0], SIDE, SIDE)), Input((batch,), "int64", 0, CLASSES)
    return Case(
        f"compile CNN training step{' by nk.grad' if by_grad else ''} batch {batch}",
        (x, labels, *parameters()),
        partial(in_numkern, by_grad=by_grad),
        torch=in_torch,
        needs_torch=True,
        staged=True,
        compilers={
            CHANNELS_LAST: partial(in_torch, channels_last=True),
            GRAPH: partial(in_torch, graph=True),
            CHANNELS_LAST_GRAPH: partial(in_torch, channels_last=True, graph=True),
        },
    )
