"""BERT-base's encoder with random weights: compiled and frozen, beside PyTorch and ONNX Runtime."""

from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from comparison.case import Case, Input
from comparison.cuda_graphs import captured
from comparison.libraries import GRAPH
from comparison.onnx_model import Model, Value

BATCH, LENGTH, WIDTH, HEADS = 8, 128, 768, 12
EPSILON = 1e-12


def encoder(ops: Any, weight: Callable[..., Any], layers: int, x: Any) -> Any:
    """`weight(number, *shape)` gives a parameter.

    `ops.attend` takes the queries, keys and values side by side, and joins the heads again.
    """

    def dense(x: Any, number: int, outputs: int, inputs: int) -> Any:
        return ops.linear(x, weight(number, outputs, inputs), weight(number, outputs))

    def add_and_norm(x: Any, y: Any, number: int) -> Any:
        return ops.layer_norm(ops.add(y, x), weight(number, WIDTH), weight(number + 1, WIDTH))

    for first in range(0, 8 * layers, 8):
        attended = ops.attend(dense(x, first, 3 * WIDTH, WIDTH))
        x = add_and_norm(x, dense(attended, first + 1, WIDTH, WIDTH), first + 2)
        hidden = ops.gelu(dense(x, first + 4, 4 * WIDTH, WIDTH))
        x = add_and_norm(x, dense(hidden, first + 5, WIDTH, 4 * WIDTH), first + 6)
    return x


@cache
def _values(number: int, shape: tuple[int, ...]) -> Any:
    """Exact in float16, so that every dtype has the same network."""
    bound = 1 if len(shape) == 1 else shape[1] ** -0.5
    return Input(shape, "float16", -bound, bound, number).generate().astype(np.float32)


def weights(upload: Callable[[Any], Any]) -> Callable[..., Any]:
    return cache(lambda number, *shape: upload(_values(number, shape)))


def in_numkern(layers: int, precision: str, nk: Any, x: Any) -> Callable[[], Any]:
    def attend(qkv: Any) -> Any:
        q, k, v = qkv.reshape(BATCH, LENGTH, 3, HEADS, -1).transpose(2, 0, 3, 1, 4)
        return nk.nn.attention(q, k, v, precision=precision).swapaxes(1, 2).reshape(x.shape)

    ops = SimpleNamespace(
        linear=partial(nk.nn.linear, precision=precision),
        layer_norm=partial(nk.nn.layer_norm, eps=EPSILON),
        add=nk.add,
        attend=attend,
        gelu=lambda x: 0.5 * x * (1 + nk.erf(x * 0.5**0.5)),
    )
    weight = weights(partial(nk.asarray, dtype=x.dtype, device=x.device))
    forward = partial(encoder, ops, weight, layers)
    # Makes the weights outside the trace.
    forward(x)
    return partial(nk.compile(forward, freeze=True), x)


def in_torch(layers: int, torch: Any, x: Any, *, graph: bool = False) -> Callable[[], Any]:
    functional = torch.nn.functional

    def attend(qkv: Any) -> Any:
        q, k, v = qkv.view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)

    ops = SimpleNamespace(
        linear=functional.linear,
        layer_norm=lambda x, scale, bias: functional.layer_norm(x, (WIDTH,), scale, bias, EPSILON),
        add=torch.Tensor.add_,
        attend=attend,
        gelu=functional.gelu,
    )
    weight = weights(lambda values: torch.from_numpy(values).to(x))
    forward = partial(torch.inference_mode()(encoder), ops, weight, layers, x)
    return captured(torch, forward) if graph else forward


def in_onnxruntime(layers: int, runtime: Any, x: Any) -> Callable[[], Any]:
    """With the fused operators that its transformer optimiser would choose."""
    model = Model()
    fused = partial(model.node, domain="com.microsoft")

    def linear(x: Value, w: Any, bias: Any) -> Value:
        return model.add(model.node("MatMul", x, model.weight(w.T)), model.weight(bias))

    def attend(qkv: Value) -> Value:
        def part(index: int) -> Value:
            bounds = (index * WIDTH, (index + 1) * WIDTH, 2)
            return model.node("Slice", qkv, *(model.weight(np.array([n])) for n in bounds))

        return fused("MultiHeadAttention", *map(part, range(3)), num_heads=HEADS)

    def layer_norm(x: Value, *parameters: Any) -> Value:
        return model.node("LayerNormalization", x, *map(model.weight, parameters), epsilon=EPSILON)

    gelu = partial(fused, "Gelu")
    ops = SimpleNamespace(
        linear=linear, layer_norm=layer_norm, add=model.add, attend=attend, gelu=gelu
    )
    return model.bind(runtime, partial(encoder, ops, weights(np.asarray), layers), x)


def case(layers: int, dtype: str, precision: str = "full") -> Case:
    compilers = {GRAPH: partial(in_torch, layers, graph=True)}
    if dtype == "float32":
        compilers["onnxruntime"] = partial(in_onnxruntime, layers)
    per_token = 24 * WIDTH**2 + 4 * LENGTH * WIDTH
    return Case(
        f"BERT-base {BATCH}x{LENGTH} {dtype}{' split' if precision == 'split' else ''}",
        (Input((BATCH, LENGTH, WIDTH), dtype),),
        partial(in_numkern, layers, precision),
        torch=partial(in_torch, layers),
        flops=layers * BATCH * LENGTH * per_token,
        tolerance=1e-5 if dtype == "float32" else 5e-3,
        needs_torch=True,
        staged=True,
        compilers=compilers,
    )
