"""Replaces objects inside the containers and instances that hold them."""

import collections
import contextlib
import functools
import types
from collections.abc import Callable
from typing import Any

from ..._core import calls
from . import gateways


class Replacer:
    """Applies a function to what a holder holds, looking through tuples."""

    def __init__(self, replace: Callable[[Any], Any], replaces_ndarrays: bool = False) -> None:
        self._replace = replace
        self._replaces_ndarrays = replaces_ndarrays
        # So that a tuple that is held twice stays one object.
        self._tuples: dict[int, tuple[Any, Any]] = {}

    def __call__(self, value: Any) -> Any:
        if not issubclass(type(value), tuple):
            return self._replace(value)
        if id(value) not in self._tuples:
            items = [self(item) for item in value]
            is_same = all(new is old for new, old in zip(items, value, strict=True))
            self._tuples[id(value)] = value, value if is_same else tuple.__new__(type(value), items)
        return self._tuples[id(value)][1]

    def edit(self, holder: Any) -> None:
        """By the base classes' own methods, so that none of the user's code runs."""
        kind = type(holder)
        if kind is types.CellType:
            with contextlib.suppress(ValueError):
                if not gateways.is_installed(holder, None):
                    holder.cell_contents = self(holder.cell_contents)
            return
        if issubclass(kind, type):
            self._edit_entries(vars(holder).items(), holder, type.__setattr__)
            return
        if issubclass(kind, dict):
            self._edit_entries(dict.items(holder), holder, dict.__setitem__)
        if issubclass(kind, list):
            positions = calls.positions_of_objects(holder, self._replaces_ndarrays)
            self._edit_entries(
                [(i, list.__getitem__(holder, i)) for i in positions], holder, list.__setitem__
            )
        if kind is collections.deque:
            self._edit_entries(enumerate(holder), holder, collections.deque.__setitem__)
        if kind is set and (stale := [item for item in holder if self(item) is not item]):
            holder.difference_update(stale)
            holder.update(map(self, stale))
        if issubclass(kind, BaseException):
            holder.args = self(holder.args)
        if kind is functools.partial:
            state = holder.func, self(holder.args), holder.keywords, vars(holder)
            holder.__setstate__(state)
        if kind is types.FunctionType:
            holder.__defaults__ = self(holder.__defaults__)
        if kind not in (dict, list):
            self._edit_attributes(holder)

    def _edit_entries(self, entries: Any, holder: Any, store: Callable[..., None]) -> None:
        for key, value in list(entries):
            if (new := self(value)) is not value and not gateways.is_installed(holder, key):
                store(holder, key, new)

    def _edit_attributes(self, holder: Any) -> None:
        with contextlib.suppress(AttributeError):
            members = object.__getattribute__(holder, "__dict__")
            if type(members) is dict:
                self.edit(members)
        for kind in type(holder).__mro__:
            for slot in vars(kind).values() if "__slots__" in vars(kind) else ():
                if type(slot) is types.MemberDescriptorType:
                    with contextlib.suppress(AttributeError):
                        slot.__set__(holder, self(slot.__get__(holder)))
