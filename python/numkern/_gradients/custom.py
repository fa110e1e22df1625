"""nk.stop_gradient and nk.custom_vjp."""

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any, Self, TypeVar, final

from .. import _core as core
from .._compile import origins
from .._core import Array, calls, functions
from .._dispatch.operands import shape_of
from .._dispatch.values import check
from . import calling, exits, trees
from .saving import Aliases
from .steps import Step
from .tape import Tape

Function = Callable[..., Any]
_T = TypeVar("_T")


def stop_gradient(x: _T) -> _T:
    """The values of x, as constants to nk.grad. It may be a tuple, list, dict or dataclass."""
    return trees.mapped(exits.as_constant, x) if exits.own_tapes() else x


@final
class custom_vjp:
    """A function whose derivative is given by `defvjp`, and not found from its code."""

    # A trace makes its own from copies of these.
    _numkern_parts = ("_function", "_forward", "_backward")

    def __init__(self, fn: Function) -> None:
        if not callable(fn):
            raise TypeError(f"custom_vjp: needs a function, not {type(fn).__name__}")
        functools.update_wrapper(self, fn, updated=())
        origins.claim_package_of(fn)
        self._function = fn
        self._forward: Any = None
        self._backward: Any = None

    def defvjp(self, forward: Function, backward: Function) -> None:
        """forward(*args) gives (result, residuals); backward(residuals, g), a gradient for each.

        The gradients are a tuple, in which None stands for zeros. Both functions may use any code.
        """
        if not (callable(forward) and callable(backward)):
            raise TypeError("defvjp: needs two functions, forward and backward")
        self._forward, self._backward = forward, backward

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        for tape in reversed(exits.own_tapes()):
            if any(tape.is_active(x) for _, x in trees.leaves((args, kwargs))):
                return self._record(tape, self._by_position(args, kwargs))
        return self._function(*args, **kwargs)

    def _label(self) -> str:
        return f"custom_vjp {getattr(self._function, '__name__', 'function')}"

    def _by_position(self, args: Any, kwargs: Any) -> tuple[Any, ...]:
        try:
            bound = inspect.signature(self._function).bind(*args, **kwargs)
        except ValueError:
            # A function that is written in C may have no signature.
            if kwargs:
                raise TypeError(f"{self._label()}: pass its arguments by position") from None
            return tuple(args)
        if isinstance(self._function, types.FunctionType):
            bound.apply_defaults()
        if bound.kwargs:
            raise TypeError(f"{self._label()}: its parameters cannot be keyword-only")
        return bound.args

    def _record(self, tape: Tape, args: tuple[Any, ...]) -> Any:
        label = self._label()
        if self._forward is None:
            raise TypeError(
                f"{label}: it has no derivative yet; call its defvjp(forward, backward)"
            )
        views = tuple(tape.view(x) for _, x in trees.leaves(args))
        constants = trees.mapped(lambda x: exits.as_constant(x, [tape]), args)
        copies = [
            (x, copy, tape.memory_of(copy))
            for (_, x), (_, copy) in zip(trees.leaves(args), trees.leaves(constants), strict=True)
            if copy is not x
        ]
        returned = self._forward(*constants)
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise TypeError(f"{label}: forward must return a pair (result, residuals)")
        if any(tape.is_active(x) for _, x in trees.leaves(returned[0])):
            exits.refuse(f"reaches {label} other than as an argument")

        result = trees.mapped(_own_array, returned[0])
        outputs = [x for _, x in trees.leaves(result)]
        aliases = Aliases()
        pullback = _Pullback(label, self._backward, args, views, result, returned[1], aliases)
        tape.watch(aliases, next(view.memory.device for view in views if view))
        tape.callbacks[id(self._backward)] = self._backward
        tape.steps.append(Step([tape.activate(x) for x in outputs], [(views, pullback)]))
        for x, copy, memory in copies:
            if memory.is_target:
                core.copy(_overwritten(x, copy), out=x)
        return result

    def __get__(self, instance: object, owner: type | None = None) -> Self | Function:
        return self if instance is None else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return f"nk.custom_vjp({self._function!r})"


custom_vjp.__module__ = "numkern"


def _refuse_unless_unused(_: None, g: Any) -> tuple[None, None]:
    check(
        g == 0,
        "grad: a custom_vjp function wrote to its argument, whose new values have no derivative; "
        "return them as a result",
    )
    return None, None


# What a user's function leaves in its argument, as the plain call would.
_overwritten = custom_vjp(lambda old, new: new)
_overwritten.defvjp(lambda old, new: (new, None), _refuse_unless_unused)


def _own_array(x: Any) -> Any:
    is_numeric = isinstance(x, float | complex) or (hasattr(x, "dtype") and hasattr(x, "shape"))
    return calling.private_copy(x) if is_numeric else x


def _as_seen(x: Any, is_numpys: bool) -> Any:
    return calls.as_stand_in(x) if is_numpys else x


class _Pullback:
    """Calls the user's backward function. It may outlive a live call, and so holds no stand-in."""

    def __init__(
        self,
        label: str,
        backward: Function,
        args: Any,
        views: Any,
        result: Any,
        residuals: Any,
        aliases: Aliases,
    ) -> None:
        self._label = label
        self._backward = backward
        self._views = views
        self._arguments = trees.mapped(lambda _: ..., args)
        self._result = trees.mapped(lambda _: ..., result)
        self._outputs = [
            (x.shape, x.dtype, x.device, *calls.role(x)) if type(x) is Array else None
            for _, x in trees.leaves(result)
        ]
        self._residuals = trees.mapped(lambda _: ..., residuals)
        self._saved = [
            (aliases(x) if calls.is_traceable(x) else x, calls.are_stand_ins(x))
            for _, x in trees.leaves(residuals)
        ]

    def __call__(self, g: list[Any]) -> list[Any]:
        residuals = trees.rebuilt(self._residuals, (_as_seen(*pair) for pair in self._saved))
        cotangent = trees.rebuilt(self._result, map(_cotangent, g, self._outputs))
        returned = self._backward(residuals, cotangent)
        if not isinstance(returned, tuple | list) or len(returned) != len(self._arguments):
            raise TypeError(
                f"{self._label}: backward must return a tuple of {len(self._arguments)} gradients, "
                "one for each argument"
            )
        found = trees.matched(self._arguments, returned, f"{self._label}: backward's result")
        return [self._checked(*pair) for pair in zip(self._views, found, strict=True)]

    def _checked(self, view: Any, gradient: Any) -> Any:
        if view is None or gradient is None:
            return None
        if shape_of(gradient) != view.shape:
            raise ValueError(
                f"{self._label}: backward gave a gradient of shape {shape_of(gradient)} for an "
                f"argument of shape {view.shape}"
            )
        return functions.alias(calling.private_copy(gradient))


def _cotangent(g: Any, output: Any) -> Any:
    """An array that the user's function may keep or write to."""
    if output is None:
        return None
    shape, dtype, device, is_numpys, is_scalar = output
    g = core.zeros(shape, dtype=dtype, device=device) if g is None else core.copy(g[...])
    return _as_seen(g[()] if is_scalar else g, is_numpys)
