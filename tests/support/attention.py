"""Attention's inputs, and its results and gradients in PyTorch, in float64."""

from dataclasses import dataclass

import numpy as np
import torch

from numkern._core.nn import attention_backward, attention_train

from . import nn_oracles
from .data import sample
from .layouts import Placed, fetch

TOLERANCES = {"bfloat16": 1.6e-2, "float16": 2e-3, "float32": 1e-5, "float64": 1e-13}


@dataclass(frozen=True)
class Heads:
    queries: int
    keys: int
    dim: int = 16
    value_dim: int | None = None
    heads: int = 2
    key_heads: int | None = None
    batch: tuple = ()

    def arrays(self, dtype="float32"):
        """q, k, v and dy."""
        key_heads, value_dim = self.key_heads or self.heads, self.value_dim or self.dim
        shapes = [
            (self.heads, self.queries, self.dim),
            (key_heads, self.keys, self.dim),
            (key_heads, self.keys, value_dim),
            (self.heads, self.queries, value_dim),
        ]
        return [sample((*self.batch, *s), dtype, seed) / 2 for seed, s in enumerate(shapes)]


def tensor(x):
    return torch.from_numpy(np.array(x, bool if x.dtype == bool else np.float64, order="C"))


def attention(q, k, v, mask=None, causal=False, scale=None):
    """On tensors. PyTorch takes a mask or causal, but not both."""
    queries, keys = q.shape[-2], k.shape[-2]
    offsets = torch.zeros(queries, keys, dtype=torch.float64)
    if mask is not None:
        offsets = (
            offsets.masked_fill(~mask, -np.inf) if mask.dtype == torch.bool else offsets + mask
        )
    if causal:
        seen = np.tri(queries, keys, keys - queries if causal == "bottom_right" else 0, bool)
        offsets = offsets.masked_fill(~tensor(seen), -np.inf)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        return torch.nn.functional.scaled_dot_product_attention(
            q, k, v, offsets, scale=scale, enable_gqa=q.ndim > 2
        )


def expected(q, k, v, dy, mask=None, **options):
    """y, dq, dk and dv."""

    def function(*arrays):
        return attention(*arrays, None if mask is None else tensor(mask), **options)

    inputs = [tensor(x) for x in (q, k, v)]
    results = function(*inputs), *nn_oracles.gradients(function, tensor(dy), *inputs)
    return [x.numpy() for x in results]


def assert_near(got, right, dtype, what):
    """Each element is within the dtype's tolerance, relative to the largest of them or to 1."""
    __tracebackhide__ = True
    got = fetch(got)
    assert (got.shape, got.dtype) == (right.shape, dtype), what
    bound = TOLERANCES[np.dtype(dtype).name] * np.abs(right[np.isfinite(right)]).max(initial=1)
    np.testing.assert_allclose(got.astype(np.float64), right, rtol=0, atol=bound, err_msg=what)


def both_passes(q, k, v, dy, **options):
    y, statistics = attention_train(q, k, v, **options)
    return y, *attention_backward(dy, q, k, v, y, statistics, **options)


def check(device, arrays, mask=None, layout="contiguous", **options):
    __tracebackhide__ = True
    placed = [Placed(x, device, layout) for x in (*arrays, *([] if mask is None else [mask]))]
    q, k, v, dy, *masks = (x.array for x in placed)
    got = both_passes(q, k, v, dy, mask=masks[0] if masks else None, **options)
    right = expected(*(x.values for x in placed), **options)
    for name, ours, theirs in zip(("y", "dq", "dk", "dv"), got, right, strict=True):
        assert_near(ours, theirs, q.dtype, name)
    for x in placed:
        x.assert_unchanged("attention")
