"""Where SciPy looks for the ufuncs of scipy.special, under SCIPY_ARRAY_API=1.

Those that have kernels stay on the device. The others run on the host, which from a GPU gives a
FallbackWarning: most are the last step to a p-value, on the few numbers that a reduction left.
"""

import importlib as _importlib
import typing as _typing

import numpy as _np

from . import _core
from ._compile import host as _host
from ._dispatch.operands import device_of as _device_of, scalar_if_0d as _scalar_if_0d
from ._dispatch.registry import SCIPY_FORMULAS as _FORMULAS

__all__: list[str] = []
# SciPy writes these with functions that have kernels.
_LEFT_TO_SCIPY = ("rel_entr",)


def __getattr__(name: str) -> _typing.Any:
    is_taken = not name.startswith("_") and name not in _LEFT_TO_SCIPY
    named = getattr(_importlib.import_module("scipy.special"), name, None) if is_taken else None
    ufunc = getattr(named, "__wrapped__", named)
    if not isinstance(ufunc, _np.ufunc) or ufunc.nout != 1:
        raise AttributeError(f"module 'numkern.special' has no attribute {name!r}")
    if name in _FORMULAS:
        return ufunc

    def on_host(*operands: _typing.Any) -> _typing.Any:
        result = _host.call(f"scipy.special.{name}", ufunc, operands, {})
        device = _device_of(*operands)
        return result if device is None else _scalar_if_0d(_core.asarray(result, device=device))

    return on_host
