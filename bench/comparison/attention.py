"""The rows of attention, against PyTorch's fused kernels."""

from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import Any

import numpy as np

from comparison.bfloat16 import narrowed
from comparison.case import Case, Input, Spelling
from comparison.layers import layer, size

# Batch, heads, length and dim.
Shape = tuple[int, int, int, int]

TOLERANCES = {"bfloat16": 2**-6, "float32": 1e-5}


def fused(torch: Any, *inputs: Any, causal: bool = False) -> Any:
    return torch.nn.functional.scaled_dot_product_attention(*inputs, is_causal=causal)


def row(
    form: str, shape: Shape, dtype: str, numkern: Spelling, torch: Spelling, products: float
) -> Case:
    """The spellings are staged, and take q, k, v and dy. Causal products count as halves."""
    stored, view = ("float32", narrowed) if dtype == "bfloat16" else (dtype, None)
    return layer(
        f"attention {form} {dtype} {size(shape)}",
        tuple(Input(shape, stored, -2, 2, seed, view) for seed in range(4)),
        numkern,
        torch,
        flops=int(2 * products * prod(shape) * shape[2]),
        tolerance=TOLERANCES[dtype],
        staged=True,
    )


def forward(shape: Shape, dtype: str, causal: bool) -> Case:
    return row(
        "causal" if causal else "plain",
        shape,
        dtype,
        lambda nk, *inputs: partial(nk.nn.attention, *inputs[:3], causal=causal),
        lambda torch, *inputs: partial(fused, torch, *inputs[:3], causal=causal),
        1 if causal else 2,
    )


def backward(shape: Shape, dtype: str, causal: bool) -> Case:
    def ours(nk: Any, *inputs: Any) -> Callable[[], Any]:
        _, pullback = nk.vjp(partial(nk.nn.attention, causal=causal), *inputs[:3])
        return partial(pullback, inputs[3])

    def theirs(torch: Any, *inputs: Any) -> Callable[[], Any]:
        leaves = [x.detach().requires_grad_() for x in inputs[:3]]
        y = fused(torch, *leaves, causal=causal)
        return partial(torch.autograd.grad, y, leaves, inputs[3], retain_graph=True)

    form = "causal backward" if causal else "backward"
    return row(form, shape, dtype, ours, theirs, 2.5 if causal else 5)


def in_numpy(shape: Shape, causal: bool) -> Case:
    def formula(q: Any, k: Any, v: Any) -> Any:
        scores = q @ k.swapaxes(-1, -2) * shape[3] ** -0.5
        if causal:
            scores = np.where(np.tri(shape[2], dtype=bool), scores, -np.inf)
        powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True) @ v

    return row(
        "causal in NumPy" if causal else "in NumPy",
        shape,
        "float32",
        lambda nk, *inputs: partial(nk.compile(formula), *inputs[:3]),
        lambda torch, *inputs: partial(fused, torch, *inputs[:3], causal=causal),
        1 if causal else 2,
    )


def one_query(shape: Shape) -> Case:
    q = Input((*shape[:2], 1, shape[3]), low=-2, high=2)
    k, v = (Input(shape, low=-2, high=2, seed=seed) for seed in (1, 2))
    return layer(
        f"attention one query float32 {size(shape)}",
        (q, k, v),
        lambda nk, *inputs: nk.nn.attention(*inputs),
        fused,
        bytes_moved=k.nbytes + v.nbytes,
    )


def cases(shape: Shape, dtypes: tuple[str, ...]) -> Iterator[Case]:
    for causal in (False, True):
        for dtype in dtypes:
            yield forward(shape, dtype, causal)
            yield backward(shape, dtype, causal)
        yield in_numpy(shape, causal)
    yield forward((8, 12, 128, 64), "float32", False)
    yield from (one_query((1, 12, keys, 64)) for keys in (1024, 8192))
