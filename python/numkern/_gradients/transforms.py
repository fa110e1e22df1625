"""nk.grad, nk.value_and_grad and nk.vjp."""

import functools
import operator
import types
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from .. import _core as core
from .._compile import origins
from .._compile.entries import as_callee
from .._compile.function import CompiledFunction
from .._compile.origins import Origin
from .._compile.precision import allowing_float32
from .._core import Array, Device, calls, functions
from .._dispatch.operands import shape_of
from . import calling, exits, trees
from .memory import View
from .rules.registry import is_inexact
from .steps import BackwardPass
from .tape import Tape

Function = Callable[..., Any]


class _Run:
    """One differentiation. A live call must neither look inside it nor convert what it holds."""

    _numkern_origin = Origin.OPAQUE

    def __init__(self, name: str, inputs: Any, paths: Sequence[str]) -> None:
        self.tape = Tape()
        self.inputs = inputs
        self.leaves = []
        for path, tree in zip(paths, inputs, strict=True):
            for place, leaf in trees.leaves(tree, path):
                calling.check_differentiable(name, place, leaf)
                self.leaves.append(leaf)
        # For each leaf, its view; or if it is empty, its gradient.
        self._views: list[Any] = []
        self.outputs: list[tuple[Any, ...]] = []
        self.gradients: list[Array] = []

    def forward(self, leaves: Sequence[Any], function: Function) -> Any:
        """The function gets copies, which are distinct from all else, and which it may write to."""
        copies = [calling.private_copy(x) for x in leaves]
        for x, copy in zip(leaves, copies, strict=True):
            is_weak = calling.is_python_float(x) or any(t.is_weak(x) for t in tuple(exits.tapes))
            view = self.tape.activate(copy, is_weak)
            if view is not None:
                view.memory.first_step = -1
            self._views.append(view or functions.alias(copy))
        inputs = trees.rebuilt(self.inputs, copies)
        return self.tape.record(lambda: function(*inputs))

    def backward(self, steps: list[Any], seeds: list[tuple[View, Array]]) -> list[Array]:
        run = allowing_float32(self._backward) if self.tape.allows_float32 else self._backward
        return run(steps, seeds)

    def _backward(self, steps: list[Any], seeds: list[tuple[View, Array]]) -> list[Array]:
        backward = BackwardPass(seeds)
        seeds.clear()
        backward.run(steps)
        found = iter(backward.gradients(v for v in self._views if type(v) is View))
        return [next(found) if type(v) is View else core.copy(v) for v in self._views]

    def has_written_to_inputs(self) -> bool:
        return any(type(v) is View and v.memory.is_written for v in self._views)

    def as_inputs(self, gradients: Sequence[Array]) -> Any:
        return trees.rebuilt(self.inputs, map(calling.as_gradient_of, self.leaves, gradients))


class Gradient:
    """What `nk.grad` and `nk.value_and_grad` give."""

    # A trace makes its own from copies of these.
    _numkern_parts = ("_function", "_argnums", "_has_aux", "_name")

    def __init__(self, function: Function, argnums: Any, has_aux: bool, name: str) -> None:
        functools.update_wrapper(self, function, updated=())
        origins.claim_package_of(function)
        self._function = function
        self._argnums = argnums
        self._has_aux = has_aux
        self._name = name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        places = self._places(len(args))
        run = _Run(self._name, [args[i] for i in places], [f"argument {i}" for i in places])
        others = [None if i in places else x for i, x in enumerate(args)]
        given = (run, places, tuple(run.leaves), tuple(others), kwargs)
        value, aux = calling.call_inside(self._differentiate, given, None)
        gradients = run.as_inputs(run.gradients)
        gradients = tuple(gradients) if type(self._argnums) is tuple else gradients[0]
        if self._name == "grad":
            return (gradients, aux) if self._has_aux else gradients
        return (value, aux) if self._has_aux else value, gradients

    def _places(self, count: int) -> tuple[int, ...]:
        given = self._argnums if type(self._argnums) is tuple else (self._argnums,)
        if not all(-count <= i < count for i in given):
            raise TypeError(
                f"{self._name}: argnums={self._argnums} needs more than the {count} positional "
                "arguments that were given; pass those that are differentiated by position"
            )
        places = tuple(i % count for i in given)
        if len(set(places)) < len(places):
            raise ValueError(f"{self._name}: argnums={self._argnums} names an argument twice")
        return places

    def _differentiate(self, run: _Run, places: Any, leaves: Any, others: Any, kwargs: Any) -> Any:
        def function(*inputs: Any) -> Any:
            chosen = dict(zip(places, inputs, strict=True))
            given = [chosen.get(i, x) for i, x in enumerate(others)]
            return as_callee(self._function)(*given, **kwargs)

        value, aux = self._split(run.forward(leaves, function))
        view = run.tape.view(value)
        run.tape.close()
        seeds = (
            [] if view is None else [(view, core.ones((), dtype=view.dtype, device=value.device))]
        )
        run.gradients = run.backward(run.tape.steps, seeds)
        return value, aux

    def _split(self, result: Any) -> tuple[Any, Any]:
        is_pair = isinstance(result, tuple | list) and len(result) == 2
        if self._has_aux and not is_pair:
            raise TypeError(
                f"{self._name}: with has_aux=True the function must return a pair (value, aux), "
                f"not {_described(result)}"
            )
        value, aux = result if self._has_aux else (result, None)
        dtype = np.dtype(float) if isinstance(value, float) else getattr(value, "dtype", None)
        if dtype is None or shape_of(value) or not is_inexact(dtype) or dtype.kind == "c":
            raise TypeError(
                f"{self._name}: the function must return one real float, not {_described(value)}; "
                "reduce it, or use has_aux=True or nk.vjp"
            )
        return value, aux

    def __get__(self, instance: object, owner: type | None = None) -> Self | Function:
        return self if instance is None else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return f"nk.{self._name}({self._function!r})"


exits.TRANSFORMS.append(Gradient)


def _described(x: Any) -> str:
    if hasattr(x, "dtype") and hasattr(x, "shape"):
        return f"{x.dtype} of shape {x.shape}"
    return type(x).__name__


def _check_callable(name: str, fn: Any) -> None:
    if not callable(fn):
        raise TypeError(f"{name}: needs a function, not {type(fn).__name__}")


def _transform(name: str, fn: Any, argnums: Any, has_aux: bool) -> Function:
    _check_callable(name, fn)
    try:
        is_several = isinstance(argnums, Sequence)
        argnums = tuple(map(operator.index, argnums)) if is_several else operator.index(argnums)
    except TypeError:
        raise TypeError(f"{name}: argnums={argnums!r} must be an int or a tuple of ints") from None
    gradient = Gradient(fn, argnums, bool(has_aux), name)
    if not isinstance(fn, CompiledFunction):
        return gradient
    # The backward pass is compiled with it.
    return CompiledFunction(gradient, fn._device, fn._freeze, fn._strict, fn._allow_float32)


def grad(fn: Function, argnums: int | Sequence[int] = 0, *, has_aux: bool = False) -> Function:
    """A function that gives the gradient of fn, which returns one real float.

    It is taken with respect to the positional argument `argnums`, or to each of a tuple of them.
    Those are floats or real float arrays, in any tuples, lists, dicts and dataclasses, and the
    gradient has their structure, dtypes and devices. With `has_aux`, fn returns (value, aux), and
    the result is (gradient, aux).
    """
    return _transform("grad", fn, argnums, has_aux)


def value_and_grad(
    fn: Function, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Function:
    """As grad(), but the function gives (value, gradient), or ((value, aux), gradient)."""
    return _transform("value_and_grad", fn, argnums, has_aux)


class Pullback:
    """From a gradient at the result of `nk.vjp` to a tuple of those at the arguments."""

    _numkern_origin = Origin.OPAQUE

    def __init__(self, run: _Run, result: Any, device: Device | None) -> None:
        self.run = run
        self._structure = trees.mapped(lambda _: ..., result)
        self._device = device

    def __call__(self, cotangent: Any, /) -> tuple[Any, ...]:
        given = tuple(trees.matched(self._structure, cotangent, "vjp: the cotangent"))
        for (_, shape), x in zip(self.run.outputs, given, strict=True):
            if x is not None and shape_of(x) != shape:
                raise ValueError(
                    f"vjp: a cotangent has shape {shape_of(x)}, but its result has shape {shape}"
                )
        gradients: list[Array] = []

        def pull(cotangents: Any, *callbacks: Function) -> None:
            calls.keep_stand_ins()
            seeds = [
                (
                    view,
                    functions.alias(calling.private_copy(np.asarray(x) if type(x) is list else x)),
                )
                for (view, _), x in zip(self.run.outputs, cotangents, strict=True)
                if view is not None and x is not None
            ]
            gradients.extend(self.run.backward(list(self.run.tape.steps), seeds))

        calling.call_inside(pull, (given, *self.run.tape.callbacks.values()), self._device)
        return tuple(self.run.as_inputs(gradients))


def vjp(fn: Function, *args: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """(fn(*args), pullback), where pullback(cotangent) gives a gradient for each argument.

    The result may be arrays of any shape, in any structure, and the cotangent has the same. The
    gradients are those of the sum of their products. The pullback may be called many times.
    """
    _check_callable("vjp", fn)
    origins.claim_package_of(fn)
    return vjp_on(fn._device if isinstance(fn, CompiledFunction) else None, fn, args)


def vjp_on(
    requested: Device | None, fn: Function, args: Sequence[Any], *constants: Any
) -> tuple[Any, Pullback]:
    """Calls fn(*args, *constants)."""
    run = _Run("vjp", args, [f"argument {i}" for i in range(len(args))])
    devices = []

    def forward(function: Function, leaves: Any, others: Any) -> Any:
        result = run.forward(leaves, lambda *inputs: as_callee(function)(*inputs, *others))
        run.outputs = [(run.tape.view(x), shape_of(x)) for _, x in trees.leaves(result)]
        # The caller may change any array before it uses the pullback.
        for memory in run.tape.with_saved:
            memory.copy_saved()
        run.tape.close()
        devices.append(calls.live_device())
        return result

    result = calling.call_inside(forward, (fn, tuple(run.leaves), constants), requested)
    return result, Pullback(run, result, devices[0])
