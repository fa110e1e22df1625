"""The tape, which is given each call of a primitive while a function is differentiated."""

import functools
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .. import _core as core
from .._compile import creators
from .._compile.origins import Origin
from .._core import Array, calls, functions, graphs
from .._dispatch.values import real_dtype
from . import exits, rules
from .memory import Memory, View
from .rules.registry import CONSTANT, REASONS, REWRITES, RULES, VIEWS, is_inexact
from .saving import Aliases, Memories
from .steps import Partial, Step, Update

Function = Callable[..., Any]

# Their first argument is a list of arrays, and not an array that is written as a list.
_TAKE_SEQUENCES = frozenset({"concat", "stack", "sum_of_products"})
_LISTS = (list, tuple)


class Tape:
    _numkern_origin = Origin.OPAQUE

    def __init__(self) -> None:
        self.thread = threading.get_ident()
        self.steps: list[Step | Update] = []
        # While it is, operations count as constants.
        self.is_paused = False
        # Whether any step was taken under allow_float32, which the backward pass then is too.
        self.allows_float32 = False
        self.with_saved: list[Memory] = []
        # The user's backward functions.
        self.callbacks: dict[int, Function] = {}
        self._memories = Memories()
        self._has_weak = False

    def record(self, function: Callable[[], Any]) -> Any:
        calls.keep_stand_ins()
        exits.tapes.append(self)
        try:
            return functions.intercept(self, function)
        except ValueError as error:
            # NumPy puts an error of its own in front of ours, for `ndarray[0] = x`.
            if isinstance(error.__cause__, exits.LostGradientError):
                raise error.__cause__.with_traceback(error.__traceback__) from None
            raise
        finally:
            exits.tapes.remove(self)

    def close(self) -> None:
        """Lets go of all but the steps."""
        self._memories = Memories()
        self.with_saved.clear()

    def is_active(self, x: Any) -> bool:
        memory = self._memories.get(x)
        return memory is not None and memory.is_active

    def is_weak(self, x: Any) -> bool:
        memory = self._memories.get(x)
        return memory is not None and memory.is_weak

    def view(self, x: Any) -> View | None:
        """None unless it is active."""
        memory = self._memories.get(x)
        return memory.view(x) if memory is not None and memory.is_active else None

    def activate(self, x: Any, is_weak: bool = False) -> View | None:
        """For an output of the next step. None if it can have no gradient."""
        if type(x) is not Array:
            if _can_have_gradient(x):
                exits.refuse_numpy()
            return None
        if not x.size or not is_inexact(x.dtype):
            return None
        memory = self._memories.of(x)
        memory.is_written = memory.is_active
        if not memory.is_active:
            memory.is_active, memory.first_step = True, len(self.steps)
        memory.is_weak = is_weak
        self._has_weak |= is_weak
        return memory.view(x)

    def note_borrower(self, x: Any, borrower: Any) -> None:
        if x.size:
            memory = self._memories.of(x)
            memory.copy_saved()
            memory.is_borrowed()
            memory.borrowers.append(None if borrower is None else weakref.ref(borrower))

    def watch(self, aliases: Aliases, device: core.Device) -> None:
        self.with_saved += aliases.watch_survivors(self._memories, device)

    def __call__(self, name: str, primitive: Function, args: Any, kwargs: Any) -> Any:
        if self.is_paused:
            return primitive(*args, **kwargs)
        if name in _TAKE_SEQUENCES and args and hasattr(type(args[0]), "__getitem__"):
            # Any sequence will do for these, so it must be searched as a list is.
            args = self._again(list, args[0]), *args[1:]
        out = kwargs.get("out")
        reads_out = out is not None and kwargs.get("beta", 0) != 0
        options = [x for key, x in kwargs.items() if key != "out" or reads_out]
        if name in CONSTANT or not (self._holds_active(args) or self._holds_active(options)):
            return self._run_constant(name, primitive, args, kwargs)
        if self._has_weak:
            args = self._with_weak_demoted(args)
        if name in REASONS:
            return rules.without_derivative.run_or_refuse(name, primitive, args, kwargs)
        if name in _TAKE_SEQUENCES:
            args = [[self._stacked(x) for x in args[0]], *args[1:]]
        elif name not in REWRITES:
            args = [self._stacked(x) for x in args]
        if out is not None and name == "copy":
            return self.write(out, args[0], lambda: primitive(*args, **kwargs))
        if out is not None or "alpha" in kwargs:
            return self._again(_in_steps, primitive, args, kwargs)
        if name in rules.writes.WRITES:
            return rules.writes.WRITES[name](self, primitive, *args)
        if name in REWRITES:
            result = self._again(REWRITES[name], *args, **kwargs)
            if result is not NotImplemented or (name not in RULES and name not in VIEWS):
                return result
        return self._run_rule(name, primitive, args, kwargs)

    def _again(self, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        """An interceptor's own calls pass it by, but those of this function do not."""
        return functions.intercept(self, functools.partial(function, *args, **kwargs))

    def _holds_active(self, values: Iterable[Any]) -> bool:
        for x in values:
            kind = type(x)
            if kind is Array:
                if self.is_active(x):
                    return True
            elif issubclass(kind, _LISTS) and self._holds_active(x):
                return True
        return False

    def _stacked(self, x: Any) -> Any:
        """A primitive would have NumPy make an array of a list."""
        is_listed = issubclass(type(x), _LISTS) and self._holds_active(x)
        return self._again(creators.asarray, list(x)) if is_listed else x

    def _with_weak_demoted(self, args: Any) -> Any:
        is_weak = [self.is_weak(x) for x in args]
        if not any(is_weak):
            return args
        typed = [x for x, weak in zip(args, is_weak, strict=True) if not weak and _has_dtype(x)]
        floats = [real_dtype(x.dtype) for x in typed if is_inexact(x.dtype)]
        dtype = max(floats, key=lambda dtype: dtype.itemsize, default=np.float64)
        if dtype == np.float64:
            return args
        pairs = zip(args, is_weak, strict=True)
        return [self._again(core.astype, x, dtype) if weak else x for x, weak in pairs]

    def _run_constant(self, name: str, primitive: Function, args: Any, kwargs: Any) -> Any:
        if (out := kwargs.get("out")) is not None:
            return self.write(out, None, lambda: primitive(*args, **kwargs))
        for target in rules.writes.targets_of(name, args, kwargs):
            self.prepare_write(target)
        result = primitive(*args, **kwargs)
        if name == "asarray" and type(args[0]) is np.ndarray and not graphs.is_tracing():
            self.note_borrower(result, args[0])
        return result

    def prepare_write(self, target: Any) -> None:
        if (memory := self._memories.get(target)) is not None:
            memory.is_target = True
            if memory.saved:
                memory.copy_saved()

    def memory_of(self, x: Array) -> Memory:
        return self._memories.of(x)

    def check_target(self, target: Any) -> None:
        """For a write of an active value."""
        memory = self._memories.get(target)
        if isinstance(target, np.ndarray) or (memory is not None and memory.is_borrowed()):
            exits.refuse_numpy()

    def write(self, target: Any, source: Any, run: Function, sign: int = 0) -> Any:
        """`run` assigns the source to the target; or with a sign, adds or subtracts it."""
        read = self.view(source)
        if read is not None:
            self.check_target(target)
        if read is not None and not sign and read == self.view(target):
            # `a[i] += 1` ends by assigning a view to itself.
            return run()
        self.prepare_write(target)
        result = run()
        if result is NotImplemented or (read is None and (sign or not self.is_active(target))):
            return result
        if (written := self.activate(target)) is not None:
            if written.overlapping_axes():
                exits.refuse("is written through a view whose elements overlap")
            partials = [] if read is None else [(read, core.negative if sign < 0 else _same)]
            self.steps.append(Step(written, partials, overwrites=not sign))
        return result

    def _run_rule(self, name: str, primitive: Function, args: Any, kwargs: Any) -> Any:
        if name not in RULES and name not in VIEWS:
            what = "a second derivative" if "backward" in name else "a derivative"
            exits.refuse(f"is given to {name}, which has no rule for {what}")
        for target in rules.writes.targets_of(name, args, kwargs):
            self.prepare_write(target)
        result = primitive(*args, **kwargs)
        is_several = type(result) in (tuple, list)
        results = [x for x in (result if is_several else [result]) if _can_have_gradient(x)]
        if name in VIEWS:
            results = [x for x in results if not self.is_active(x)]
        if not results:
            return result
        if name not in RULES or type(results[0]) is not Array:
            exits.refuse_numpy()

        aliases = Aliases()
        partials = self._apply(name, aliases, result, args, kwargs)
        if partials:
            self.watch(aliases, results[0].device)
            if is_several:
                self.steps.append(Step([self.activate(x) for x in result], partials))
            else:
                is_weak = self._has_weak and name.startswith("Array.__") and self._are_weak(args)
                self.steps.append(Step(self.activate(result, is_weak), partials))
        return result

    def _apply(self, name: str, aliases: Aliases, result: Any, args: Any, kwargs: Any) -> Any:
        args, kwargs = aliases(args), {k: aliases(x) for k, x in kwargs.items() if k != "out"}
        waiting = {id(x) for x in _arrays_in((args, *kwargs.values())) if self.is_active(x)}
        partials: list[Partial] = []
        for operands, pullback in RULES[name](aliases(result), *args, **kwargs):
            if type(operands) is tuple:
                waiting.difference_update(map(id, operands))
                views: Any = tuple(map(self.view, operands))
                is_wanted = any(views)
            else:
                waiting.discard(id(operands))
                views = self.view(operands)
                is_wanted = views is not None
            if is_wanted and pullback is not None:
                partials.append((views, pullback))
        if waiting:
            exits.refuse(f"is given to {name}, which has no derivative for that argument")
        return partials

    def _are_weak(self, args: Any) -> bool:
        return all(self.is_weak(x) or not _has_dtype(x) for x in args)


def _same(g: Any) -> Any:
    return g


def _has_dtype(x: Any) -> bool:
    return type(x) is Array or isinstance(x, np.ndarray | np.generic)


def _can_have_gradient(x: Any) -> bool:
    return _has_dtype(x) and x.size > 0 and is_inexact(x.dtype)


def _arrays_in(values: Iterable[Any]) -> Iterator[Array]:
    for x in values:
        if type(x) is Array:
            yield x
        elif type(x) in (list, tuple):
            yield from _arrays_in(x)


def _in_steps(primitive: Function, args: Any, kwargs: Any) -> Any:
    """out = alpha * primitive(...) + beta * out, so that no rule need know these options."""
    options = dict(kwargs)
    out, alpha = options.pop("out", None), options.pop("alpha", None)
    beta = 0 if out is None else options.pop("beta", 0)
    result = primitive(*args, **options)
    if alpha is not None:
        result = core.multiply(result, alpha)
    if beta != 0:
        result = core.add(result, core.multiply(out, beta))
    return result if out is None else core.copy(result, out=out)
