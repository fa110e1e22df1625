"""Runs a function on a snapshot, and stops it at the first thing that a replay could not repeat."""

import sys
import types
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ..._core import Array, Device, calls, graphs
from ..._graphs.scalars import looked_at
from .. import bytecode, host, origins, reasons
from ..reasons import Reason
from .inputs import Inputs
from .namespaces import Globals
from .snapshot import Snapshot

Function = Callable[..., Any]

# Each read of values that never change takes tens of microseconds.
_MOST_READS = 10_000
_MOST_IN_AN_OPTION = 32
_READS = {
    "__bool__": "branches on",
    "__index__": "uses as an index or a count",
    "__array__": "makes a NumPy array of",
    "__str__": "prints",
    "__repr__": "prints",
    "__format__": "prints",
}


class Untraceable(BaseException):
    """Ends a trace. It is no Exception, so that the function's own handlers let it pass."""


class Tracer:
    def __init__(self, function: Function) -> None:
        self._definition = reasons.definition_of(function)
        # The first one stays, even if the function catches the exception.
        self.reason: Reason | None = None
        # An error that the plain function would raise too.
        self.genuine_error: Exception | None = None
        # Of the trace so far: its operations, and their elements.
        self.size = 0, 0
        self.slots_in_use: list[int] = []
        self.may_run_live = False
        self._reads = 0
        # Copies of known values that Python still holds, each with what it held at first.
        self._lent: list[tuple[Any, bytes, Reason]] = []

    def run(self, inputs: Inputs, device: Device | None, work: Callable[[Snapshot], Any]) -> Any:
        """Calls `work` with a new snapshot, inside a recording."""
        snapshot = Snapshot(inputs, device, self.trip)
        self.guards, self.output = snapshot.guards, snapshot.output
        outer, host.thread.tracer = host.thread.tracer, self
        try:
            result = work(snapshot)
            self._check(snapshot)
            return result
        except Exception as error:
            if error is self.genuine_error:
                self._check(snapshot)
            elif self.reason is None and (obstacle := graphs.obstacle()):
                self.note_obstacle(obstacle, reasons.raised_at(error))
            raise
        finally:
            self.size = graphs.trace_size()
            self.slots_in_use = inputs.slots_in_use()
            host.thread.tracer = outer
            snapshot.release()

    def _check(self, snapshot: Snapshot) -> None:
        if self.reason is None and (obstacle := graphs.obstacle()):
            self.note_obstacle(obstacle, None)
        if self.reason is not None:
            raise Untraceable
        for ndarray, contents, reason in self._lent:
            if ndarray.tobytes() != contents:
                self.trip(reason)
        for spelling, name in snapshot.changes():
            self.trip_on_change(snapshot, spelling, name)

    def note_obstacle(self, text: str, place: tuple[str, int] | None) -> None:
        remedy = reasons.TOO_LONG if "past the bound" in text else reasons.REWRITE
        remedy = reasons.DRAWS if "generator" in text else remedy
        self.reason = Reason(text, remedy, *(place or self._definition))

    def trip(self, reason: Reason) -> NoReturn:
        self.reason = self.reason or reason
        raise Untraceable

    def trip_at_definition(self, text: str, remedy: str) -> NoReturn:
        self.trip(Reason(text, remedy, *self._definition))

    def trip_on_change(self, snapshot: Snapshot, spelling: str, name: str) -> NoReturn:
        place = bytecode.line_of(snapshot.codes, name) or self._definition
        self.trip(Reason(f"it changes {spelling}", reasons.CHANGES_STATE, *place))

    def _known(self, array: Array) -> Any:
        self._reads += 1
        return graphs.read_known(array) if self._reads <= _MOST_READS else None

    def read(self, array: Array, what: str) -> Any:
        known = self._known(array)
        if known is None:
            self.trip(
                reasons.here(
                    f"it {_READS.get(what, 'reads')} an array's value", reasons.READS_VALUE
                )
            )
        return known

    def lend(self, array: Array, what: str) -> Any:
        known = self.read(array, what)
        self._note_lent(array, known)
        return known

    def warn(self, warning: Warning) -> None:
        self.output.warn_at(origins.user_frame() or sys._getframe(1), warning)

    def may_catch(self) -> bool:
        """Whether the traced function might handle an exception that was raised here."""
        frame: types.FrameType | None = sys._getframe(1)
        while frame is not None and frame.f_code is not Tracer.run.__code__:
            is_users = origins.of_globals(frame.f_globals) is origins.Origin.USER
            if is_users and bytecode.is_inside_try(frame):
                return True
            frame = frame.f_back
        return False

    def view_of(self, module: types.ModuleType, caller: dict[str, Any]) -> Any:
        """What `import` would give the code that has these globals."""
        return caller.imported(module) if isinstance(caller, Globals) else module

    def _note_lent(self, array: Array, ndarray: Any) -> None:
        graphs.note_lent(array)
        reason = reasons.here("code that cannot be traced writes to an array", reasons.REWRITE)
        self._lent.append((ndarray, ndarray.tobytes(), reason))

    def call_on_host(
        self, name: str, function: Function, args: Any, kwargs: Any, refusal: Exception | None
    ) -> Any:
        """Runs now if its arrays' values never change, and its results become constants."""
        if graphs.obstacle() and refusal is not None:
            raise refusal
        arrays = {id(array): array for array in host.arrays_in((args, kwargs))}
        known = {key: self._known(array) for key, array in arrays.items()}
        if any(values is None for values in known.values()):
            # Axes and shapes may be small arrays, which kernels take only as NumPy's.
            options = {
                key: x for key, x in known.items() if _is_option(x) and arrays[key] is not args[0]
            }
            if refusal is not None and options:
                return function(
                    *_substituted(args, arrays | options), **_substituted(kwargs, arrays | options)
                )
            if isinstance(refusal, ValueError | IndexError) and _numpy_refuses(
                function, args, kwargs, arrays, refusal
            ):
                self.genuine_error = refusal
                raise refusal
            self.trip(reasons.here(f"{name} has no kernel for these arguments", reasons.NO_KERNEL))

        before = {key: values.tobytes() for key, values in known.items()}
        result = function(*_substituted(args, known), **_substituted(kwargs, known))
        for key, array in arrays.items():
            if known[key].tobytes() != before[key]:
                array[...] = graphs.traced_copy(known[key])
        real = [x for x in (*args, *kwargs.values()) if type(x) is np.ndarray]
        result = _adopted(
            result, {id(known[key]): arrays[key] for key in arrays}, [*real, *known.values()]
        )
        for key, array in arrays.items():
            if (held := weakref.ref(known.pop(key))()) is not None:
                self._note_lent(array, held)
        return result


def _is_option(values: Any) -> bool:
    return values is not None and values.dtype.kind in "iu" and values.size <= _MOST_IN_AN_OPTION


def _substituted(value: Any, ndarrays: dict[int, Any]) -> Any:
    kind = type(value)
    if kind is Array:
        found = ndarrays[id(value)]
        return found[()] if found is not value and calls.role(value)[1] else found
    if kind is dict:
        return {key: _substituted(item, ndarrays) for key, item in value.items()}
    if kind is tuple or kind is list:
        items = [_substituted(item, ndarrays) for item in value]
        return value if all(a is b for a, b in zip(items, value, strict=True)) else kind(items)
    return looked_at(value)


def _adopted(value: Any, originals: dict[int, Array], sources: list[Any]) -> Any:
    """With traced arrays for the new ones. A view of one of `sources` must stay a view of it."""
    if id(value) in originals:
        return originals[id(value)]
    if type(value) is np.ndarray:
        is_new = value.flags.writeable and not any(np.may_share_memory(value, x) for x in sources)
        is_native = calls.is_traceable(value) and value.dtype.isnative
        return graphs.traced_copy(value) if is_new and is_native else value
    if type(value) in (tuple, list) and any(type(item) is np.ndarray for item in value):
        return type(value)(_adopted(item, originals, sources) for item in value)
    return value


def _numpy_refuses(
    function: Function, args: Any, kwargs: Any, arrays: dict[int, Array], refusal: Exception
) -> bool:
    """Whether NumPy finds the same fault with arrays of these shapes and dtypes."""
    if any(array.dtype == np.bool for array in arrays.values()):
        # What a mask selects depends on its values.
        return False
    blanks = {key: np.zeros(array.shape, array.dtype) for key, array in arrays.items()}
    copied = [x.copy() if type(x) is np.ndarray else x for x in _substituted(args, blanks)]
    try:
        with np.errstate(all="ignore"):
            function(*copied, **_substituted(kwargs, blanks))
    except Exception as error:
        return isinstance(error, ValueError if isinstance(refusal, ValueError) else IndexError)
    return False
