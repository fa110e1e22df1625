"""What makes `numkern` an Array API namespace: how arrays name it, and what it says of itself."""

from __future__ import annotations

import sys
import types
from typing import Any

import numpy as np

from . import _default_device
from ._compile import origins
from ._compile.live.gateways import as_global
from ._core import Array, Device, calls, device_details, devices
from ._dispatch.define import method
from ._dispatch.types import Place

_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
__array_api_version__ = _VERSIONS[-1]

_MOST_DIMENSIONS = 16
_DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64
complex128""".split()  # noqa: SIM905
# What an adapter cannot compute in, by the words in its details.
_LACKS = {"no float64": ("float64", "complex128"), "no 64-bit integers": ("int64", "uint64")}


class NamespaceInfo:
    """What `__array_namespace_info__()` gives."""

    def capabilities(self) -> dict[str, Any]:
        """Which of the standard's optional features are there."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MOST_DIMENSIONS,
        }

    def default_device(self) -> Device:
        """The CPU, unless set_default_device() has chosen another."""
        return _default_device.gpu or Device("cpu")

    def default_dtypes(self, *, device: Place = None) -> dict[str, np.dtype[Any]]:
        """NumPy's, on every device."""
        if device is not None:
            Device(device)
        return {
            "real floating": np.dtype(np.float64),
            "complex floating": np.dtype(np.complex128),
            "integral": np.dtype(np.int64),
            "indexing": np.dtype(np.int64),
        }

    def devices(self) -> tuple[Device, ...]:
        """The usable devices, the CPU first."""
        return tuple(devices())

    def dtypes(
        self, *, device: Place = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, np.dtype[Any]]:
        """The standard's dtypes that the device computes in, by name."""
        details = device_details(self.default_device() if device is None else device)
        lacking = [name for words, names in _LACKS.items() if words in details for name in names]
        return {
            name: np.dtype(name)
            for name in _DTYPES
            if name not in lacking and (kind is None or np.isdtype(np.dtype(name), kind))
        }


def __array_namespace_info__() -> NamespaceInfo:
    """The devices, dtypes and capabilities, as the Array API standard asks for them."""
    return NamespaceInfo()


@method()
def __array_namespace__(self: Array, /, *, api_version: str | None = None) -> Any:
    """The module `numkern`. A compiled function's stand-in for a NumPy array names NumPy."""
    caller = sys._getframe(1)
    if (numpys := _compat_numpy(self, caller)) is not None:
        return numpys
    if calls.role(self)[0]:
        return as_global(np.empty(0).__array_namespace__(api_version=api_version), caller.f_globals)  # type: ignore[arg-type]
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(
            f"__array_namespace__: api_version={api_version!r} is not one of {_VERSIONS}"
        )
    return as_global(sys.modules["numkern"], caller.f_globals)


def _compat_numpy(x: Array, caller: types.FrameType) -> Any:
    """array_api_compat's wrapper of NumPy, if that library is asking and should see NumPy's array.

    It refuses operands whose namespaces differ. That would part a stand-in from the arrays that it
    stands among, and a CPU array from the lists and NumPy arrays that SciPy takes beside it.
    """
    module = str(caller.f_globals.get("__name__"))
    if caller.f_code.co_name != "array_namespace" or "array_api_compat." not in module:
        return None
    if not calls.role(x)[0]:
        operands = caller.f_locals.get("xs", ()) if origins.package_of(module) == "scipy" else ()
        is_mixed = any(
            calls.role(other)[0]
            if type(other) is Array
            else isinstance(other, np.ndarray | np.generic)
            for other in operands
        )
        if not is_mixed or x.device.kind != "cpu":
            return None
    return caller.f_globals["array_namespace"](np.empty(0))
