"""Fast kernels for NumPy arrays, on the CPU, CUDA and wgpu."""

import typing as _typing

from numpy import (
    bool as bool,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)

from . import (
    _cuda_interface as _cuda_interface,
    _dispatch as _dispatch,
    _threadpoolctl as _threadpoolctl,
    blas as blas,
    memory as memory,
    nn as nn,
    random as random,
)
from ._compile.function import compile as compile
from ._compile.host import FallbackWarning as FallbackWarning
from ._core import (
    Array as Array,
    Device as Device,
    DeviceError as DeviceError,
    UnsupportedError as UnsupportedError,
    __version__ as __version__,
    all as all,
    any as any,
    arange as arange,
    argmax as argmax,
    argmin as argmin,
    asarray as asarray,
    astype as astype,
    broadcast_to as broadcast_to,
    clip as clip,
    clip_mask as clip_mask,
    concat as concat,
    copy as copy,
    cumulative_sum as cumulative_sum,
    devices as devices,
    empty as empty,
    empty_like as empty_like,
    expand_dims as expand_dims,
    flip as flip,
    full as full,
    full_like as full_like,
    gelu as gelu,
    get_num_threads as get_num_threads,
    log as log,
    log_softmax as log_softmax,
    logsumexp as logsumexp,
    matmul as matmul,
    matrix_transpose as matrix_transpose,
    max as max,
    mean as mean,
    min as min,
    ones as ones,
    ones_like as ones_like,
    pad as pad,
    permute_dims as permute_dims,
    prod as prod,
    relu as relu,
    relu_mask as relu_mask,
    reshape as reshape,
    roll as roll,
    set_num_threads as set_num_threads,
    softmax as softmax,
    softmax_backward as softmax_backward,
    split as split,
    squeeze as squeeze,
    stack as stack,
    std as std,
    sum as sum,
    synchronize as synchronize,
    take as take,
    tril as tril,
    triu as triu,
    var as var,
    where as where,
    zeros as zeros,
    zeros_like as zeros_like,
)
from ._dlpack import from_dlpack as from_dlpack
from ._elementwise import *  # noqa: F403
from ._graphs.graph import Graph as Graph, trace as trace
from ._pickles import _restore as _restore
from ._profile import profile as profile
from ._quantized import Quantized as Quantized, dequantize as dequantize, quantize as quantize

# Type checkers would take a computed list for an empty one.
if not _typing.TYPE_CHECKING:
    __all__ = ["__version__", *sorted(name for name in globals() if not name.startswith("_"))]
