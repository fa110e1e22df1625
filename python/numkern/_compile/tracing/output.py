"""Printing, logging and appending while a function is traced.

None of them stops a replay. They are held back until the trace is kept, since a trace that is
dropped is followed by a live call, which does them itself.
"""

import builtins
import collections
import contextlib
import functools
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from ..._graphs.scalars import TracedScalar
from .. import bytecode, reasons
from ..reasons import Reason
from . import tripwires, values
from .guards import Check, Path

if TYPE_CHECKING:
    from .snapshot import Snapshot

_LOG_LEVELS = ("debug", "info", "warning", "error", "critical", "exception", "log")


class Sinks:
    """Stand-ins for the lists that the code which reads them only appends to."""

    def __init__(self, snapshot: "Snapshot") -> None:
        self._snapshot = snapshot
        # By the id of each list: its sink and its slot.
        self._made: dict[int, tuple[_Sink, int]] = {}

    def fits(self, name: str, value: Any, reader: types.CodeType | None) -> bool:
        return (
            type(value) in (list, collections.deque)
            and reader is not None
            and name in bytecode.names_in(reader).only_appended
            and not self._snapshot.has_copied(value)
        )

    def make(self, path: Path, target: list[Any]) -> "_Sink":
        snapshot = self._snapshot
        if id(target) not in self._made:
            slot = snapshot.guards.add(path, Check.TYPE, type(target))
            snapshot.guards.require_distinct(slot)
            text = f"it appends an array or an object to {snapshot.guards.spell(slot)}"
            sink = _Sink(
                target,
                snapshot.output,
                lambda: snapshot.trip(reasons.here(text, reasons.CHANGES_STATE)),
            )
            self._made[id(target)] = sink, slot
        return self._made[id(target)][0]

    def changes(self) -> Iterator[tuple[str, str]]:
        """Appending is a change after all if other code has read the list."""
        guards = self._snapshot.guards
        for sink, slot in self._made.values():
            if sink.is_used and self._snapshot.has_copied(sink.target):
                yield guards.spell(slot), guards.last_name(slot)

    def release(self) -> None:
        for sink, _ in self._made.values():
            vars(sink).clear()


class _Sink:
    def __init__(self, target: list[Any], output: "Output", trip: Callable[[], NoReturn]) -> None:
        self.target = target
        self.is_used = False
        self._output = output
        self._trip = trip

    def append(self, value: Any) -> None:
        self.is_used = True
        self._output.held.append(functools.partial(self.target.append, self._plain(value)))

    def _plain(self, value: Any) -> Any:
        kind = type(value)
        if kind is TracedScalar:
            return value._value
        if kind is tuple or kind is list:
            return kind(map(self._plain, value))
        if kind is dict:
            return {self._plain(key): self._plain(item) for key, item in value.items()}
        return value if values.is_immutable(value) else self._trip()


class Output:
    def __init__(self, trip: Callable[[Reason], NoReturn]) -> None:
        self.held: list[Callable[[], Any]] = []
        # These are given at every replay, since a filter may turn one into an error.
        self.warnings: list[Callable[[], None]] = []
        self._trip = trip
        self._catches = 0

    def detach(self) -> None:
        """The tracer holds this object, so keeping its `trip` would make a cycle."""
        del self._trip

    def release(self) -> None:
        held, self.held = self.held, []
        for action in held:
            action()

    def stand_in_for(self, function: Any) -> Callable[..., Any] | None:
        if function is builtins.print:
            return self._print
        if function is warnings.warn:
            return self._warn
        if function is warnings.catch_warnings:
            return self._catch_warnings
        if function in (warnings.simplefilter, warnings.filterwarnings):
            return self._filter_warnings
        logging = sys.modules.get("logging")
        if logging is None or getattr(function, "__module__", None) != "logging":
            return None
        if function is logging.getLogger:
            return lambda *name: self.logger(logging.getLogger(*name))
        name: str = getattr(function, "__name__", "")
        if name not in _LOG_LEVELS:
            return None
        # A method stays as it is, since it will be given one of our loggers.
        is_method = vars(logging).get(name) is not function
        found: Callable[..., Any] = (
            function if is_method else getattr(self.logger(logging.root, logging.basicConfig), name)
        )
        return found

    def logger(self, real: Any, prepare: Callable[[], Any] = lambda: None) -> Any:
        def handle(record: Any) -> None:
            # Formatted now, which reads any traced value in it.
            record.msg, record.args = record.getMessage(), ()
            self.held += prepare, functools.partial(real.handle, record)

        twin = object.__new__(type(real))
        vars(twin).update(vars(real), handle=handle)
        return twin

    def _print(self, *items: Any, file: Any = None, **options: Any) -> None:
        if tripwires.is_tripwire(file) and tripwires.original_of(file) in (sys.stdout, sys.stderr):
            file = tripwires.original_of(file)
        elif file is not None:
            return print(*items, file=file, **options)
        self.held.append(functools.partial(print, *map(str, items), file=file, **options))

    def _warn(self, message: Any, category: Any = None, stacklevel: int = 1) -> None:
        if not isinstance(message, Warning):
            message = (category or UserWarning)(message)
        self.warn_at(sys._getframe(1), message)

    def warn_at(self, frame: types.FrameType, message: Warning) -> None:
        if self._catches:
            self._trip(reasons.here("it catches a warning of its own", reasons.REWRITE))
        # A warning whose module is None would be dropped.
        place = (
            frame.f_code.co_filename,
            frame.f_lineno,
            frame.f_globals.get("__name__", "<string>"),
        )
        self.warnings.append(functools.partial(warnings.warn_explicit, message, None, *place, {}))

    @contextlib.contextmanager
    def _catch_warnings(self, record: bool = False, **_: Any) -> Iterator[None]:
        """Kernels give no warnings, so there is nothing to filter."""
        if record:
            self._trip(reasons.here("it records warnings", reasons.REWRITE))
        self._catches += 1
        try:
            yield
        finally:
            self._catches -= 1

    def _filter_warnings(self, *args: Any, **kwargs: Any) -> None:
        if not self._catches:
            self._trip(reasons.here("it changes the filters of warnings", reasons.CHANGES_STATE))
