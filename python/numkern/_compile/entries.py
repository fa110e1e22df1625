"""Libraries' functions as a compiled function calls them: given NumPy's arrays, and giving ours."""

import functools
import operator
import types
from typing import Any

import numpy as np

from .._core import Array, Device, calls
from .._dispatch.registry import SCIPY_COUNTERPARTS
from .._gradients.exits import LostGradientError, is_differentiated
from . import host, origins
from .creators import CREATORS, asarray
from .origins import Origin

# NumPy's protocol brings these to us if they are given a stand-in, but they must always make one.
_DISPATCHED_CREATORS = frozenset(
    {np.empty_like, np.full_like, np.geomspace, np.linspace, np.logspace}
    | {np.meshgrid, np.ones_like, np.zeros_like}
)
# These look at a stand-in without reading its values.
_QUESTIONS: frozenset[Any] = frozenset(
    {np.isscalar, np.iterable, np.ndim, np.result_type, np.shape, np.size}
)
# Where it is not one, for the functions of np.fft and np.linalg.
_OPERAND_COUNTS: dict[Any, int] = {np.linalg.multi_dot: 0, np.linalg.solve: 2, np.linalg.lstsq: 2}
_DISPATCHER = type(np.sum)
_NUMPYS = ("numpy.", "array_api_compat.")
# The standard library takes a stand-in as it is, but for this module's exact checks of types.
STRICT_MODULES = ("json",)
UNKNOWN_MODULE = "<extension>"


class Entry:
    """Stands for one function. Outside a compiled call it is just that function."""

    _numkern_origin = Origin.GATEWAY

    def __init__(self, function: Any, name: str) -> None:
        self._target = function
        self._name = name
        self._creator = CREATORS.get(function)
        # SciPy's names have a private module in the middle.
        package, *path = name.split(".")
        is_scipys = package == "scipy" and len(path) > 1
        self._counterpart = SCIPY_COUNTERPARTS.get(f"{path[0]}.{path[-1]}") if is_scipys else None
        # Under SCIPY_ARRAY_API=1, the ufuncs of scipy.special are inside Python functions.
        wrapped = getattr(function, "__wrapped__", None) if is_scipys else None
        self._ufunc = wrapped if isinstance(wrapped, np.ufunc) else None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not calls.is_inside():
            return self._target(*args, **kwargs)
        if type(kwargs.get("like")) is Array:
            del kwargs["like"]
        # `x.device` of a stand-in is the function's device, where new arrays lie in any case.
        if kwargs and self._name.startswith(_NUMPYS) and type(kwargs.get("device")) is Device:
            del kwargs["device"]
        if self._creator is not None:
            try:
                if (made := self._creator(*args, **kwargs)) is not NotImplemented:
                    return made
            except host.REFUSALS as error:
                if not host.should_retry(error, args):
                    raise
            if type(self._target) is _DISPATCHER and any(map(is_differentiated, args)):
                return self._target(*args, **kwargs)
        elif self._counterpart is not None and args and type(args[0]) is Array:
            try:
                return calls.as_callers(self._counterpart(*args, **kwargs), args)
            except host.REFUSALS as error:
                if not host.should_retry(error, args):
                    raise
        elif self._ufunc is not None and Array in map(type, args):
            return self._ufunc(*args, **kwargs)
        elif type(self._target) is _DISPATCHER and any(
            True for _ in host.arrays_in((args, kwargs))
        ):
            return self._dispatch(args, kwargs)
        return host.call(self._name, self._target, args, kwargs)

    def _dispatch(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """NumPy's protocol does not look inside an operand such as `[[a, b], [c, d]]`."""
        is_stacked = self._name.startswith(("numpy.fft.", "numpy.linalg."))
        count = _OPERAND_COUNTS.get(self._target, 1) if is_stacked else 0
        try:
            return self._target(*_stacked(args, count), **kwargs)
        except LostGradientError:
            # As for np.sum([a, b]), of which NumPy would make its own array.
            if not any(map(_lists_arrays, args)):
                raise
        return self._target(*_stacked(args, len(args)), **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)

    def __eq__(self, other: object) -> bool:
        return bool(self._target == (other._target if isinstance(other, Entry) else other))

    def __hash__(self) -> int:
        return hash(self._target)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ((self._target,), 0)

    def __repr__(self) -> str:
        return repr(self._target)


def _lists_arrays(x: Any) -> bool:
    return type(x) in (list, tuple) and any(True for _ in host.arrays_in(x))


def _stacked(args: tuple[Any, ...], count: int) -> tuple[Any, ...]:
    """With an array for each list of arrays among the first few."""
    return (*[asarray(x) if _lists_arrays(x) else x for x in args[:count]], *args[count:])


_NEED_NO_ENTRY = (type, np.ufunc, Entry)


def module_of(function: Any) -> str:
    """A C function that names no module is an extension's, unless it is bound to something."""
    owner = getattr(function, "__self__", None)
    if module := getattr(function, "__module__", None):
        return str(module)
    return (
        UNKNOWN_MODULE
        if owner is None
        else (owner if isinstance(owner, type) else type(owner)).__module__
    )


def entry_for(value: Any, takes_all: bool = False) -> Any:
    """The entry for a library's function, and any other value as it is.

    `takes_all` takes over the results of all NumPy's functions. That is for a trace or a gradient
    tape, neither of which can write to a real array.
    """
    if isinstance(value, _NEED_NO_ENTRY) or not callable(value):
        return value
    try:
        return _entry_for(value, takes_all)
    except TypeError:
        return value


def as_callee(value: Any) -> Any:
    """A function of SciPy's that a live call is handed, and not given by name, has no gateway."""
    if type(value) is functools.partial and (inner := as_callee(value.func)) is not value.func:
        return functools.partial(inner, *value.args, **value.keywords)
    is_scipys = (
        type(value) is types.FunctionType and origins.package_of(value.__module__) == "scipy"
    )
    return entry_for(value) if is_scipys else value


@functools.lru_cache(maxsize=1024)
def _entry_for(function: Any, takes_all: bool) -> Any:
    name = getattr(function, "__name__", None)
    if not isinstance(name, str) or function in _QUESTIONS:
        return function
    if origins.package_of(type(function).__module__) == "numkern":
        # A wrapper of ours takes the module of the function in it, which may be a library's.
        return function
    if isinstance(getattr(function, "__self__", None), np.ufunc | np.ndarray):
        return function
    if type(function) is _DISPATCHER and not (takes_all or function in _DISPATCHED_CREATORS):
        return function
    # A library's wrapper of the user's function, as Numba makes, takes that function's module.
    module = module_of(function)
    origin = origins.of_module(module)
    is_foreign = origin is Origin.LIBRARY or origins.package_of(module) in (
        *STRICT_MODULES,
        UNKNOWN_MODULE,
    )
    if not is_foreign and origins.of_class(type(function)) is not Origin.LIBRARY:
        return function
    return Entry(function, f"{module}.{name}")
