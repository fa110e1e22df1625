"""ResNet-18 with random weights: compiled and frozen, beside PyTorch and ONNX Runtime."""

import operator
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from comparison.case import Case, Input
from comparison.cuda_graphs import captured
from comparison.libraries import CHANNELS_LAST, CHANNELS_LAST_GRAPH, GRAPH
from comparison.onnx_model import Model


def network(layers: Any, weight: Callable[..., Any], x: Any) -> Any:
    """`weight(number, *shape)` gives a parameter.

    `layers` has PyTorch's functional names, and `conv_norm`: a convolution and its batch norm.
    """

    def conv_norm(x: Any, number: int, width: int, kernel: int, stride: int) -> Any:
        w = weight(number, width, x.shape[1], kernel, kernel)
        norm = (weight(number + part, width) for part in range(4))
        return layers.conv_norm(x, w, *norm, stride=stride, padding=kernel // 2)

    x = layers.max_pool2d(layers.relu(conv_norm(x, 0, 64, 7, 2)), 3, stride=2, padding=1)
    for block, width in enumerate((64, 64, 128, 128, 256, 256, 512, 512), start=1):
        stride = width // x.shape[1]
        y = layers.relu(conv_norm(x, 12 * block, width, 3, stride))
        y = conv_norm(y, 12 * block + 4, width, 3, 1)
        x = layers.relu(
            layers.add(y, conv_norm(x, 12 * block + 8, width, 1, 2) if stride > 1 else x)
        )
    return layers.linear(x.mean((2, 3)), weight(0, 1000, 512), weight(0, 1000))


def weights(upload: Callable[[Any], Any]) -> Callable[..., Any]:
    @cache
    def weight(number: int, *shape: int) -> Any:
        rng = np.random.default_rng(number)
        if len(shape) == 1:
            return upload(rng.uniform(0.5, 1, shape).astype(np.float32))
        return upload(rng.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32))

    return weight


def in_numkern(nk: Any, x: Any) -> Callable[[], Any]:
    def conv_norm(x: Any, w: Any, mean: Any, var: Any, scale: Any, bias: Any, **window: int) -> Any:
        return nk.nn.batch_norm_inference(nk.nn.conv2d(x, w, **window), scale, bias, mean, var)

    layers = SimpleNamespace(**vars(nk.nn), conv_norm=conv_norm, relu=nk.relu, add=operator.add)
    upload = partial(nk.asarray, device=x.device) if isinstance(x, nk.Array) else np.asarray
    forward = partial(network, layers, weights(upload))
    # Makes the weights outside the trace.
    forward(x)
    return partial(nk.compile(forward, freeze=True), x)


def in_torch(torch: Any, x: Any, *, channels_last: bool = False) -> Callable[[], Any]:
    """As it would be deployed: batch norm folded into the filters, and activations in place."""
    order = torch.channels_last if channels_last else torch.contiguous_format
    functional = torch.nn.functional

    @cache
    def folded(w: Any, mean: Any, var: Any, scale: Any, bias: Any) -> tuple[Any, Any]:
        w, bias = torch.nn.utils.fuse_conv_bn_weights(w, None, mean, var, 1e-5, scale, bias)
        return w.detach().contiguous(memory_format=order), bias.detach()

    def conv_norm(x: Any, *parameters: Any, **window: int) -> Any:
        return functional.conv2d(x, *folded(*parameters), **window)

    layers = SimpleNamespace(
        conv_norm=conv_norm,
        relu=torch.relu_,
        add=torch.Tensor.add_,
        max_pool2d=functional.max_pool2d,
        linear=functional.linear,
    )
    weight = weights(lambda values: torch.from_numpy(values).to(x))
    images = x.contiguous(memory_format=order)
    forward = partial(torch.inference_mode()(network), layers, weight, images)
    # Makes and folds the weights.
    forward()
    return forward


def in_torch_graph(torch: Any, x: Any, *, channels_last: bool = False) -> Callable[[], Any]:
    return captured(torch, in_torch(torch, x, channels_last=channels_last))


def in_onnxruntime(runtime: Any, x: Any) -> Callable[[], Any]:
    model = Model()
    return model.bind(runtime, partial(network, model, weights(model.weight)), x)


def case(batch: int) -> Case:
    return Case(
        f"compile ResNet-18 batch {batch}",
        (Input((batch, 3, 224, 224)),),
        in_numkern,
        torch=in_torch,
        needs_torch=True,
        staged=True,
        compilers={
            "onnxruntime": in_onnxruntime,
            CHANNELS_LAST: partial(in_torch, channels_last=True),
            GRAPH: in_torch_graph,
            CHANNELS_LAST_GRAPH: partial(in_torch_graph, channels_last=True),
        },
    )
