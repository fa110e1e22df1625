"""Private copies of callables: functions, methods, partials and caches."""

import functools
import types
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core import graphs
from ..._graphs.scalars import looked_at
from .. import entries, origins, portable, precision, reasons
from ..live.gateways import PortableEntry
from . import containers, purity, tripwires, values
from .guards import Check, Path, Step, constant

if TYPE_CHECKING:
    from .snapshot import Snapshot

_CACHE = type(functools.cache(abs))
_LIBRARY_FUNCTIONS = (types.BuiltinFunctionType, type(np.sum))
# Wrappers, which are made again from these attributes.
_PARTS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
}


def _part(snapshot: "Snapshot", slot: int, owner: Any, name: str) -> Any:
    return snapshot.copy(
        Path(slot, Step.ATTRIBUTE, name, "self" if name == "__self__" else ""), getattr(owner, name)
    )


def copy(snapshot: "Snapshot", path: Path, real: Any) -> Any:
    """NotImplemented if it is no kind of callable that is known here."""
    kind = type(real)
    if portable.is_portable(real):
        return snapshot.remember(snapshot.share(path, real), PortableEntry(real))
    if kind is types.FunctionType:
        return _copy_function(snapshot, path, real)
    if kind is _CACHE:
        return _copy_cache(snapshot, path, real)
    if kind is types.BuiltinFunctionType and not isinstance(
        real.__self__, types.ModuleType | type | None
    ):
        return _copy_builtin_method(snapshot, path, real)
    # The functions of scipy.fft are uarray's.
    if (
        kind in _LIBRARY_FUNCTIONS
        or kind.__name__ == "cython_function_or_method"
        or kind.__module__ == "uarray"
    ):
        return copy_library_callable(snapshot, path, real)
    if (kind.__module__, kind.__name__) == ("numkern._compile.function", "CompiledFunction"):
        return _copy_compiled(snapshot, path, real)
    if hasattr(kind, "_numkern_parts"):
        return _copy_transform(snapshot, path, real)
    if kind not in _PARTS:
        return NotImplemented
    slot = snapshot.guards.add(path, Check.TYPE, kind)
    parts = [_part(snapshot, slot, real, name) for name in _PARTS[kind]]
    if kind is functools.partial:
        return snapshot.remember(real, functools.partial(parts[0], *parts[1], **parts[2]), slot)
    made = kind(*parts)
    if kind is functools.cached_property:
        made.attrname = real.attrname
    return made


def copy_library_callable(snapshot: "Snapshot", path: Path, real: Any) -> Any:
    snapshot.share(path, real)
    if purity.makes_generator(real):
        seen: Any = _seeded_only(snapshot, real)
    elif (stand_in := snapshot.output.stand_in_for(real)) is not None:
        seen = stand_in
    elif purity.is_pure(real):
        seen = entries.entry_for(real, takes_all=True)
    else:
        seen = snapshot.tripwire(f"{entries.module_of(real)}.{real.__name__}", real)
    return snapshot.remember(real, seen)


def _seeded_only(snapshot: "Snapshot", make: Any) -> Any:
    class Seeded:
        def __call__(self, seed: Any = None) -> Any:
            if seed is None:
                snapshot.trip(reasons.here("it makes a generator without a seed", reasons.DRAWS))
            return make(looked_at(seed))

        def __instancecheck__(self, instance: Any) -> bool:
            return isinstance(instance, make)

    return Seeded()


def _copy_function(snapshot: "Snapshot", path: Path, real: types.FunctionType) -> Any:
    module = real.__globals__.get("__name__")
    is_followed = origins.is_traced_into(origins.of_globals(real.__globals__), module)
    # `contextmanager` wraps the user's function in one of its own.
    if not is_followed and not (module == "contextlib" and real.__closure__):
        return copy_library_callable(snapshot, path, real)
    guards, code = snapshot.guards, real.__code__
    slot = guards.add(path, Check.FUNCTION, code, real.__globals__)
    snapshot.codes.append(code)
    closure = zip(code.co_freevars, real.__closure__ or (), strict=True)
    cells = [snapshot.cells.copy_of(cell, name, code) for name, cell in closure]
    names = snapshot.globals_for(real.__globals__) if is_followed else real.__globals__
    twin = types.FunctionType(
        code, names, real.__name__, None, tuple(c.cell for c in cells) or None
    )
    twin.__qualname__, twin.__module__, twin.__doc__ = (
        real.__qualname__,
        real.__module__,
        real.__doc__,
    )
    snapshot.remember(real, twin, slot)
    for position, cell in enumerate(cells):
        snapshot.cells.fill(Path(slot, Step.CELL, position, cell.name), cell)

    def part(step: Step, value: Any) -> Any:
        if value is None:
            guards.add(Path(slot, step, None), Check.ABSENT)
            return None
        return snapshot.copy(Path(slot, step, None), value)

    twin.__defaults__ = part(Step.DEFAULTS, real.__defaults__)
    twin.__kwdefaults__ = part(Step.KEYWORD_DEFAULTS, real.__kwdefaults__)
    if (members := part(Step.MEMBERS, real.__dict__ or None)) is None:
        snapshot.watched.append(containers.Watched(twin.__dict__, slot))
    else:
        twin.__dict__ = members
    return twin


def _copy_builtin_method(snapshot: "Snapshot", path: Path, method: Any) -> Any:
    slot = snapshot.guards.add(path, Check.TYPE, type(method))
    name = _part(snapshot, slot, method, "__name__")
    owner = _part(snapshot, slot, method, "__self__")
    if tripwires.is_tripwire(owner):
        return snapshot.tripwire(f"{entries.module_of(method)}.{name}", method)
    return getattr(owner, name)


def _copy_compiled(snapshot: "Snapshot", path: Path, compiled: Any) -> Any:
    """One compiled function is traced into another, unless it asks for a different device."""
    slot = snapshot.guards.add(path, Check.TYPE, type(compiled))
    device = _part(snapshot, slot, compiled, "_device")
    if device not in (None, snapshot.device):
        return snapshot.tripwire(f"a function that is compiled for {device}", compiled)
    inner = _part(snapshot, slot, compiled, "_function")
    if _part(snapshot, slot, compiled, "_allow_float32"):
        return precision.allowing_float32(inner)
    # A function, so that it binds as a method.
    return (
        inner
        if type(inner) is types.FunctionType
        else lambda *args, **kwargs: inner(*args, **kwargs)
    )


def _copy_transform(snapshot: "Snapshot", path: Path, real: Any) -> Any:
    """For what nk.grad and nk.custom_vjp give. The functions inside may refer to it."""
    kind = type(real)
    slot = snapshot.guards.add(path, Check.TYPE, kind)
    made = snapshot.remember(real, object.__new__(kind), slot)
    for name in kind._numkern_parts:
        setattr(made, name, _part(snapshot, slot, real, name))
    return made


def _copy_cache(snapshot: "Snapshot", path: Path, cache: Any) -> Any:
    """The real cache answers, and each call of a replay asks it again."""
    snapshot.share(path, cache)
    name, module = f"{cache.__name__}(...)", entries.module_of(cache)
    if not origins.is_traced_into(origins.of_module(module), module) and not purity.is_pure(cache):
        return snapshot.tripwire(name, cache)

    def ask(*args: Any, **kwargs: Any) -> Any:
        args = tuple(map(looked_at, args))
        if (
            not values.is_immutable((*args, *kwargs.values()))
            or cache.cache_parameters()["maxsize"] == 0
        ):
            snapshot.trip(reasons.here(f"it calls the cached function {name}", reasons.IMPURE))
        question = functools.partial(cache, *args, **kwargs)
        answer = graphs.untraced(question)
        source = snapshot.guards.add(constant(question), Check.NONE)
        return snapshot.copy(Path(source, Step.CALL, functools.partial.__call__, name), answer)

    return snapshot.remember(cache, ask)
