"""What a live call puts in place of libraries' modules, functions and generators.

The function's own code runs, on its real globals, so that is the only way to have its `np.zeros`
made on the device and its C extensions given real arrays. NumPy itself is never changed. On any
other thread a gateway does what the real object does, and it is gone when the last call ends.
"""

import functools
import importlib
import operator
import os
import sys
import threading
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ..._core import calls
from .. import entries, host, origins, portable
from ..entries import Entry
from ..origins import Origin

# For each place that holds a gateway: how many calls rely on it, the real object and the gateway.
_installed: dict[tuple[int, str | None], list[Any]] = {}
# Keeps that and the places in step. It is re-entrant, since a finalizer may make a call too.
_lock = threading.RLock()
if hasattr(os, "fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )

_FUNCTION_TYPES = frozenset(map(type, (np.add, np.sum, np.zeros, np.ones)))

Slot = tuple[Any, str | None]


class ModuleGateway(types.ModuleType):
    _numkern_origin = Origin.GATEWAY

    def __init__(self, module: types.ModuleType, takes_all: bool) -> None:
        super().__init__(module.__name__, module.__doc__)
        vars(self).update(_target=module, _gateways={}, _takes_all=takes_all)

    def __getattr__(self, name: str) -> Any:
        member = self._member(name)
        if not name.startswith("_"):
            setattr(ModuleGateway, name, _KnownName(name))
        return member

    def _member(self, name: str) -> Any:
        value = getattr(self._target, name)
        known = self._gateways.get(name)
        if known is None or known[0] is not value:
            make = _gateway_for_function if type(value) in _FUNCTION_TYPES else gateway_for
            known = self._gateways[name] = value, make(value, self._takes_all)
        if known[1] is value:
            vars(self)[name] = value
        return known[1] if calls.is_inside() else value

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self).pop(name, None)
        setattr(self._target, name, value)

    def __dir__(self) -> list[str]:
        return dir(self._target)

    def __eq__(self, other: object) -> bool:
        return behind_gateway(other) is self._target

    def __hash__(self) -> int:
        return hash(self._target)

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)


class _KnownName:
    """Finds a gateway's member without the failed look-up that precedes `__getattr__`.

    Python words an error for that, which takes longer than a small operation.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, gateway: ModuleGateway | None, kind: type) -> Any:
        return self if gateway is None else gateway._member(self._name)


class _GeneratorFactory(Entry):
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        made = self._target(*map(behind_gateway, args), **kwargs)
        return gateway_for(made) if calls.is_inside() else made


class PortableEntry(Entry):
    """For a function that works on any library's arrays, and so needs no trip to the host."""

    def __init__(self, function: types.FunctionType) -> None:
        super().__init__(function, f"{function.__module__}.{function.__name__}")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not calls.is_inside():
            return self._target(*args, **kwargs)
        result = portable.call(self._name, self._target, args, kwargs)
        if type(result) is types.ModuleType:
            return as_global(result, sys._getframe(1).f_globals)
        return result


def as_global(module: types.ModuleType, caller: dict[str, Any]) -> Any:
    """A compiled function has its own view of a module, which guards it and makes arrays."""
    if not calls.is_inside():
        return module
    if (tracer := host.thread.tracer) is not None:
        return tracer.view_of(module, caller)
    return gateway_for(module) if origins.of_globals(caller) is Origin.USER else module


@functools.cache
def _generator_class(kind: type) -> type:
    """A subclass, so that it is a generator to C code too. Both draw from one bit generator."""

    def delegate(name: str) -> Callable[..., Any]:
        label = f"numpy.random.{kind.__name__}.{name}"

        def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            draw = getattr(self._target, name)
            return (
                host.call(label, draw, args, kwargs) if calls.is_inside() else draw(*args, **kwargs)
            )

        return method

    methods = [name for name in dir(kind) if name[0] != "_" and callable(getattr(kind, name))]
    members: dict[str, Any] = {name: delegate(name) for name in methods}
    members["_numkern_origin"] = Origin.GATEWAY
    members["__reduce__"] = lambda self: (operator.getitem, ((self._target,), 0))
    return type(kind.__name__, (kind,), members)


def is_generator(value: Any) -> bool:
    return type(value).__name__ in ("Generator", "RandomState") and (
        origins.of_class(type(value)) is Origin.GENERATOR
    )


def gateway_for(value: Any, takes_all: bool = False) -> Any:
    """The value itself if it needs none. `takes_all` is as for `entry_for`."""
    if type(value) is types.ModuleType:
        is_foreign = origins.of_module(value.__name__) is Origin.LIBRARY
        is_strict = value.__name__ in entries.STRICT_MODULES
        return ModuleGateway(value, takes_all) if is_foreign or is_strict else value
    if is_generator(value):
        kind: Any = type(value)
        gateway = _generator_class(kind)(value._bit_generator)
        gateway._target = value
        return gateway
    if portable.is_portable(value):
        return PortableEntry(value)
    entry = entries.entry_for(value, takes_all)
    if entry is not value and entry._name.endswith("random.default_rng"):
        return _GeneratorFactory(value, entry._name)
    return entry


# Each call has new gateways for modules, but those of functions hold no state.
_gateway_for_function = functools.lru_cache(maxsize=1024)(gateway_for)


def behind_gateway(value: Any) -> Any:
    return (
        value._target if getattr(type(value), "_numkern_origin", None) is Origin.GATEWAY else value
    )


def _load(holder: Any, name: str | None) -> Any:
    try:
        return holder.cell_contents if name is None else holder.get(name)
    except ValueError:
        return None


def _store(holder: Any, name: str | None, value: Any) -> None:
    if name is None:
        holder.cell_contents = value
    else:
        holder[name] = value


def _mark(name: str | None) -> str:
    return f"is {name}"


def marks_of_comparisons(
    function: types.FunctionType, compared: Iterable[tuple[str, ...]]
) -> Iterator[str]:
    """Names for the places that must keep their real objects, since `is` would tell a gateway."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    for root, *attributes in compared:
        slot = (cells[root], None) if root in cells else (function.__globals__, root)
        value = behind_gateway(_load(*slot))
        for name in attributes:
            value = vars(value).get(name) if type(value) is types.ModuleType else None
        if gateway_for(value) is not value:
            yield _mark(slot[1])


def install(reach: calls.Reach, make: Callable[[Any], Any], installed: list[Slot]) -> None:
    """Puts gateways in globals and cells. Each is added to `installed`, for `remove`."""
    with _lock:
        for holder, name in reach.library_slots:
            value = _load(holder, name)
            entry = _installed.get((id(holder), name))
            if entry is None or entry[2] is not value:
                gateway = make(value)
                if gateway is value or reach.names(_mark(name)):
                    continue
                users = 0 if entry is None else entry[0]
                entry = _installed[id(holder), name] = [users, value, gateway]
            entry[0] += 1
            installed.append((holder, name))
            _store(holder, name, entry[2])


def remove(installed: list[Slot]) -> None:
    with _lock:
        while installed:
            holder, name = installed.pop()
            entry = _installed.get((id(holder), name))
            if entry is None:
                continue
            entry[0] -= 1
            if entry[0] <= 0:
                _installed.pop((id(holder), name), None)
                if _load(holder, name) is entry[2]:
                    _store(holder, name, entry[1])


def is_installed(holder: Any, name: Any) -> bool:
    """Whether a call that is still running relies on the gateway there."""
    return (id(holder), name) in _installed
