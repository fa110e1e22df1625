"""ResNet-18 with random weights: compiled and frozen, beside PyTorch and ONNX Runtime."""

from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from comparison.case import Case, Input
from comparison.onnx_model import Model


def network(layers: Any, weight: Callable[..., Any], x: Any) -> Any:
    """`layers` has PyTorch's functional names; `weight(number, *shape)` gives a parameter."""

    def conv_norm(x: Any, number: int, width: int, kernel: int, stride: int) -> Any:
        w = weight(number, width, x.shape[1], kernel, kernel)
        x = layers.conv2d(x, w, stride=stride, padding=kernel // 2)
        return layers.batch_norm(x, *(weight(number + part, width) for part in range(4)))

    x = layers.max_pool2d(layers.relu(conv_norm(x, 0, 64, 7, 2)), 3, stride=2, padding=1)
    for block, width in enumerate((64, 64, 128, 128, 256, 256, 512, 512), start=1):
        stride = width // x.shape[1]
        y = layers.relu(conv_norm(x, 12 * block, width, 3, stride))
        y = conv_norm(y, 12 * block + 4, width, 3, 1)
        x = layers.relu(y + (conv_norm(x, 12 * block + 8, width, 1, 2) if stride > 1 else x))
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
    layers = SimpleNamespace(**vars(nk.nn), relu=nk.relu)
    layers.batch_norm = lambda x, mean, var, scale, bias: nk.nn.batch_norm_inference(
        x, scale, bias, mean, var
    )
    upload = partial(nk.asarray, device=x.device) if isinstance(x, nk.Array) else np.asarray
    forward = partial(network, layers, weights(upload))
    # Makes the weights outside the trace.
    forward(x)
    return partial(nk.compile(forward, freeze=True), x)


def in_torch(torch: Any, x: Any) -> Callable[[], Any]:
    weight = weights(lambda values: torch.from_numpy(values).to(x))
    return partial(torch.inference_mode()(network), torch.nn.functional, weight, x)


def in_torch_graph(torch: Any, x: Any) -> Callable[[], Any]:
    """Captured as a CUDA graph, which keeps one input and one result."""
    forward = in_torch(torch, x)
    # cuDNN cannot search for its algorithms during a capture.
    forward()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = forward()

    def replay(_weights: Any) -> Any:
        graph.replay()
        return logits

    # The graph has only the weights' addresses, so the call keeps them alive.
    return partial(replay, forward)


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
        compilers={"onnxruntime": in_onnxruntime, "PyTorch graph": in_torch_graph},
    )
