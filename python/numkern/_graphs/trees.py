"""Takes nested arguments and results apart into their leaves and a hashable structure."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from .._core import Array
from .._dtypes import is_bfloat16_type
from .scalars import TracedScalar, looked_at

# One of:
#   ARRAY
#   a run-time scalar's type name: "float", "complex", or a NumPy dtype's
#   (container type, a dict's keys or None, its items' structures)
#   (VALUE, type, value), for any other value, which the graph is tied to
Structure: TypeAlias = Any
ARRAY = "array"
VALUE = "value"


def is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def flatten(tree: Any, arrays: list[Any], scalars: list[Any] | None) -> Structure:
    """Appends the leaves to the lists. Without `scalars`, numbers are values like any other."""
    kind = type(tree)
    if kind is np.ndarray or kind is Array:
        arrays.append(tree)
        return ARRAY
    if kind is tuple or kind is list or is_named_tuple(kind):
        return kind, None, tuple([flatten(item, arrays, scalars) for item in tree])
    if issubclass(kind, dict):
        items = tuple([flatten(item, arrays, scalars) for item in tree.values()])
        return kind if kind is OrderedDict else dict, tuple(tree), items
    if scalars is not None and (
        kind in (float, complex) or issubclass(kind, np.number | np.bool) or is_bfloat16_type(kind)
    ):
        scalars.append(tree)
        return kind.__name__ if kind in (float, complex) else tree.dtype.name
    if kind is TracedScalar:
        return flatten(looked_at(tree), arrays, scalars)
    if hasattr(kind, "__array__") and not issubclass(kind, np.generic):
        arrays.append(np.asanyarray(tree))
        return ARRAY
    return VALUE, kind, tree


def build(structure: Structure, arrays: Iterator[Any], scalars: Iterator[Any]) -> Any:
    if isinstance(structure, str):
        return next(arrays if structure == ARRAY else scalars)
    kind, keys, items = structure
    if kind == VALUE:
        return items
    built = [build(item, arrays, scalars) for item in items]
    if keys is not None:
        return kind(zip(keys, built, strict=True))
    return kind(built) if kind is tuple or kind is list else kind(*built)


def mapped(
    structure: Structure, of_value: Callable[[Any], Any], of_kind: Callable[[type], type]
) -> Structure:
    """With its containers' types replaced, and the values that are neither arrays nor scalars."""
    if isinstance(structure, str):
        return structure
    kind, keys, items = structure
    if kind == VALUE:
        return kind, keys, of_value(items)
    return of_kind(kind), keys, tuple([mapped(item, of_value, of_kind) for item in items])


def plain(structure: Structure) -> Structure:
    """With named tuples as tuples and ordered dicts as dicts, as a saved graph knows them."""
    if isinstance(structure, str) or structure[0] == VALUE:
        return structure
    kind, keys, items = structure
    base = next(base for base in (tuple, list, dict) if issubclass(kind, base))
    return base, keys, tuple(plain(item) for item in items)


def spell(structure: Structure) -> str:
    if isinstance(structure, str):
        return structure
    kind, keys, items = structure
    if kind == VALUE:
        return repr(items)
    if keys is not None:
        pairs = (f"{key!r}: {spell(item)}" for key, item in zip(keys, items, strict=True))
        return "{" + ", ".join(pairs) + "}"
    return ("[{}]" if kind is list else "({})").format(", ".join(map(spell, items)))


def containers(tree: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each list and dict, with the keys that lead to it."""
    if isinstance(tree, list | dict):
        yield path, tree
    if isinstance(tree, tuple | list | dict):
        for key, item in entries(tree).items():
            yield from containers(item, (*path, key))


def entries(container: Any) -> dict[Any, Any]:
    return dict(container if isinstance(container, dict) else enumerate(container))
