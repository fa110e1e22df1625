"""Gives real arrays to the methods and classes of libraries that inspect their arguments.

A gateway can stand for a function, but not for `df[mask]` or `scaler.fit(x)`, and pandas, xarray or
scikit-learn may treat a stand-in as something other than an array. So while a function that can
reach such a library runs, Python's profile hook replaces the arguments of each call into it.
"""

import inspect
import sys
import types
from typing import Any

from ..._core import calls
from .. import origins
from ..origins import Origin

_ARGUMENT_COLLECTORS = (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS)


def _on_event(frame: types.FrameType, event: str, _: Any) -> None:
    if event != "call" or frame.f_back is None:
        return
    if origins.of_globals(frame.f_back.f_globals) is not Origin.USER:
        return
    module, code = frame.f_globals.get("__name__"), frame.f_code
    if not origins.is_framework(origins.of_globals(frame.f_globals), module):
        return
    count = code.co_argcount + code.co_kwonlyargcount
    count += sum(bool(code.co_flags & flag) for flag in _ARGUMENT_COLLECTORS)
    arguments = frame.f_locals
    label = f"{module}.{code.co_qualname}"
    # A decorator's wrapper is known to the user by the name of the function inside.
    for inner in map(arguments.get, code.co_freevars if "<locals>" in label else ()):
        if type(inner) is types.FunctionType:
            label = f"{inner.__module__}.{inner.__qualname__}"
    for name in code.co_varnames[:count]:
        if name in arguments:
            arguments[name] = calls.lend_all(label, arguments[name])


class Watch:
    """A context manager. Where a profiler has that hook, it uses the trace hook.

    A profiler written in C cannot be called from Python, or put back once it is replaced. A
    debugger's or a coverage tool's trace function can, and so goes on running behind ours.
    """

    def __enter__(self) -> None:
        self._has_profile_hook = sys.getprofile() is None
        self._has_trace_hook = sys.getprofile() not in (None, _on_event)
        if self._has_profile_hook:
            sys.setprofile(_on_event)
        elif self._has_trace_hook:
            self._tracer = sys.gettrace()
            sys.settrace(self._on_trace)

    def _on_trace(self, frame: types.FrameType, event: Any, argument: Any) -> Any:
        _on_event(frame, event, argument)
        if self._tracer is None:
            return None
        local_tracer = self._tracer(frame, event, argument)
        # coverage.py takes the hook back whenever it is called.
        if sys.gettrace() is self._tracer:
            sys.settrace(self._on_trace)
        return local_tracer

    def __exit__(self, *_: object) -> None:
        if self._has_profile_hook and sys.getprofile() is _on_event:
            sys.setprofile(None)
        elif self._has_trace_hook and sys.gettrace() == self._on_trace:
            sys.settrace(self._tracer)
