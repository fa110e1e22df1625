"""The layers of `nk.nn` that are composed of its others."""

from __future__ import annotations

import operator
from typing import Any, Literal

import numpy as np

from . import _core as core
from ._core import Array, nn
from ._dispatch.define import function
from ._dispatch.operands import array, arrays, as_array, check_cast, device_of
from ._dispatch.types import Operand, Out, Result, Shape
from ._dispatch.values import finish, working


def _along_width(name: str, option: Any, along_height: int) -> tuple[int, int]:
    (width, *more) = option if isinstance(option, tuple | list) and option else (option,)
    if more or not hasattr(width, "__index__"):
        kind = ValueError if more else TypeError
        raise kind(f"conv1d: {name} must be one integer, not {option!r}")
    return along_height, operator.index(width)


@function(module="numkern.nn")
def conv1d(
    x: Operand,
    w: Operand,
    /,
    bias: Operand | None = None,
    *,
    stride: Shape = 1,
    padding: Shape | Literal["same", "valid"] = 0,
    dilation: Shape = 1,
    groups: int = 1,
    activation: Literal["relu", "sigmoid"] | None = None,
    precision: Literal["full", "split", "tf32"] = "full",
    out: Out = None,
) -> Result:
    """activation(the cross-correlation of x (N, C, L) with w (K, C/groups, k) + bias)."""
    signals, filters = arrays(x, w)
    if signals.ndim != 3 or filters.ndim != 3:
        raise ValueError(
            f"conv1d: input {signals.shape} must be (N, C, L), and filter {filters.shape} "
            "(K, C / groups, k)"
        )
    if out is not None and getattr(out, "ndim", None) != 3:
        raise ValueError("conv1d: out must be an array of shape (N, K, the output's length)")
    geometry: dict[str, Any] = {
        "stride": _along_width("stride", stride, 1),
        "padding": padding if isinstance(padding, str) else _along_width("padding", padding, 0),
        "dilation": _along_width("dilation", dilation, 1),
    }
    try:
        images = nn.conv2d(
            core.expand_dims(signals, axis=2),
            core.expand_dims(filters, axis=2),
            bias,
            groups=groups,
            activation=activation,
            precision=precision,
            out=None if out is None else core.expand_dims(out, axis=2),
            **geometry,
        )
    except (TypeError, ValueError) as error:
        if str(error).startswith("conv2d: "):
            error.args = (f"conv1d{str(error).removeprefix('conv2d')} (as images of height 1)",)
        raise
    return core.squeeze(images, axis=2) if out is None else out


def _with_classes_second(logits: Array, labels: Array, axis: int) -> Any:
    """A view with the classes along axis 1, where the primitive wants them."""
    axes = list(range(logits.ndim))
    if logits.ndim < 2 or not -logits.ndim <= operator.index(axis) < logits.ndim:
        raise ValueError(
            f"cross_entropy: logits {logits.shape} need a batch axis, and classes along axis {axis}"
        )
    classes = axes.pop(axis)
    if labels.shape != (expected := tuple(logits.shape[i] for i in axes)):
        raise ValueError(
            f"cross_entropy: logits {logits.shape} with classes along axis {axis} need labels of "
            f"shape {expected}, not {labels.shape}"
        )
    return core.permute_dims(logits, (axes[0], classes, *axes[1:]))


def _class_weights(weight: Any, logits: Array) -> Any:
    wide = working(logits.dtype)
    if isinstance(weight, list | tuple):
        weight = as_array(weight, device_of(logits), wide)
    weight = array(weight, device_of(logits))
    if weight.dtype not in (logits.dtype, wide):
        raise TypeError(
            f"cross_entropy: weight is {weight.dtype}, but the logits are {logits.dtype}; "
            "cast it with astype()"
        )
    if weight.shape != logits.shape[1:2]:
        raise ValueError(
            f"cross_entropy: weight has shape {weight.shape}, but {logits.shape[1]} classes need "
            f"{logits.shape[1:2]}"
        )
    return as_array(weight, None, wide)


@function(primitive=nn.cross_entropy, module="numkern.nn")
def cross_entropy(
    logits: Operand,
    labels: Operand,
    /,
    *,
    weight: Operand | None = None,
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    axis: int = 1,
    reduction: Literal["mean", "sum", "none"] = "mean",
    out: Out = None,
) -> Result:
    """-log_softmax(logits, axis) at each label, reduced by 'mean', 'sum' or 'none'.

    The labels have the shape of the logits, less `axis`. `weight` scales each class's loss, and a
    label equal to `ignore_index` has none; the mean divides by the weights of the other labels.
    `label_smoothing` spreads that share of each target evenly over the classes.
    """
    scores, targets = arrays(logits, labels)
    scores = _with_classes_second(scores, targets, axis)
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"cross_entropy: label_smoothing={label_smoothing} is outside [0, 1]")
    is_plain = weight is None and ignore_index is None and not label_smoothing
    is_refused = targets.dtype.kind not in "iu" or reduction not in ("mean", "sum", "none")
    if is_plain or is_refused:
        return nn.cross_entropy(scores, targets, reduction=reduction, out=out)

    dtype, wide = scores.dtype, working(scores.dtype)
    weights = None if weight is None else _class_weights(weight, scores)
    scores = as_array(scores, None, wide)
    counts = None
    if ignore_index is not None:
        counts = core.not_equal(targets, operator.index(ignore_index))
        targets = core.where(counts, targets, 0)

    losses = nn.cross_entropy(scores, targets, reduction="none")
    shares = core.broadcast_to(as_array(1.0, device_of(losses), wide), losses.shape)
    if weights is not None:
        shares = core.take(weights, targets)
        losses = core.multiply(losses, shares)
    if label_smoothing:
        logs = core.log_softmax(scores, axis=1)
        if weights is not None:
            logs = core.multiply(logs, core.expand_dims(weights, axis=(*range(1, targets.ndim),)))
        evenly = core.multiply(core.mean(logs, axis=1), float(label_smoothing))
        losses = core.subtract(core.multiply(losses, 1 - float(label_smoothing)), evenly)
    if counts is not None:
        losses, shares = core.where(counts, losses, 0), core.where(counts, shares, 0)

    if reduction != "none":
        losses = core.sum(losses)
    if reduction == "mean":
        losses = core.divide(losses, core.sum(shares))
    if isinstance(out, Array | np.ndarray):
        check_cast("cross_entropy", dtype, out.dtype, "same_kind")
        if out.shape != losses.shape:
            raise ValueError(
                f"cross_entropy: out has shape {out.shape}, but the result has {losses.shape}"
            )
    return finish(losses, dtype, out)
