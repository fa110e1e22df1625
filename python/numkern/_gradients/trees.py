"""Takes apart nested tuples, lists, dicts and dataclasses, and builds others like them."""

import copy
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from .._graphs.trees import is_named_tuple


def _children(tree: Any) -> dict[Any, Any] | None:
    """None for a leaf."""
    kind = type(tree)
    if issubclass(kind, dict):
        return dict(tree)
    if issubclass(kind, tuple | list):
        return dict(enumerate(tree))
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(tree, field.name) for field in dataclasses.fields(kind)}
    return None


def leaves(tree: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each with the way to it, for messages. None is no leaf."""
    if (children := _children(tree)) is not None:
        has_items = isinstance(tree, dict | tuple | list)
        for key, child in children.items():
            yield from leaves(child, f"{path}[{key!r}]" if has_items else f"{path}.{key}")
    elif tree is not None:
        yield path, tree


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """A tree of the same classes. No `__init__` runs, as that might check or convert leaves."""
    if (children := _children(tree)) is None:
        return None if tree is None else function(tree)
    kind, items = type(tree), {key: mapped(function, child) for key, child in children.items()}
    if issubclass(kind, tuple):
        return tuple.__new__(kind, items.values()) if is_named_tuple(kind) else kind(items.values())
    made = copy.copy(tree)
    store: Any = kind.__setitem__ if issubclass(kind, dict | list) else object.__setattr__
    for key, item in items.items():
        store(made, key, item)
    return made


def rebuilt(tree: Any, new_leaves: Any) -> Any:
    remaining = iter(new_leaves)
    return mapped(lambda _: next(remaining), tree)


def matched(tree: Any, other: Any, what: str, path: str = "") -> Iterator[Any]:
    """For each leaf of the tree, what is in its place in the other, where None fills any part."""
    children = _children(tree)
    if other is None:
        yield from (None for _ in leaves(tree))
    elif children is not None:
        others = _children(other)
        if others is None or others.keys() != children.keys():
            found = type(other).__name__ if others is None else f"the parts {list(others)}"
            raise TypeError(f"{what}{path} must have the parts {list(children)}, not {found}")
        for key, child in children.items():
            yield from matched(child, others[key], what, f"{path}[{key!r}]")
    elif tree is not None:
        yield other
