"""What has been defined, and the errors for what has no counterpart."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from .._compile.host import NoKernelError

Function = Callable[..., Any]

_NOT_GIVEN = vars(np)["_NoValue"]

# For each function of NumPy's, and each ufunc's method, the definition that stands in for it.
COUNTERPARTS: dict[Function, Function] = {}
# For a definition, the primitive that does the same for the calls that fit its signature.
PRIMITIVES: dict[Function, Function] = {}
# The counterparts of elementwise ufuncs, whose options ufuncs.py deals with.
FORMULAS: dict[np.ufunc, Function] = {}
# And for those of scipy.special: by name, so that SciPy need not be imported.
SCIPY_FORMULAS: dict[str, Function] = {}
# And for SciPy's other functions, which only nk.compile can stand in for: "fft.rfft".
SCIPY_COUNTERPARTS: dict[str, Function] = {}
# For NumPy's functions that take `like=`: definitions whose first parameter is that array's device.
MAKERS: dict[Function, Function] = {}
# For each module and name: the public function, and the definition, primitive or ufunc behind it.
PUBLIC: dict[str, dict[str, tuple[Function, Function]]] = {}
# The definitions of the members of nk.Array that are not the bindings' own.
MEMBERS: dict[str, Function | property] = {}


def public_functions(module: str) -> dict[str, Function]:
    return {name: public for name, (public, _) in PUBLIC[module].items()}


def refuse(what: str) -> NoReturn:
    raise NoKernelError(
        f"{what} has no kernel; to run it in NumPy, pass x.numpy(), or call it from a function "
        "under nk.compile"
    )


def require(function: str, keyword: str, value: object, *honoured: object) -> None:
    """Refuses an option unless it has one of the values that are honoured."""
    for x in honoured:
        if value is x or (isinstance(value, str) and value == x):
            return
    refuse(f"numpy.{function} with {keyword}={value!r}")


@functools.cache
def _keywords_of(counterpart: Function) -> tuple[str, ...] | None:
    """None if it takes any."""
    code = counterpart.__code__
    if code.co_flags & inspect.CO_VARKEYWORDS:
        return None
    return code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]


def _unknown_keyword(counterpart: Function, kwargs: Mapping[str, Any]) -> str | None:
    if (known := _keywords_of(counterpart)) is not None:
        for keyword in kwargs:
            if keyword not in known:
                return keyword
    return None


def call(name: str, counterpart: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if kwargs and (keyword := _unknown_keyword(counterpart, kwargs)):
        refuse(f"{name} with {keyword}=")
    return counterpart(*args, **kwargs)


def module_of(function: Function) -> str:
    """Of a function of NumPy's. Before NumPy 2.2 a ufunc names none."""
    return getattr(function, "__module__", None) or "numpy"


def function_name(function: Function) -> str:
    return f"{module_of(function)}.{function.__name__}"


@functools.cache
def _operand_names(function: Function) -> tuple[str, ...]:
    """NumPy's names for the parameters that ours takes by position only."""
    code = COUNTERPARTS[function].__code__
    try:
        names = tuple(inspect.signature(function).parameters)
    except ValueError:
        names = code.co_varnames
    return names[: code.co_posonlyargcount]


def dispatch_function(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Runs the counterpart of a NumPy function."""
    counterpart = COUNTERPARTS.get(function)
    if counterpart is None:
        refuse(function_name(function))
    if not kwargs:
        return counterpart(*args)
    # Wrappers pass on NumPy's own marker for an option that was not given.
    kwargs = {name: value for name, value in kwargs.items() if value is not _NOT_GIVEN}
    if _unknown_keyword(counterpart, kwargs) is None:
        return counterpart(*args, **kwargs)
    options = dict(kwargs)
    named = [options.pop(name) for name in _operand_names(function)[len(args) :] if name in options]
    return call(function_name(function), counterpart, (*args, *named), options)
