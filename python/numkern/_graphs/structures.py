"""The structure of arguments and results, as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._dtypes import dtype_named
from . import trees
from .trees import ARRAY, VALUE, Structure

_MOST_LEVELS = 32
_CONTAINERS: dict[str, type] = {"tuple": tuple, "list": list, "dict": dict}
_JSON_VALUES = (type(None), bool, int, str)
_DTYPES = frozenset({"bfloat16", *(np.dtype(code).name for code in "?bBhHiIqQefdFD")})
# The dtypes of Python's own run-time scalars.
_WEAK_DTYPES = {"float": "float64", "complex": "complex128"}


def encode(structure: Structure, level: int = 0) -> Any:
    _check_level(level)
    if isinstance(structure, str):
        return structure
    kind, keys, items = trees.plain(structure)
    if kind == VALUE:
        return _encode_value(items)
    encoded = {kind.__name__: [encode(item, level + 1) for item in items]}
    return encoded if keys is None else encoded | {"keys": encode_keys(keys)}


def decode(data: Any, level: int = 0) -> Structure:
    _check_level(level)
    if isinstance(data, str) and (data in (ARRAY, *_WEAK_DTYPES) or data in _DTYPES):
        return data
    for name, kind in _CONTAINERS.items():
        if isinstance(data, dict) and isinstance(data.get(name), list):
            items = tuple(decode(item, level + 1) for item in data[name])
            keys = decode_keys(data["keys"]) if kind is dict else None
            if keys is not None and not len(set(keys)) == len(keys) == len(items):
                raise ValueError(f"a dict of {len(items)} items has the keys {keys}")
            return kind, keys, items
    value = _decode_value(data)
    return VALUE, type(value), value


def encode_keys(keys: Sequence[Any]) -> list[Any]:
    return [_encode_value(key) for key in keys]


def decode_keys(data: Any) -> tuple[Any, ...]:
    return tuple(_decode_value(key) for key in data)


def check_against(
    graph: dict[str, Any],
    arguments: Structure,
    results: Structure,
    edits: Sequence[tuple[tuple[Any, ...], Structure]],
) -> None:
    """Refuses structures whose leaves are not the graph's arguments and results."""
    inputs = list(_leaves(arguments))
    scalars = [_WEAK_DTYPES.get(leaf, leaf) for leaf in inputs if leaf != ARRAY]
    symbols = [symbol for symbol in graph["symbols"] if symbol["kind"] == "argument"]
    if inputs.count(ARRAY) != len(graph["arguments"]) or list(enumerate(scalars)) != [
        (symbol["args"][0], symbol["dtype"]) for symbol in symbols
    ]:
        raise ValueError("its arguments do not match those of its operations")
    outputs = [leaf for _, tree in (((), results), *edits) for leaf in _leaves(tree)]
    if outputs != [ARRAY] * len(graph["results"]):
        raise ValueError("its results do not match those of its operations")

    example = trees.build(arguments, iter(inputs), iter(inputs))
    if [type(part) for part in example] != [tuple, dict]:
        raise ValueError("its arguments must be a tuple and a dict of keywords")
    places = {(*path, key) for path, c in trees.containers(example) for key in trees.entries(c)}
    if any(path not in places for path, _ in edits):
        raise ValueError("it replaces an item that its arguments do not have")


def _leaves(structure: Structure) -> Iterator[str]:
    if isinstance(structure, str):
        yield structure
    elif structure[0] != VALUE:
        for item in structure[2]:
            yield from _leaves(item)


def _check_level(level: int) -> None:
    if level > _MOST_LEVELS:
        raise ValueError(f"its arguments or results are nested over {_MOST_LEVELS} deep")


def _encode_value(value: Any) -> dict[str, Any]:
    if type(value) in _JSON_VALUES:
        return {"value": value}
    if type(value) is float:
        return {"float": value.hex()}
    if type(value) is complex:
        return {"real": value.real.hex(), "imag": value.imag.hex()}
    if isinstance(value, np.generic) and value.dtype.name in _DTYPES:
        # Where a long double is a float64, only that has a Python number for its item.
        item = value.astype(value.dtype.name).item() if value.dtype.char in "gG" else value.item()
        return {"dtype": value.dtype.name, "item": _encode_value(item)}
    raise ValueError(
        f"graph: it is tied to a {type(value).__name__}, and only None, numbers and strings can be "
        "saved; close over the value instead of passing it"
    )


def _decode_value(data: Any) -> Any:
    match data:
        case {"value": value} if type(value) in _JSON_VALUES:
            return value
        case {"float": str(digits)}:
            return float.fromhex(digits)
        case {"real": str(real), "imag": str(imag)}:
            return complex(float.fromhex(real), float.fromhex(imag))
        case {"dtype": str(name), "item": item} if name in _DTYPES:
            return dtype_named(name).type(_decode_value(item))
    raise ValueError(f"{str(data)[:60]} is not an argument or a result")
