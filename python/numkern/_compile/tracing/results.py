"""What a traced function returns or puts in its arguments, as structures to build again."""

import enum
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._core import Array, calls
from ..._graphs import trees
from ..._graphs.scalars import looked_at
from ..._quantized import Quantized
from .. import reasons
from . import classes, instances, values
from .snapshot import Snapshot
from .tracer import Tracer

# A leaf that is an object of the caller's, which a guard's slot holds at each call.
WANTED = "wanted"
_DEEPEST = 100

# The keys that a container's items are to be stored under, with their structures.
Edit = tuple[Any, trees.Structure]


class _Instance:
    """Builds an object from its attributes, without its `__init__`, which has been traced."""

    def __init__(self, kind: type) -> None:
        self._kind = kind

    def __call__(self, attributes: Iterable[tuple[str, Any]]) -> Any:
        made = self._kind() if classes.is_namespace(self._kind) else object.__new__(self._kind)
        for name, value in attributes:
            instances.set_attribute(made, name, value)
        return made


class Results:
    def __init__(self, tracer: Tracer, snapshot: Snapshot) -> None:
        self._tracer = tracer
        self._snapshot = snapshot
        self.outputs: list[Any] = []
        self.wanted: list[int] = []
        self._met: set[int] = set()

    def structure_of(self, value: Any, is_stored: bool = False, depth: int = 0) -> trees.Structure:
        """Returned arrays are fresh. Stored ones keep their identity, as other objects do."""
        value = looked_at(value)
        kind = type(value)
        if values.is_immutable(value) and kind is not tuple:
            return trees.VALUE, kind, value
        is_array = kind in (Array, np.ndarray) and calls.is_traceable(value)
        slot = self._snapshot.slots.get(id(value))
        if slot is not None and (is_stored or not (is_array or issubclass(kind, tuple))):
            self.wanted.append(slot)
            return WANTED
        # One new object in two places would come back as two.
        is_repeated = id(value) in self._met and not issubclass(kind, tuple)
        if depth > _DEEPEST or (is_repeated and (is_stored or not is_array)):
            self._refuse(f"the same {kind.__name__} twice")
        if is_stored or not is_array:
            self._met.add(id(value))
        if is_array:
            self.outputs.append(value)
            return trees.ARRAY

        def of_all(items: Iterable[Any]) -> tuple[trees.Structure, ...]:
            return tuple([self.structure_of(item, is_stored, depth + 1) for item in items])

        real = self._snapshot.classes.real_class(kind)
        if kind in (tuple, list) or trees.is_named_tuple(kind):
            return real, None, of_all(value)
        if kind in (dict, OrderedDict) and all(_is_constant(looked_at(key)) for key in value):
            return kind, tuple(map(looked_at, value)), of_all(value.values())
        if _is_constant(value):
            return trees.VALUE, kind, value
        is_plain = real is not kind or classes.is_namespace(kind) or kind is Quantized
        if not is_plain or issubclass(kind, dict | list | tuple):
            self._refuse(f"a {kind.__name__}")
        attributes = instances.attributes_of(value)
        return _Instance(real), tuple(attributes), of_all(attributes.values())

    def _refuse(self, what: str) -> None:
        self._tracer.trip_at_definition(f"it gives back {what}", reasons.RETURNS_OBJECT)

    def edits(self) -> list[Edit]:
        """The items that it replaces in list and dict arguments. Other changes end the trace."""
        snapshot = self._snapshot
        found: list[Edit] = []
        for watched in list(snapshot.watched):
            first, last = watched.first, watched.entries()
            is_alike = list(first) == list(last)
            changed = (
                [k for k in last if not snapshot.is_unchanged(first[k], last[k])]
                if is_alike
                else []
            )
            can_edit = watched.is_argument and type(watched.copy) in (list, dict, OrderedDict)
            if not is_alike or (changed and not (can_edit and values.is_immutable(tuple(changed)))):
                guards = snapshot.guards
                self._tracer.trip_on_change(
                    snapshot, guards.spell(watched.slot), guards.last_name(watched.slot)
                )
            for key in changed:
                self.wanted.append(watched.slot)
                found.append((key, self.structure_of(last[key], is_stored=True)))
        return found


def _is_constant(value: Any) -> bool:
    return values.is_immutable(value) or issubclass(type(value), enum.Enum)
