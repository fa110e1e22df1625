"""Private copies of classes and of their instances, which take each attribute on first use."""

import abc
import contextlib
import sys
import types
from typing import TYPE_CHECKING, Any

from .. import origins
from .guards import Check, Path, Step, constant

if TYPE_CHECKING:
    from .snapshot import Snapshot

# Python keeps these for each class itself.
_MACHINERY = frozenset(
    {"__dict__", "__weakref__", "_abc_impl", "__abstractmethods__", "__slotnames__"}
    # It would run again for each copy of a subclass.
    | {"__init_subclass__"}
)
# These describe the class, and are needed to make it or are read from its namespace directly.
_DESCRIPTIONS = frozenset(
    """__module__ __doc__ __slots__ __orig_bases__ __parameters__ __type_params__ __annotations__
    __annotate_func__ __annotations_cache__ __firstlineno__ __static_attributes__ __match_args__
    __dataclass_fields__ __dataclass_params__ __protocol_attrs__ _is_protocol _fields
    _field_defaults""".split()  # noqa: SIM905
)
# Reading one of these reads every attribute.
_WHOLE = frozenset({"__dict__", "__dir__", "__getstate__", "__reduce__", "__reduce_ex__"})
_CONTAINER_BASES = (dict, list, tuple)
_PLAIN_BASES = (object, *_CONTAINER_BASES)
_INTERFACES = ("abc", "argparse", "collections.abc", "contextlib", "typing")
ABSENT = object()


def is_traced_into(namespace_origin: origins.Origin, module: object) -> bool:
    """Whether a trace follows Python code there: the user's, and that of small libraries."""
    if namespace_origin is origins.Origin.LIBRARY:
        return origins.package_of(module) not in origins.FRAMEWORKS
    return namespace_origin is origins.Origin.USER


def is_copied(kind: type) -> bool:
    if kind.__module__ == "numkern._quantized":
        return True
    is_standard = origins.of_module(str(kind.__module__)) is origins.Origin.STANDARD
    origin = origins.of_class(kind)
    if is_standard and origin is not origins.Origin.USER:
        return False
    return origins.is_written_in_python(kind) and is_traced_into(origin, kind.__module__)


def can_be_copied(kind: type) -> bool:
    return (type(kind) in (type, abc.ABCMeta) or type(kind).__module__ == "typing") and all(
        is_copied(base)
        or base in _PLAIN_BASES
        or is_namespace(base)
        or base.__module__ in _INTERFACES
        for base in kind.__mro__
    )


def is_namespace(kind: type) -> bool:
    return kind is types.SimpleNamespace or (kind.__module__, kind.__name__) == (
        "argparse",
        "Namespace",
    )


class _LazyMember:
    """A class's attribute, until it is first read."""

    def __init__(self, owner: "ClassCopy", name: str) -> None:
        self._owner = owner
        self._name = name

    def __get__(self, instance: Any, kind: type | None = None) -> Any:
        value = self._owner.load(self._name)
        bind = getattr(type(value), "__get__", None)
        return value if bind is None else bind(value, instance, kind)


class ClassCopy:
    def __init__(self, snapshot: "Snapshot", real: type, bases: list[type]) -> None:
        self._snapshot = snapshot
        self.real = real
        names = tuple(vars(real))
        self._slot = snapshot.guards.add(
            constant(real, real.__name__), Check.KEYS, type(real), names
        )
        namespace = {name: value for name, value in vars(real).items() if name in _DESCRIPTIONS}
        self.copy: type = type(real)(real.__name__, tuple(bases), namespace)
        self.copy.__qualname__ = real.__qualname__
        self._loaded: dict[str, Any] = {}

    def fill(self) -> None:
        """After it is known by its class, since methods may refer to that."""
        for name, value in list(vars(self.real).items()):
            kind = type(value)
            if name in _MACHINERY or name in _DESCRIPTIONS or kind is types.MemberDescriptorType:
                continue
            if value is None or hasattr(kind, "__set__"):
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
            is_own = type(now.get(name)) is types.MemberDescriptorType
            if name in _MACHINERY or name in _DESCRIPTIONS or is_own:
                continue
            if not self._snapshot.is_unchanged(
                self._loaded.get(name, ABSENT), now.get(name, ABSENT)
            ):
                return name
        return None


def slots_of(kind: type) -> dict[str, Any]:
    return {
        name: member
        for base in reversed(kind.__mro__)
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if type(member) is types.MemberDescriptorType
    }


def attributes_of(instance: Any) -> dict[str, Any]:
    """Those that it holds itself, read without running any of its class's code."""
    found: dict[str, Any] = {}
    with contextlib.suppress(AttributeError):
        found.update(object.__getattribute__(instance, "__dict__"))
    for name, slot in slots_of(type(instance)).items():
        with contextlib.suppress(AttributeError):
            found[name] = slot.__get__(instance)
    return found


def set_attribute(instance: Any, name: str, value: Any) -> None:
    slot = getattr(type(instance), name, None) if hasattr(type(instance), "__slots__") else None
    if type(slot) is types.MemberDescriptorType:
        slot.__set__(instance, value)
    else:
        object.__getattribute__(instance, "__dict__")[name] = value


class InstanceCopy:
    def __init__(self, snapshot: "Snapshot", real: Any, copy: Any, slot: int) -> None:
        self._snapshot = snapshot
        self._real = attributes_of(real)
        self._slots = slots_of(type(real))
        self._has_dict = type(real).__dictoffset__ != 0
        self.copy = copy
        self.slot = self._members = slot
        if self._has_dict and isinstance(real, dict):
            self._members = snapshot.guards.add(Path(slot, Step.ATTRIBUTE, "__dict__"), Check.NONE)
        self._loaded: dict[str, Any] = {}
        self._is_whole = False

    def load(self, name: str, reader: types.CodeType | None) -> Any:
        """Gives a sink if the attribute is to be one."""
        if name in _WHOLE:
            self.load_all()
        if name in self._loaded or self._is_whole or not (self._has_dict or name in self._slots):
            return None
        if name in self._slots:
            path = Path(self.slot, Step.DESCRIPTOR, self._slots[name], f".{name}")
        else:
            path = Path(self._members, Step.ITEM, name, f".{name}")
        value = self._real.get(name, ABSENT)
        if sink := self._snapshot.sink_for(path, value, reader):
            return sink
        self._loaded[name] = value
        if value is ABSENT:
            self._snapshot.guards.add(path, Check.ABSENT)
            return None
        self._loaded[name] = self._snapshot.copy(path, value)
        if name not in attributes_of(self.copy):
            set_attribute(self.copy, name, self._loaded[name])
        return None

    def load_all(self) -> None:
        if self._is_whole:
            return
        for name in (*self._real, *self._slots):
            self.load(name, None)
        self._is_whole = True
        if self._has_dict:
            names = tuple(name for name in self._real if name not in self._slots)
            self._snapshot.guards.add(
                Path(self.slot, Step.ATTRIBUTE, "__dict__"), Check.KEYS, dict, names
            )
            # They were added in the order of their first use.
            members = object.__getattribute__(self.copy, "__dict__")
            for name in [*names, *(name for name in members if name not in names)]:
                if name in members:
                    members[name] = members.pop(name)

    def changed_name(self) -> str | None:
        now = attributes_of(self.copy)
        for name in [*now, *self._loaded]:
            self.load(name, None)
            if not self._snapshot.is_unchanged(
                self._loaded.get(name, ABSENT), now.get(name, ABSENT)
            ):
                return name
        return None


def shell_class(copies: dict[int, InstanceCopy]) -> type:
    """The base of every copied class. `copies` is by the id of each copied instance."""

    def load(instance: Any, name: str, reader: types.CodeType | None = None) -> Any:
        record = copies.get(id(instance))
        return None if record is None or name == "__class__" else record.load(name, reader)

    class Shell:
        __slots__ = ()

        def __getattribute__(self, name: str) -> Any:
            return load(self, name, sys._getframe(1).f_code) or super().__getattribute__(name)

        def __setattr__(self, name: str, value: Any) -> None:
            load(self, name)
            super().__setattr__(name, value)

        def __delattr__(self, name: str) -> None:
            load(self, name)
            super().__delattr__(name)

    return Shell
