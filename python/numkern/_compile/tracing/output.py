"""Printing, logging and appending while a function is traced.

None of them stops a replay. They are held back until the trace is kept, since a trace that is
dropped is followed by a live call, which does them itself.
"""

import builtins
import functools
import sys
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

from ..._graphs.scalars import TracedScalar
from . import tripwires, values

_LOG_LEVELS = ("debug", "info", "warning", "error", "critical", "exception", "log")


class Sink:
    """Stands for a list that the code only appends to."""

    def __init__(self, target: list[Any], output: "Output", trip: Callable[[], NoReturn]) -> None:
        self._target = target
        self._output = output
        self._trip = trip

    def append(self, value: Any) -> None:
        self._output.held.append(functools.partial(self._target.append, self._plain(value)))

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
    def __init__(self) -> None:
        self.held: list[Callable[[], Any]] = []

    def release(self) -> None:
        for action in self.held:
            action()

    def stand_in_for(self, function: Any) -> Callable[..., Any] | None:
        if function is builtins.print:
            return self._print
        if function is warnings.warn:
            return self._warn
        logging = sys.modules.get("logging")
        if logging is None or getattr(function, "__module__", None) != "logging":
            return None
        if function is logging.getLogger:
            return lambda *name: self.logger(logging.getLogger(*name))
        if function.__name__ not in _LOG_LEVELS:
            return None
        if vars(logging).get(function.__name__) is not function:
            # A method, which will be given one of our loggers.
            return function  # type: ignore[no-any-return]
        return getattr(self.logger(logging.root, logging.basicConfig), function.__name__)  # type: ignore[no-any-return]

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
        frame = sys._getframe(1)
        place = frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__")
        self.held.append(functools.partial(warnings.warn_explicit, message, None, *place))
