"""Private copies of classes, which take each member on first use."""

import abc
import enum
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..._graphs.trees import is_named_tuple
from ..._quantized import Quantized
from .. import bytecode, origins
from ..origins import Origin
from . import functions, values
from .guards import Check, Path, Step, constant
from .values import ABSENT

if TYPE_CHECKING:
    from .snapshot import Snapshot

# Python keeps these for each class itself. The last would run again for each copy of a subclass.
_MACHINERY = frozenset(
    {
        "__dict__",
        "__weakref__",
        "_abc_impl",
        "__abstractmethods__",
        "__slotnames__",
        "__init_subclass__",
    }
)
# These describe the class, and are needed to make it or are read from its namespace directly.
_DESCRIPTIONS = frozenset(
    """__module__ __doc__ __slots__ __orig_bases__ __parameters__ __type_params__ __annotations__
    __annotate_func__ __annotations_cache__ __firstlineno__ __static_attributes__ __match_args__
    __dataclass_fields__ __dataclass_params__ __protocol_attrs__ _is_protocol _fields
    _field_defaults""".split()  # noqa: SIM905
)
_PLAIN_BASES = (object, dict, list, tuple, types.SimpleNamespace)
_INTERFACES = ("abc", "argparse", "collections.abc", "contextlib", "typing")


def is_copied(kind: type) -> bool:
    if kind is Quantized:
        return True
    origin = origins.of_class(kind)
    if origin is not Origin.USER and origins.of_module(str(kind.__module__)) is Origin.STANDARD:
        return False
    return origins.is_written_in_python(kind) and origins.is_traced_into(origin, kind.__module__)


def can_be_copied(kind: type) -> bool:
    return (type(kind) in (type, abc.ABCMeta) or type(kind).__module__ == "typing") and all(
        is_copied(base) or base in _PLAIN_BASES or base.__module__ in _INTERFACES
        for base in kind.__mro__
    )


def is_namespace(kind: type) -> bool:
    """The standard library's bags of attributes."""
    return kind is types.SimpleNamespace or (kind.__module__, kind.__name__) == (
        "argparse",
        "Namespace",
    )


def _own_functions(kind: type) -> list[types.FunctionType]:
    members = [m for base in kind.__mro__ if is_copied(base) for m in vars(base).values()]
    parts = [getattr(m, "__func__", None) or getattr(m, "fget", None) or m for m in members]
    return [
        part
        for part in parts
        if type(part) is types.FunctionType and part.__name__ != "__annotate__"
        if origins.of_globals(part.__globals__) is not Origin.STANDARD
        if not part.__globals__.get("__name__", "").startswith("namedtuple_")
    ]


def is_bare_named_tuple(kind: type) -> bool:
    return is_named_tuple(kind) and kind.__dictoffset__ == 0 and not _own_functions(kind)


def is_shared(kind: type) -> bool:
    """Exceptions need no copy, nor do enums and named tuples whose methods read no state."""
    if not issubclass(kind, enum.Enum):
        return issubclass(kind, BaseException) or is_bare_named_tuple(kind)
    return all(values.is_immutable(member.value) for member in kind) and all(
        isinstance(function.__globals__[name], types.ModuleType | enum.EnumType)
        for function in _own_functions(kind)
        for name in bytecode.names_in(function.__code__).used & function.__globals__.keys()
    )


class _LazyMember:
    """A class's attribute, until it is first read."""

    def __init__(self, owner: "_ClassCopy", name: str) -> None:
        self._owner = owner
        self._name = name

    def __get__(self, instance: Any, kind: type | None = None) -> Any:
        value = self._owner.load(self._name)
        bind = getattr(type(value), "__get__", None)
        return value if bind is None else bind(value, instance, kind)


def _is_pythons_own(name: str, value: Any) -> bool:
    return name in _MACHINERY or name in _DESCRIPTIONS or type(value) is types.MemberDescriptorType


class _ClassCopy:
    def __init__(self, snapshot: "Snapshot", real: type, bases: list[type]) -> None:
        self._snapshot = snapshot
        self.real = real
        path = constant(real, real.__name__)
        self._slot = snapshot.guards.add(path, Check.KEYS, type(real), tuple(vars(real)))
        namespace = {name: value for name, value in vars(real).items() if name in _DESCRIPTIONS}
        self.copy: type = type(real)(real.__name__, tuple(bases), namespace)
        self.copy.__qualname__ = real.__qualname__
        self._loaded: dict[str, Any] = {}

    def fill(self) -> None:
        """After it is known by its class, since methods may refer to that."""
        for name, value in list(vars(self.real).items()):
            if _is_pythons_own(name, value):
                continue
            # Python looks at these in the namespace, without asking them to bind.
            if value is None or hasattr(type(value), "__set__"):
                self.load(name)
            else:
                self._set(name, _LazyMember(self, name))

    def _set(self, name: str, value: Any) -> None:
        self._loaded[name] = value
        type.__setattr__(self.copy, name, value)

    def load(self, name: str) -> Any:
        path = Path(self._slot, Step.ITEM, name, f".{name}")
        self._set(name, self._snapshot.copy(path, vars(self.real)[name]))
        return self._loaded[name]

    def changed_name(self) -> str | None:
        now = vars(self.copy)
        for name in [*now, *self._loaded]:
            first, last = self._loaded.get(name, ABSENT), now.get(name, ABSENT)
            if not _is_pythons_own(name, last) and not self._snapshot.is_unchanged(first, last):
                return name
        return None


class Classes:
    def __init__(self, snapshot: "Snapshot") -> None:
        self._snapshot = snapshot
        self._copies: dict[type, _ClassCopy] = {}

    def copy(self, path: Path, real: type) -> Any:
        """What the function sees of a class that it names."""
        snapshot = self._snapshot
        if not is_copied(real):
            return functions.copy_library_callable(snapshot, path, real)
        snapshot.share(path, real)
        if is_shared(real) or real is Quantized:
            return real
        if not can_be_copied(real):
            return snapshot.remember(real, snapshot.tripwire(f"the class {real.__name__}", real))
        return self.copy_of(real)

    def copy_of(self, real: type) -> type:
        if real not in self._copies:
            copied = [self.copy_of(base) for base in real.__bases__ if is_copied(base)]
            shared = [base for base in real.__bases__ if base is not object and not is_copied(base)]
            # Filling a base may have come to this class already.
            if real not in self._copies:
                bases = [*copied, self._snapshot.instances.base, *shared]
                # numkern's own functions make and expect the real one.
                bases += [real] if real is Quantized else []
                record = self._copies[real] = _ClassCopy(self._snapshot, real, bases)
                if real is not Quantized:
                    self._snapshot.remember(real, record.copy)
                record.fill()
        return self._copies[real].copy

    def real_class(self, kind: type) -> type:
        return next((real for real, record in self._copies.items() if record.copy is kind), kind)

    def changes(self) -> Iterator[tuple[str, str]]:
        for record in list(self._copies.values()):
            if (name := record.changed_name()) is not None:
                yield f"{record.real.__name__}.{name}", name
