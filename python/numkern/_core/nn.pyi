from typing import Literal, TypeAlias, final

from . import _Number, _Operand, _Out, _Precision, _Result, _Shape
from .random import Generator

_Activation: TypeAlias = Literal["relu", "sigmoid"] | None
_Padding: TypeAlias = _Shape | Literal["same", "valid"]
_Causal: TypeAlias = bool | Literal["top_left", "bottom_right"]
_Reduction: TypeAlias = Literal["mean", "sum", "none"]

@final
class DropoutState: ...

def linear(
    x: _Operand,
    w: _Operand,
    /,
    bias: _Operand | None = None,
    *,
    activation: _Activation = None,
    precision: _Precision = "full",
    out: _Out = None,
) -> _Result: ...
def quantized_linear(
    x: _Operand,
    values: _Operand,
    scale: _Operand,
    zero_point: _Operand,
    axis: int | None,
    bias: _Operand | None,
    /,
    *,
    activation: _Activation = None,
    precision: _Precision = "full",
    out: _Out = None,
) -> _Result: ...
def linear_backward_input(
    dy: _Operand,
    w: _Operand,
    /,
    *,
    y: _Operand | None = None,
    activation: _Activation = None,
    precision: _Precision = "full",
    out: _Out = None,
) -> _Result: ...
def linear_backward_weight(
    dy: _Operand,
    x: _Operand,
    /,
    *,
    y: _Operand | None = None,
    activation: _Activation = None,
    alpha: _Number = 1,
    beta: _Number = 0,
    precision: _Precision = "full",
    out: _Out = None,
) -> _Result: ...
def linear_backward_bias(
    dy: _Operand,
    /,
    *,
    y: _Operand | None = None,
    activation: _Activation = None,
    alpha: _Number = 1,
    beta: _Number = 0,
    out: _Out = None,
) -> _Result: ...
def add_bias(x: _Operand, bias: _Operand, /, *, axis: int, out: _Out = None) -> _Result: ...
def attention(
    q: _Operand,
    k: _Operand,
    v: _Operand,
    /,
    *,
    mask: _Operand | None = None,
    causal: _Causal = False,
    scale: _Number | None = None,
    precision: _Precision = "full",
    out: _Out = None,
) -> _Result: ...
def attention_train(
    q: _Operand,
    k: _Operand,
    v: _Operand,
    /,
    *,
    mask: _Operand | None = None,
    causal: _Causal = False,
    scale: _Number | None = None,
    precision: _Precision = "full",
) -> tuple[_Result, _Result]: ...
def attention_backward(
    dy: _Operand,
    q: _Operand,
    k: _Operand,
    v: _Operand,
    y: _Operand,
    statistics: _Operand,
    /,
    *,
    mask: _Operand | None = None,
    causal: _Causal = False,
    scale: _Number | None = None,
    precision: _Precision = "full",
) -> tuple[_Result, _Result, _Result]: ...
def conv2d(
    x: _Operand,
    w: _Operand,
    /,
    bias: _Operand | None = None,
    *,
    stride: _Shape = 1,
    padding: _Padding = 0,
    dilation: _Shape = 1,
    groups: int = 1,
    activation: _Activation = None,
    precision: _Precision = "full",
    out: _Out = None,
) -> _Result: ...
def conv2d_backward_data(
    dy: _Operand,
    w: _Operand,
    /,
    input_shape: _Shape,
    *,
    stride: _Shape = 1,
    padding: _Padding = 0,
    dilation: _Shape = 1,
    groups: int = 1,
    y: _Operand | None = None,
    activation: _Activation = None,
    precision: _Precision = "full",
    out: _Out = None,
) -> _Result: ...
def conv2d_backward_filter(
    dy: _Operand,
    x: _Operand,
    /,
    filter_shape: _Shape,
    *,
    stride: _Shape = 1,
    padding: _Padding = 0,
    dilation: _Shape = 1,
    groups: int = 1,
    y: _Operand | None = None,
    activation: _Activation = None,
    alpha: _Number = 1,
    beta: _Number = 0,
    precision: _Precision = "full",
    out: _Out = None,
) -> _Result: ...
def conv2d_backward_bias(
    dy: _Operand,
    /,
    *,
    y: _Operand | None = None,
    activation: _Activation = None,
    alpha: _Number = 1,
    beta: _Number = 0,
    out: _Out = None,
) -> _Result: ...
def max_pool2d(
    x: _Operand,
    /,
    kernel_size: _Shape,
    *,
    stride: _Shape | None = None,
    padding: _Shape = 0,
    ceil_mode: bool = False,
    out: _Out = None,
) -> _Result: ...
def max_pool2d_backward(
    dy: _Operand,
    x: _Operand,
    /,
    kernel_size: _Shape,
    *,
    stride: _Shape | None = None,
    padding: _Shape = 0,
    ceil_mode: bool = False,
    out: _Out = None,
) -> _Result: ...
def avg_pool2d(
    x: _Operand,
    /,
    kernel_size: _Shape,
    *,
    stride: _Shape | None = None,
    padding: _Shape = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    out: _Out = None,
) -> _Result: ...
def avg_pool2d_backward(
    dy: _Operand,
    /,
    input_shape: _Shape,
    kernel_size: _Shape,
    *,
    stride: _Shape | None = None,
    padding: _Shape = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    out: _Out = None,
) -> _Result: ...
def batch_norm_train(
    x: _Operand,
    scale: _Operand,
    bias: _Operand,
    /,
    running_mean: _Out = None,
    running_var: _Out = None,
    *,
    momentum: _Number = 0.1,
    eps: _Number = 1e-5,
) -> tuple[_Result, _Result, _Result]: ...
def batch_norm_inference(
    x: _Operand,
    scale: _Operand,
    bias: _Operand,
    mean: _Operand,
    var: _Operand,
    /,
    *,
    eps: _Number = 1e-5,
    out: _Out = None,
) -> _Result: ...
def batch_norm_backward(
    dy: _Operand,
    x: _Operand,
    scale: _Operand,
    /,
    mean: _Operand | None = None,
    inv_std: _Operand | None = None,
    *,
    eps: _Number = 1e-5,
) -> tuple[_Result, _Result, _Result]: ...
def dropout(x: _Operand, /, p: _Number, *, rng: Generator) -> tuple[_Result, DropoutState]: ...
def dropout_backward(dy: _Operand, /, state: DropoutState, *, out: _Out = None) -> _Result: ...
def layer_norm(
    x: _Operand,
    /,
    scale: _Operand | None = None,
    bias: _Operand | None = None,
    *,
    axis: _Shape = -1,
    eps: float = 1e-5,
    out: _Out = None,
) -> _Result: ...
def rms_norm(
    x: _Operand,
    /,
    scale: _Operand | None = None,
    *,
    axis: _Shape = -1,
    eps: float = 1e-6,
    out: _Out = None,
) -> _Result: ...
def cross_entropy(
    logits: _Operand, labels: _Operand, /, *, reduction: _Reduction = "mean", out: _Out = None
) -> _Result: ...
def cross_entropy_backward(
    dloss: _Operand,
    logits: _Operand,
    labels: _Operand,
    /,
    *,
    reduction: _Reduction = "mean",
    out: _Out = None,
) -> _Result: ...
