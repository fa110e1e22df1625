"""How each primitive is differentiated. A primitive's name is as "sum" or "nn.conv2d".

A rule is a generator. It is called with the result and then the primitive's own arguments, and
yields each operand with its pullback, which takes the gradient `g` at the result:

    @rule("hypot")
    def hypot(result, a, b):
        yield a, lambda g: g * a / result
        yield b, lambda g: g * b / result

- The tape keeps the pullbacks of the operands that need one, and so saves just the arrays that
  those refer to. So read a shape outside the pullback, and compute or take views only inside it.
- The tape undoes broadcasting and promotion, and deals with `out`, `alpha` and `beta`.
- A pullback gives a new array or a view of `g`, and never writes to `g`. None stands for zeros.
- A tuple of operands may share one pullback, which gives a tuple.
- For a primitive with several results `g` is a list, with None for each that has no gradient.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from ... import _core as core

Partials = Iterator[tuple[Any, Callable[[Any], Any] | None]]
Function = Callable[..., Any]
_F = TypeVar("_F", bound=Function)

RULES: dict[str, Callable[..., Partials]] = {}
# Functions of the same arguments that use other primitives. NotImplemented leaves it to the rule.
REWRITES: dict[str, Function] = {}
# Their results may share their operand's memory, and then need no rule.
VIEWS: set[str] = set()
# A small change in their operands leaves their results alone.
CONSTANT: set[str] = set()
# For the rest, why a value that is being differentiated is refused: "is given to ...".
REASONS: dict[str, str] = {}


def _adding_to(table: dict[str, Any], names: tuple[str, ...]) -> Callable[[_F], _F]:
    def add(function: _F) -> _F:
        table.update(dict.fromkeys(names, function))
        return function

    return add


def rule(*names: str) -> Callable[[_F], _F]:
    return _adding_to(RULES, names)


def rewrite(*names: str) -> Callable[[_F], _F]:
    return _adding_to(REWRITES, names)


def no_second_derivative(*names: str) -> None:
    for name in names:
        REASONS[name] = f"is given to the kernel {name}, which has no second derivative"


def is_inexact(dtype: np.dtype[Any]) -> bool:
    return dtype.kind not in "biu"


def is_complex(x: Any) -> bool:
    return x.dtype.kind == "c" if hasattr(x, "dtype") else isinstance(x, complex)


def conj(x: Any) -> Any:
    """The gradient through a complex function is g times the conjugate of its derivative."""
    if not is_complex(x):
        return x
    return core.conj(x) if type(x) is core.Array else x.conjugate()
