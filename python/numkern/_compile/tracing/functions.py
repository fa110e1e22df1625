"""Private copies of callables: functions, methods, partials and caches."""

import functools
import types
from typing import TYPE_CHECKING, Any

from ..._graphs.scalars import looked_at
from .. import entries, origins, reasons
from . import instances, purity, tripwires, values
from .guards import Check, Path, Step, constant

if TYPE_CHECKING:
    from .snapshot import Snapshot

_CACHE = type(functools.cache(abs))


def _part(snapshot: "Snapshot", slot: int, owner: Any, name: str) -> Any:
    return snapshot.copy(Path(slot, Step.ATTRIBUTE, name), getattr(owner, name))


def copy_callable(snapshot: "Snapshot", path: Path, value: Any) -> Any:
    """NotImplemented if it is no kind of callable that is known here."""
    kind = type(value)
    if kind is types.FunctionType:
        return _copy_function(snapshot, path, value)
    if kind is _CACHE:
        return _copy_cache(snapshot, path, value)
    if kind is types.BuiltinFunctionType and not isinstance(
        value.__self__, types.ModuleType | type | None
    ):
        return _copy_builtin_method(snapshot, path, value)
    if kind not in _PARTS and kind.__name__ != "CompiledFunction":
        return NotImplemented
    slot = snapshot.guards.add(path, Check.TYPE, kind)
    if kind not in _PARTS:
        return _copy_compiled(snapshot, slot, path, value)
    parts = [_part(snapshot, slot, value, name) for name in _PARTS[kind]]
    if kind is functools.partial:
        return snapshot.remember(value, functools.partial(parts[0], *parts[1], **parts[2]), slot)
    if kind is functools.cached_property:
        twin = functools.cached_property(parts[0])
        twin.attrname = value.attrname
        return twin
    return kind(*parts)


_PARTS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
}


def copy_library_callable(snapshot: "Snapshot", path: Path, value: Any) -> Any:
    snapshot.guards.add(path, Check.IDENTICAL, None, value)
    if purity.makes_generator(value):
        copy: Any = _seeded_only(snapshot, value)
    elif (stand_in := snapshot.output.stand_in_for(value)) is not None:
        copy = stand_in
    elif purity.is_pure(value):
        copy = entries.entry_for(value)
    else:
        copy = snapshot.tripwire(
            constant(value, f"{entries.module_of(value)}.{value.__name__}"), value
        )
    return snapshot.remember(value, copy)


def _seeded_only(snapshot: "Snapshot", make: Any) -> Any:
    class Seeded:
        def __call__(self, seed: Any = None) -> Any:
            if seed is None:
                snapshot.trip(reasons.here("it makes a generator without a seed", reasons.IMPURE))
            return make(looked_at(seed))

        def __instancecheck__(self, instance: Any) -> bool:
            return isinstance(instance, make)

    return Seeded()


def _copy_function(snapshot: "Snapshot", path: Path, real: types.FunctionType) -> Any:
    module = real.__globals__.get("__name__")
    is_followed = instances.is_traced_into(origins.of_globals(real.__globals__), module)
    # `contextmanager` wraps the user's function in one of its own.
    if not is_followed and not (module == "contextlib" and real.__closure__):
        return copy_library_callable(snapshot, path, real)
    guards, code = snapshot.guards, real.__code__
    slot = guards.add(path, Check.FUNCTION, code, real.__globals__)
    guards.require_distinct(slot)
    snapshot.codes.append(code)
    cells = [snapshot.cell_for(cell, name, code) for name, cell in _cells_of(real)]
    names = snapshot.globals_for(real.__globals__) if is_followed else real.__globals__
    twin = types.FunctionType(code, names, real.__name__, None, tuple(cells) or None)
    twin.__qualname__, twin.__module__, twin.__doc__ = (
        real.__qualname__,
        real.__module__,
        real.__doc__,
    )
    snapshot.remember(real, twin, slot)
    for position, (name, cell) in enumerate(_cells_of(real)):
        snapshot.fill_cell(Path(slot, Step.CELL, position, name), cell, cells[position], code)

    def part(step: Step, value: Any) -> Any:
        if value is None:
            guards.add(Path(slot, step, None), Check.ABSENT)
            return None
        return snapshot.copy(Path(slot, step, None), value)

    twin.__defaults__ = part(Step.DEFAULTS, real.__defaults__)
    twin.__kwdefaults__ = part(Step.KEYWORD_DEFAULTS, real.__kwdefaults__)
    twin.__dict__ = part(Step.MEMBERS, real.__dict__ or None) or snapshot.watch({}, slot)
    return twin


def _cells_of(function: types.FunctionType) -> list[tuple[str, types.CellType]]:
    return list(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def _copy_builtin_method(snapshot: "Snapshot", path: Path, method: Any) -> Any:
    slot = snapshot.guards.add(path, Check.TYPE, type(method))
    name = _part(snapshot, slot, method, "__name__")
    owner = _part(snapshot, slot, method, "__self__")
    return snapshot.tripwire(path, method) if tripwires.is_tripwire(owner) else getattr(owner, name)


def _copy_compiled(snapshot: "Snapshot", slot: int, path: Path, compiled: Any) -> Any:
    """One compiled function is traced into another, unless it asks for a different device."""
    if _part(snapshot, slot, compiled, "_device") not in (None, snapshot.device):
        return snapshot.tripwire(path, compiled)
    inner = _part(snapshot, slot, compiled, "_function")
    # A function, so that it binds as a method.
    return (
        inner
        if type(inner) is types.FunctionType
        else lambda *args, **kwargs: inner(*args, **kwargs)
    )


def _copy_cache(snapshot: "Snapshot", path: Path, cache: Any) -> Any:
    """The real cache answers, and each call of a replay asks it again."""
    snapshot.guards.add(path, Check.IDENTICAL, None, cache)
    name = f"{cache.__name__}(...)"
    if origins.of_module(
        entries.module_of(cache)
    ) is not origins.Origin.USER and not purity.is_pure(cache):
        return snapshot.tripwire(path, cache)

    def ask(*args: Any, **kwargs: Any) -> Any:
        args = tuple(map(looked_at, args))
        if (
            not values.is_immutable((*args, *kwargs.values()))
            or cache.cache_parameters()["maxsize"] == 0
        ):
            snapshot.trip(reasons.here(f"it calls the cached function {name}", reasons.IMPURE))
        question = functools.partial(cache, *args, **kwargs)
        answer = snapshot.untraced(question)
        source = snapshot.guards.add(constant(question), Check.NONE)
        return snapshot.copy(Path(source, Step.CALL, functools.partial.__call__, name), answer)

    return snapshot.remember(cache, ask)
