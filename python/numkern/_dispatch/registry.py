"""Which function stands in for each of NumPy's, and the errors for what has no counterpart."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

from .._compile.host import NoKernelError

Function = Callable[..., Any]
_F = TypeVar("_F", bound=Function)

COUNTERPARTS: dict[Function, Function] = {}


def implements(*originals: Function) -> Callable[[_F], _F]:
    """Registers a function whose parameters have NumPy's names, order and defaults."""

    def register(counterpart: _F) -> _F:
        COUNTERPARTS.update(dict.fromkeys(originals, counterpart))
        return counterpart

    return register


def refuse(what: str) -> NoReturn:
    raise NoKernelError(
        f"{what} has no kernel; to run it in NumPy, pass x.numpy(), or call it from a function "
        "under nk.compile"
    )


def require(function: str, keyword: str, value: object, *honoured: object) -> None:
    """Refuses an option unless it has one of the values that are honoured."""
    if not any(value is x or (isinstance(value, str) and value == x) for x in honoured):
        refuse(f"numpy.{function} with {keyword}={value!r}")


def call(name: str, counterpart: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    code = counterpart.__code__
    for keyword in kwargs:
        if keyword not in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
            refuse(f"{name} with {keyword}=")
    return counterpart(*args, **kwargs)


def function_name(function: Function) -> str:
    return f"{function.__module__}.{function.__name__}"


def dispatch_function(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Runs the counterpart of a NumPy function."""
    counterpart = COUNTERPARTS.get(function)
    if counterpart is None:
        refuse(function_name(function))
    return (
        call(function_name(function), counterpart, args, kwargs) if kwargs else counterpart(*args)
    )
