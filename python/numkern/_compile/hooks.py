"""What the bindings ask of Python. csrc/bindings/compile/hooks.h finds these by name."""

import sys
import types
from typing import Any

import numpy as np

from .._core import Array, calls
from .._dispatch.members import numpy_member as numpy_member, retry_method as retry_method
from .._dispatch.protocols import retry_protocol as retry_protocol, takes_operand as takes_operand
from .._gradients.exits import (
    note_exposure as note_exposure,
    note_stray_use as note_stray_use,
    note_use_to_other_threads as note_use_to_other_threads,
)
from . import bytecode, host, origins
from .host import warn_of_fallback as warn_of_fallback, warn_of_real_cast as warn_of_real_cast
from .live import gateways, narrowed
from .live.gateways import behind_gateway as behind_gateway
from .origins import Origin
from .tracing.values import are_equal as are_equal

# NumPy's own code that only asks what an object is.
_ASKS_ONLY = ("isscalar", "from_param")
# Their functions are written in C, and take only real arrays.
_WITH_C_FUNCTIONS = ("cv2", "numba", "torch")


def apparent_class(stand_in: Array, is_scalar: bool) -> type:
    """To the user it is NumPy's. A library might read its memory then, and so is told the truth."""
    caller = sys._getframe(1)
    module = caller.f_globals.get("__name__")
    is_library = origins.of_globals(caller.f_globals) is Origin.LIBRARY
    if origins.package_of(module) == "numkern" or (
        is_library and caller.f_code.co_name not in _ASKS_ONLY
    ):
        return Array
    return stand_in.dtype.type if is_scalar else np.ndarray


def may_print_placeholder() -> bool:
    """Whether this trace cannot go live, so that a traced array prints without its values."""
    return host.thread.tracer is None


def _tracer(method: str) -> host.Tracer:
    if host.thread.tracer is not None:
        return host.thread.tracer
    if method == "__bool__":
        raise TypeError(
            "a graph cannot branch on a traced array, whose values are unknown while it is traced; "
            "use np.where, or nk.compile"
        )
    raise TypeError(
        "a traced array has no values, so it cannot become a Python number or a NumPy array, or be "
        "written into one; keep to NumPy's and numkern's functions, or use nk.compile"
    )


def read_traced(array: Array, method: str) -> Any:
    return _tracer(method).read(array, method)


def lend_traced(array: Array, method: str) -> Any:
    known = _tracer(method).lend(array, method)
    note_exposure(array, known)
    return known


def lend_implicitly(array: Array) -> Any:
    """For `np.asarray` and the buffer protocol, which code that knows only NumPy uses."""
    if array.device.kind != "cpu" and array.ndim and (name := host.converter(sys._getframe(1))):
        warn_of_fallback(name, array.device)
    if calls.narrows_float64(array.device) and array.dtype in (np.float64, np.complex128):
        narrowed.warn_of_solver(sys._getframe(1))
    return calls.lend(array)


def origin_of(subject: type | types.ModuleType) -> int:
    if isinstance(subject, type):
        origin, module = origins.of_class(subject), subject.__module__
    elif origins.of_class(type(subject)) is Origin.GATEWAY:
        origin, module = Origin.GATEWAY, ""
    else:
        origin, module = origins.of_module(subject.__name__), subject.__name__
    return int(Origin.FRAMEWORK if origins.is_framework(origin, module) else origin)


def names_of(function: types.FunctionType) -> frozenset[str] | None:
    if origins.of_globals(function.__globals__) is not Origin.USER:
        return None
    names = bytecode.names_in(function.__code__)
    marks = {*gateways.marks_of_comparisons(function, names.compared)}
    # No gateway can stand for a module that is imported inside the function.
    for package in map(origins.package_of, names.imported):
        if package in _WITH_C_FUNCTIONS:
            marks.add(bytecode.NEEDS_REAL_ARRAYS)
        elif package in origins.LARGE_LIBRARIES - {"numkern", "numpy", "scipy"}:
            marks.add(bytecode.IMPORTS_FRAMEWORK)
    if _names_gradients(function, names.used):
        marks.add(bytecode.DIFFERENTIATES)
    return names.used | marks


def _names_gradients(function: types.FunctionType, used: frozenset[str]) -> bool:
    """Whether it uses nk.grad or its kin, and not just something else of such a name."""
    if used.isdisjoint(("grad", "value_and_grad", "vjp")):
        return False
    values = [function.__globals__.get(name) for name in used]
    homes = [x.__name__ for x in values if type(x) is types.ModuleType]
    homes += [x.__module__ for x in values if type(x) is types.FunctionType]
    return "numkern" in map(origins.package_of, homes)
