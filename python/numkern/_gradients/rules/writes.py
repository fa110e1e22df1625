"""The primitives that write to an argument other than `out`."""

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _core as core
from ..._core import Array, calls, functions, indexing
from ..._dispatch.values import counter
from ..saving import Aliases
from ..steps import Update
from .indexing import as_view_key, has_mask
from .registry import Function, Partials, conj, is_inexact, rewrite

if TYPE_CHECKING:
    from ..tape import Tape

_IN_PLACE = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()  # noqa: SIM905
# The places of the arguments that each writes to.
_TARGETS: dict[str, tuple[int | str, ...]] = {
    **{f"Array.__i{name}__": (0,) for name in _IN_PLACE},
    "Array.__setitem__": (0,),
    "indexing.combine_at": (0,),
    "blas.axpy": (2,),
    "blas.scal": (1,),
    "blas.copy": (1,),
    "dequantize": (5,),
    "nn.batch_norm_train": (3, 4, "running_mean", "running_var"),
}


def targets_of(name: str, args: Any, kwargs: Any) -> list[Any]:
    if name not in _TARGETS:
        return []
    given = dict(enumerate(args)) | kwargs
    return [given[place] for place in _TARGETS[name] if place in given]


def _define_in_place(name: str) -> None:
    method = getattr(Array, f"__{name}__")

    @rewrite(f"Array.__i{name}__")
    def in_place(x: Array, other: Any) -> Any:
        result = method(x, other)
        is_new_value = result is NotImplemented or calls.role(x)[1]
        return result if is_new_value else core.copy(result, out=x)


for _name in ("mul", "truediv", "floordiv", "mod", "pow", "matmul"):
    _define_in_place(_name)


def _adding(sign: int, operation: Function) -> Function:
    def add(tape: "Tape", primitive: Function, x: Array, other: Any) -> Any:
        if calls.role(x)[1]:
            return functions.intercept(tape, lambda: operation(x, other))
        return tape.write(x, other, lambda: primitive(x, other), sign)

    return add


@rewrite("blas.axpy")
def axpy(alpha: Any, x: Any, y: Any) -> Any:
    return core.add(y, core.multiply(alpha, x), out=y)


@rewrite("blas.scal")
def scal(alpha: Any, x: Any) -> Any:
    return core.multiply(alpha, x, out=x)


@rewrite("blas.copy")
def copy(x: Any, y: Any) -> Any:
    return core.copy(x, out=y)


def _update(tape: "Tape", rule: Function, primitive: Function, x: Array, *args: Any) -> None:
    """The rule yields the value with its pullback, and then x with what undoes the write."""
    read = tape.view(args[1])
    if read is not None:
        tape.check_target(x)
    aliases = Aliases()
    pullback, undo = (function for _, function in rule(aliases(x), *aliases(args)))
    partials = [] if read is None else [(read, pullback)]
    del pullback
    tape.watch(aliases, x.device)
    tape.prepare_write(x)
    primitive(x, *args)
    if is_inexact(x.dtype) and (target := tape.activate(x)) is not None:
        tape.steps.append(Update(target, partials, undo))


def _assign(tape: "Tape", primitive: Function, x: Array, key: Any, value: Any) -> None:
    if (view_key := as_view_key(key)) is None:
        return _update(tape, _assignment, primitive, x, key, value)
    tape.write(x[view_key], value, lambda: primitive(x, key, value))


def _assignment(x: Any, key: Any, value: Any) -> Partials:
    is_one = np.size(value) == 1

    def of_value(g: Any) -> Any:
        if is_one and has_mask(key):
            # This needs no count of the mask, and so can be replayed.
            is_written = core.zeros_like(g, dtype=bool)
            is_written[key] = True
            return core.sum(core.where(is_written, g, 0))
        # Of duplicate indices, only the one that the assignment leaves in place has a gradient.
        picked = g[key]
        numbers = core.arange(picked.size, dtype=counter(picked.size), device=g.device)
        numbers = core.reshape(numbers, picked.shape)
        winners = core.empty(g.shape, dtype=numbers.dtype, device=g.device)
        winners[key] = numbers
        return core.where(winners[key] == numbers, picked, 0)

    yield value, of_value
    yield x, lambda g: operator.setitem(g, key, 0)


def _combine(tape: "Tape", primitive: Function, x: Array, key: Any, value: Any, how: str) -> None:
    _update(tape, _COMBINATIONS[how], primitive, x, key, value, how)


def _combined(start: Any, key: Any, value: Any, how: Any) -> Any:
    result = core.copy(start)
    indexing.combine_at(result, key, value, how)
    return result


def _sum(x: Any, key: Any, value: Any, how: str) -> Partials:
    yield value, lambda g: core.copy(g[key])
    yield x, None


def _product(x: Any, key: Any, value: Any, how: str) -> Partials:
    def of_value(g: Any) -> Any:
        """The product of the other factors, which a division cannot give where this one is 0."""
        is_zero = core.equal(value, 0)
        factor = core.where(is_zero, 1, value)
        nonzero = _combined(x, key, factor, "multiply")[key]
        zeros = _combined(core.zeros_like(x, dtype=np.int32), key, is_zero, "add")[key]
        return core.where(zeros > is_zero, 0, g[key] * conj(nonzero / factor))

    yield value, of_value
    yield x, lambda g: core.multiply(g, _combined(core.ones_like(g), key, conj(value), how), out=g)


def _extreme(x: Any, key: Any, value: Any, how: str) -> Partials:
    def shares(g: Any) -> tuple[Any, Any]:
        """Those that tie for the extreme share its gradient."""
        best = _combined(x, key, value, how)
        stays, wins = best == x, best[key] == value
        share = g / _combined(core.astype(stays, g.dtype), key, wins, "add")
        return core.where(wins, share[key], 0), core.where(stays, share, 0)

    yield value, lambda g: shares(g)[0]
    yield x, lambda g: core.copy(shares(g)[1], out=g)


_COMBINATIONS = {"add": _sum, "multiply": _product, "max": _extreme, "min": _extreme}
# These are given the tape and the primitive, and make the call themselves.
WRITES: dict[str, Function] = {
    "Array.__iadd__": _adding(1, Array.__add__),
    "Array.__isub__": _adding(-1, Array.__sub__),
    "Array.__setitem__": _assign,
    "indexing.combine_at": _combine,
}
