"""A live call's arguments, with stand-ins for the arrays among them."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from ..._core import Array, calls
from ..._graphs.trees import is_named_tuple

_MUTABLE = (list, dict, OrderedDict)
_PLAIN_VALUES = frozenset({int, float, bool, str, type(None)})


def _is_container(kind: type) -> bool:
    return kind in _MUTABLE or kind is tuple or is_named_tuple(kind)


def _items(container: Any) -> Any:
    return container.values() if isinstance(container, dict) else container


class Arguments:
    """Lists and dicts that hold arrays are copied, and the function's changes carried back."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._given = args, kwargs
        # By id. The arrays, the containers, and any other object that may hold something.
        self.arrays: dict[int, Any] = {}
        self.containers: dict[int, Any] = {}
        self.others: list[Any] = []
        # By the id of each copy: the copy, the original, and what the copy held at first.
        self.copies: dict[int, tuple[Any, Any, Any]] = {}
        self._sort(args)
        if kwargs:
            self._sort(kwargs.values())

    def _sort(self, values: Any) -> None:
        for value in values:
            kind = type(value)
            if kind in _PLAIN_VALUES:
                continue
            if kind is Array or can_have_stand_in(value):
                self.arrays[id(value)] = value
            elif not _is_container(kind):
                self.others.append(value)
            elif id(value) not in self.containers:
                self.containers[id(value)] = value
                self._sort(_items(value))

    def replaced(
        self, replacements: dict[int, Any], keeps: Callable[[Any], bool]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """With objects replaced by their ids. Containers that `keeps` are left as they are."""
        args, kwargs = self._given
        if not self.containers:
            find = replacements.get
            named = {key: find(id(x), x) for key, x in kwargs.items()} if kwargs else kwargs
            return tuple(map(find, map(id, args), args)), named
        return (
            tuple([self._replace(x, replacements, keeps) for x in args]),
            {key: self._replace(x, replacements, keeps) for key, x in kwargs.items()},
        )

    def _replace(
        self, value: Any, replacements: dict[int, Any], keeps: Callable[[Any], bool]
    ) -> Any:
        if id(value) in replacements or id(value) not in self.containers:
            return replacements.get(id(value), value)
        # Also ends the descent into a container that holds itself.
        replacements[id(value)] = value
        kind = type(value)
        if kind in _MUTABLE and keeps(value):
            return value
        items = [self._replace(item, replacements, keeps) for item in _items(value)]
        if all(new is old for new, old in zip(items, _items(value), strict=True)):
            return value
        if kind not in _MUTABLE:
            copy = tuple.__new__(kind, items)
        else:
            copy = items if kind is list else kind(zip(value, items, strict=True))
            self.copies[id(copy)] = copy, value, copy.copy()
        replacements[id(value)] = copy
        return copy

    def carry_back(self, real: Callable[[Any], Any]) -> None:
        """Changes only what the function did, since other threads may be changing the rest."""
        for copy, original, first in self.copies.values():
            edit: Callable[..., None] = _edit_list if type(copy) is list else _edit_dict
            edit(original, first, copy, real)


def can_have_stand_in(value: Any) -> bool:
    """Whether it is one of NumPy's arrays whose own memory a kernel can use."""
    return calls.can_borrow(value)


def _edit_list(
    original: list[Any], first: list[Any], last: list[Any], real: Callable[[Any], Any]
) -> None:
    if len(last) < len(first):
        original[:] = map(real, last)
        return
    for position, (old, new) in enumerate(zip(first, last, strict=False)):
        if new is not old:
            original[position] = real(new)
    original.extend(map(real, last[len(first) :]))


def _edit_dict(
    original: dict[Any, Any],
    first: dict[Any, Any],
    last: dict[Any, Any],
    real: Callable[[Any], Any],
) -> None:
    is_reordered = list(last)[: len(first)] != list(first)
    if is_reordered:
        for key in first:
            original.pop(key, None)
    for key, new in last.items():
        if is_reordered or key not in first or new is not first[key]:
            original[key] = real(new)
