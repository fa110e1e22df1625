"""Fast kernels for NumPy arrays, on the CPU, CUDA and wgpu."""

import typing as _typing

from numpy import (
    bool as bool,
    complex64 as complex64,
    complex128 as complex128,
    e as e,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    inf as inf,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    nan as nan,
    newaxis as newaxis,
    pi as pi,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)

from . import (
    _cuda_interface as _cuda_interface,
    _dask as _dask,
    _einops as _einops,
    _threadpoolctl as _threadpoolctl,
    _xarray as _xarray,
    blas as blas,
    fft as fft,
    linalg as linalg,
    memory as memory,
    nn as nn,
    random as random,
    special as special,
)
from ._array_api import (
    __array_api_version__ as __array_api_version__,
    __array_namespace_info__ as __array_namespace_info__,
)
from ._compile.function import compile as compile
from ._compile.host import FallbackWarning as FallbackWarning
from ._core import (
    Array as Array,
    Device as Device,
    DeviceError as DeviceError,
    UnsupportedError as UnsupportedError,
    __version__ as __version__,
    devices as devices,
    get_num_threads as get_num_threads,
    set_num_threads as set_num_threads,
    synchronize as synchronize,
)
from ._default_device import set_default_device as set_default_device
from ._dlpack import from_dlpack as from_dlpack
from ._dtypes import dtype_named as _dtype_named
from ._gradients.custom import custom_vjp as custom_vjp, stop_gradient as stop_gradient
from ._gradients.transforms import grad as grad, value_and_grad as value_and_grad, vjp as vjp
from ._graphs.graph import Graph as Graph, trace as trace
from ._names import *  # noqa: F403
from ._pickles import _restore as _restore
from ._profile import profile as profile
from ._quantized import Quantized as Quantized, dequantize as dequantize, quantize as quantize

# Type checkers would take a computed list for an empty one.
if _typing.TYPE_CHECKING:
    bfloat16: type[_typing.Any]
else:
    __all__ = ["__version__", *sorted(name for name in globals() if not name.startswith("_"))]

    def __getattr__(name: str) -> type:
        """`bfloat16` is imported on first use, and so is not among the names that `*` takes."""
        if name != "bfloat16":
            raise AttributeError(f"module 'numkern' has no attribute {name!r}")
        # Kept, since nk.compile trusts only what a module holds.
        return globals().setdefault(name, _dtype_named(name).type)
