"""Private copies of instances, which take each attribute on first use."""

import contextlib
import enum
import sys
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import classes, containers
from .guards import Check, Path, Step
from .values import ABSENT

if TYPE_CHECKING:
    from .snapshot import Snapshot

# Reading one of these reads every attribute.
_WHOLE = frozenset({"__dict__", "__dir__", "__getstate__", "__reduce__", "__reduce_ex__"})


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


class _InstanceCopy:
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
        if self._snapshot.sinks.fits(name, value, reader):
            return self._snapshot.sinks.make(path, value)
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


def _base_class(copies: dict[int, _InstanceCopy]) -> type:
    def load(instance: Any, name: str, reader: types.CodeType | None = None) -> Any:
        record = copies.get(id(instance))
        return None if record is None or name == "__class__" else record.load(name, reader)

    class Copied:
        __slots__ = ()

        def __getattribute__(self, name: str) -> Any:
            return load(self, name, sys._getframe(1).f_code) or super().__getattribute__(name)

        def __setattr__(self, name: str, value: Any) -> None:
            load(self, name)
            super().__setattr__(name, value)

        def __delattr__(self, name: str) -> None:
            load(self, name)
            super().__delattr__(name)

    return Copied


class Instances:
    def __init__(self, snapshot: "Snapshot") -> None:
        self._snapshot = snapshot
        # By the id of each copy.
        self._copies: dict[int, _InstanceCopy] = {}
        # Of every copied class. It has an attribute copied just before the function first uses it.
        self.base = _base_class(self._copies)
        self._namespaces: dict[type, type] = {}

    def copy(self, path: Path, real: Any, is_argument: bool) -> Any:
        snapshot, kind = self._snapshot, type(real)
        if isinstance(real, enum.Enum) and classes.is_shared(kind):
            return snapshot.share(path, real)
        if classes.is_namespace(kind):
            if kind not in self._namespaces:
                self._namespaces[kind] = type(kind.__name__, (self.base, kind), {})
            own_kind = self._namespaces[kind]
        elif classes.is_copied(kind) and classes.can_be_copied(kind):
            own_kind = snapshot.classes.copy_of(kind)
            # Its class may hold it.
            if snapshot.has_copied(real):
                return snapshot.copy(path, real)
        else:
            return snapshot.unknown(path, real)
        if isinstance(real, dict | list | tuple):
            copy = containers.copy(snapshot, path, real, own_kind, is_argument)
        else:
            maker: Any = (
                types.SimpleNamespace if isinstance(real, types.SimpleNamespace) else object
            )
            slot = snapshot.guards.add(path, Check.TYPE, kind)
            copy = snapshot.remember(real, maker.__new__(own_kind), slot)
        record = self._copies[id(copy)] = _InstanceCopy(
            snapshot, real, copy, snapshot.slots[id(copy)]
        )
        # Code that reads attributes in its own way would pass ours by.
        own_code = [vars(base) for base in kind.__mro__ if classes.is_copied(base)]
        if any("__getattribute__" in members for members in own_code):
            record.load_all()
        return copy

    def changes(self) -> Iterator[tuple[str, str]]:
        for record in list(self._copies.values()):
            if (name := record.changed_name()) is not None:
                yield f"{self._snapshot.guards.spell(record.slot)}.{name}", name

    def release(self) -> None:
        self._copies.clear()
