"""The rule for attention. It saves q, k, v, the result and two numbers for each query."""

from typing import Any

import numpy as np

from ... import _core as core
from ..._core import nn
from ..._dispatch.operands import array
from ..._dispatch.values import working
from ..exits import is_differentiated
from .registry import Partials, no_second_derivative, rewrite, rule

no_second_derivative("nn.attention_backward")


@rewrite("nn.attention")
def attention(q: Any, k: Any, v: Any, *, scale: Any = None, **how: Any) -> Any:
    if is_differentiated(scale):
        if scale.ndim != 0:
            raise TypeError(f"attention: scale must be a real number, not of shape {scale.shape}")
        q, scale = core.astype(core.multiply(q, scale), q.dtype), 1
    return nn.attention_train(q, k, v, scale=scale, **how)[0]


def _at_scores(g: Any, y: Any, q: Any, k: Any, v: Any, mask: Any, how: dict[str, Any]) -> Any:
    """Unlike the backward kernel, this holds all the scores."""
    g, y, q, k, v = (core.astype(x, working(y.dtype), copy=False) for x in (g, y, q, k, v))

    def times_transposed(a: Any, b: Any) -> Any:
        if b.ndim > 2 and 1 < b.shape[-3] < y.shape[-3]:
            heads = core.arange(y.shape[-3], device=y.device) // (y.shape[-3] // b.shape[-3])
            b = core.take(b, heads, axis=-3)
        return core.matmul(a, core.matrix_transpose(b), precision=how.get("precision", "full"))

    scale = max(q.shape[-1], 1) ** -0.5 if how.get("scale") is None else how["scale"]
    scores = core.astype(times_transposed(q, k) * scale, q.dtype, copy=False)
    scores = scores + core.astype(array(mask, y.device), q.dtype, copy=False)
    if causal := how.get("causal"):
        queries, keys = scores.shape[-2:]
        rows, columns = (core.arange(n, device=y.device) for n in (queries, keys))
        diagonal = keys - queries if causal == "bottom_right" else 0
        scores = core.where(columns <= rows[:, None] + diagonal, scores, -np.inf)
    is_empty = core.all(scores == -np.inf, axis=-1, keepdims=True)
    weights = core.where(is_empty, 0, core.softmax(core.where(is_empty, 0, scores)))
    return weights * (times_transposed(g, v) - core.sum(g * y, axis=-1, keepdims=True))


@rule("nn.attention_train")
def attention_train(
    result: Any, q: Any, k: Any, v: Any, *, mask: Any = None, **how: Any
) -> Partials:
    y, statistics = result
    yield (q, k, v), lambda g: nn.attention_backward(g[0], q, k, v, y, statistics, mask=mask, **how)
    yield mask, lambda g: _at_scores(g[0], y, q, k, v, mask, how)
