"""Neural-network kernels and their gradients. Images are NCHW, in any memory order."""

import typing as _typing

from ._core.nn import (
    DropoutState,
    add_bias,
    attention,
    avg_pool2d,
    avg_pool2d_backward,
    batch_norm_backward,
    batch_norm_inference,
    batch_norm_train,
    conv2d,
    conv2d_backward_bias,
    conv2d_backward_data,
    conv2d_backward_filter,
    cross_entropy_backward,
    dropout,
    dropout_backward,
    layer_norm,
    linear_backward_bias,
    linear_backward_input,
    linear_backward_weight,
    max_pool2d,
    max_pool2d_backward,
    rms_norm,
)
from ._dispatch.registry import public_functions as _public_functions
from ._layers import conv1d, cross_entropy
from ._quantized import linear

# The definitions have the types, and their public forms give NumPy's arrays for NumPy's.
if not _typing.TYPE_CHECKING:
    globals().update(_public_functions(__name__))

__all__ = [
    "DropoutState",
    "add_bias",
    "attention",
    "avg_pool2d",
    "avg_pool2d_backward",
    "batch_norm_backward",
    "batch_norm_inference",
    "batch_norm_train",
    "conv1d",
    "conv2d",
    "conv2d_backward_bias",
    "conv2d_backward_data",
    "conv2d_backward_filter",
    "cross_entropy",
    "cross_entropy_backward",
    "dropout",
    "dropout_backward",
    "layer_norm",
    "linear",
    "linear_backward_bias",
    "linear_backward_input",
    "linear_backward_weight",
    "max_pool2d",
    "max_pool2d_backward",
    "rms_norm",
]
