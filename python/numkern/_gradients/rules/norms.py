"""The rules for layer_norm and rms_norm. They save only x and the scale."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from ... import _core as core
from ..._dispatch.values import working
from ..exits import is_differentiated
from .registry import Partials, rule


def _norm(x: Any, scale: Any, bias: Any, axis: Any, eps: Any, centers: bool) -> Partials:
    axes = normalize_axis_tuple(axis, x.ndim)
    others = [i for i in range(x.ndim) if i not in axes]
    # A parameter's axes are in the order of `axis`.
    ascending = sorted(range(len(axes)), key=axes.__getitem__)
    wants_x, wants_scale, wants_bias = map(is_differentiated, (x, scale, bias))

    def mean(values: Any) -> Any:
        return core.mean(values, axes, keepdims=True)

    def of_parameter(values: Any) -> Any:
        return core.permute_dims(core.sum(values, others), [sorted(axes).index(i) for i in axes])

    def pullback(g: Any) -> Any:
        values, g = (core.astype(a, working(x.dtype), copy=False) for a in (x, g))
        if centers:
            values = values - mean(values)
        inv_std = 1 / core.sqrt(mean(values * values) + eps)
        normalized, of_x = values * inv_std, None
        if wants_x:
            h = g
            if scale is not None:
                h = g * core.expand_dims(core.permute_dims(scale, ascending), others)
            of_x = ((h - mean(h) if centers else h) - normalized * mean(h * normalized)) * inv_std
        of_scale = of_parameter(g * normalized) if wants_scale else None
        return of_x, of_scale, of_parameter(g) if wants_bias else None

    yield (x, scale, bias), pullback


@rule("nn.layer_norm")
def layer_norm(
    result: Any, x: Any, scale: Any = None, bias: Any = None, *, axis: Any = -1, eps: Any = 1e-5
) -> Partials:
    return _norm(x, scale, bias, axis, eps, centers=True)


@rule("nn.rms_norm")
def rms_norm(
    result: Any, x: Any, scale: Any = None, *, axis: Any = -1, eps: Any = 1e-6
) -> Partials:
    return _norm(x, scale, None, axis, eps, centers=False)
