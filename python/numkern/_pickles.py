"""How numkern's objects are pickled.

A pickle is a call of `numkern._restore(version, kind, *fields)`. People store them, so the name and
the fields of each kind and version never change: a new layout takes a new version.
"""

import copyreg
import functools
import pickle
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._compile.function import CompiledFunction, compile
from ._core import Array, calls, random
from ._core.nn import DropoutState
from ._dtypes import dtype_named, is_bfloat16
from ._gradients.custom import custom_vjp
from ._gradients.transforms import Gradient
from ._quantized import Quantized

_VERSION = 1
# The first protocols with dotted names, and with buffers that travel outside the stream.
_DOTTED_NAMES = 4
_OUT_OF_BAND = 5

Reduced = tuple[Callable[..., Any], tuple[Any, ...]]


def _restore(version: int, kind: str, /, *fields: Any) -> Any:
    if version != _VERSION or kind not in _BUILDERS:
        raise pickle.UnpicklingError(
            f"numkern {_core.__version__} cannot load a pickled {kind} of format {version}; "
            "upgrade it"
        )
    return _BUILDERS[kind](*fields)


_restore.__module__ = "numkern"


def _reduced(kind: str, *fields: Any) -> Reduced:
    return _restore, (_VERSION, kind, *fields)


def _reduce_array(self: Array, protocol: int = 0, /) -> Reduced:
    """The elements in the order that they have in memory, without gaps."""
    host = self.numpy()
    is_stand_in, is_scalar = calls.role(self)
    if is_stand_in:
        return (host[()] if is_scalar else host).__reduce_ex__(protocol)  # type: ignore[return-value]
    if min(host.strides, default=1) <= 0:
        host = _core.copy(host)
    axes = tuple(sorted(range(host.ndim), key=lambda axis: -host.strides[axis]))
    dense = host.transpose(axes)
    if not dense.flags.c_contiguous:
        dense = _core.copy(dense, order="C")
    flat = dense.reshape(-1).view(np.uint8)
    data = pickle.PickleBuffer(flat.data) if protocol >= _OUT_OF_BAND else flat.tobytes()
    dtype = host.dtype.name if is_bfloat16(host.dtype) else host.dtype.str
    return _reduced("array", dtype, host.shape, axes, str(self.device), data)


def _build_array(
    dtype: str, shape: tuple[int, ...], axes: tuple[int, ...], device: str, data: Any
) -> Array:
    dense = np.frombuffer(data, dtype_named(dtype)).reshape([shape[axis] for axis in axes])
    host = dense.transpose([axes.index(axis) for axis in range(len(shape))])
    return _core.asarray(host, device=device, copy=None if host.flags.writeable else True)


def _named(module: str, name: str) -> Any:
    found = sys.modules.get(module)
    return functools.reduce(lambda scope, part: getattr(scope, part, None), name.split("."), found)


def _reduce_compiled(self: CompiledFunction[..., Any], protocol: int = 0, /) -> str | Reduced:
    """Without its traces. A decorator's result goes by name, as a function does."""
    function = self._function
    name: str = getattr(self, "__qualname__", "")
    if _named(self.__module__, name) is self:
        is_in_script = self.__module__ == "__main__" and isinstance(function, types.FunctionType)
        if not is_in_script or protocol < _DOTTED_NAMES:
            return name
        # pickle stores the twin's name, and cloudpickle its code, which a remote worker needs.
        function = self._source
    device = None if self._device is None else str(self._device)
    if self._allow_float32:
        return _reduced("compiled_for_float32", function, device, self._freeze, self._strict)
    if self._strict:
        return _reduced("strictly_compiled", function, device, self._freeze)
    return _reduced("compiled", function, device, self._freeze)


def _reduce_transform(self: Any, protocol: int = 0, /) -> Any:
    """A decorator's result goes by name, since the function inside has lost that."""
    name = getattr(self, "__qualname__", "")
    if _named(self.__module__, name) is self:
        return name
    kind = "gradient" if type(self) is Gradient else "custom_vjp"
    return _reduced(kind, *(getattr(self, part) for part in self._numkern_parts))


def _build_custom_vjp(function: Any, forward: Any, backward: Any) -> Any:
    built = custom_vjp(function)
    if forward is not None:
        built.defvjp(forward, backward)
    return built


def _build_compiled(
    function: Any,
    device: str | None,
    freeze: bool,
    strict: bool = False,
    allow_float32: bool = False,
) -> Any:
    name = getattr(function, "__qualname__", "")
    if name.endswith("._source"):
        name = name.removesuffix("._source")
        owner = _named(function.__module__, name)
        if getattr(owner, "_source", None) is function:
            return owner
        function.__qualname__ = name
    return compile(
        function, device=device, freeze=freeze, strict=strict, allow_float32=allow_float32
    )


_BUILDERS: dict[str, Callable[..., Any]] = {
    "array": _build_array,
    "compiled": _build_compiled,
    "compiled_for_float32": functools.partial(_build_compiled, allow_float32=True),
    "custom_vjp": _build_custom_vjp,
    "dropout_state": random.dropout_from,
    "generator": random.generator_from,
    "gradient": Gradient,
    "quantized": Quantized,
    "strictly_compiled": functools.partial(_build_compiled, strict=True),
}

_REDUCERS: dict[type, Callable[..., str | Reduced]] = {
    Array: _reduce_array,
    CompiledFunction: _reduce_compiled,
    Gradient: _reduce_transform,
    custom_vjp: _reduce_transform,
    DropoutState: lambda state, _=0: _reduced("dropout_state", *random.dropout_fields(state)),
    random.Generator: lambda rng, _=0: _reduced("generator", *random.generator_fields(rng)),
}
for _class, _reducer in _REDUCERS.items():
    # Python's own `__reduce__` would abort in pybind11.
    for _name in ("__reduce__", "__reduce_ex__"):
        setattr(_class, _name, _reducer)
# Not as a method, which a subclass with more fields would inherit.
copyreg.pickle(Quantized, lambda q: _reduced("quantized", q.values, q.scale, q.zero_point, q.axis))
