"""int8 quantization, and the linear layer, which takes quantized weights too."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _core

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._core import _Operand, _Out, _Precision, _Result
    from ._core.nn import _Activation


@dataclass(frozen=True, eq=False)
class Quantized:
    """An array as int8: it stands for `(values - zero_point) * scale`."""

    values: Any
    """int8, in the shape of the data."""
    scale: Any
    """float32: one value, or one for each index of `axis`."""
    zero_point: Any
    """int32, in the shape of `scale`."""
    axis: int | None = None


def quantize(
    x: _Operand,
    /,
    *,
    scheme: Literal["affine", "symmetric"] = "affine",
    axis: int | None = None,
    scale: _Operand | None = None,
    zero_point: _Operand | None = None,
) -> Quantized:
    """`clip(round(x / scale) + zero_point)` as int8, per tensor or per index of `axis`.

    Without `scale`, "affine" maps the data's range, widened to hold 0, onto [-128, 127], and
    "symmetric" maps the largest magnitude onto 127.
    """
    return Quantized(*_core.quantize(x, scheme, axis, scale, zero_point))


def dequantize(q: Quantized, /, *, dtype: DTypeLike = np.float32, out: _Out = None) -> Any:
    """The floats that `q` stands for."""
    if not isinstance(q, Quantized):
        raise TypeError(f"dequantize: q must be an nk.Quantized, not {type(q).__name__}")
    return _core.dequantize(q.values, q.scale, q.zero_point, q.axis, dtype, out)


def linear(
    x: _Operand,
    w: _Operand | Quantized,
    /,
    bias: _Operand | None = None,
    *,
    activation: _Activation = None,
    precision: _Precision = "full",
    out: _Out = None,
) -> _Result:
    """activation(x @ w.T + bias), where w is (out, in). An nk.Quantized is read as int8."""
    if isinstance(w, Quantized):
        parts = w.values, w.scale, w.zero_point, w.axis
        return _core.nn.quantized_linear(
            x, *parts, bias, activation=activation, precision=precision, out=out
        )
    return _core.nn.linear(x, w, bias, activation=activation, precision=precision, out=out)
