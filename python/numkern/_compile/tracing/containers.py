"""Private copies of tuples, lists, dicts and sets. C code reads them, so they are made whole."""

import collections
from typing import TYPE_CHECKING, Any

from . import classes, values
from .guards import Check, Path, Step, constant
from .inputs import is_run_time_scalar

if TYPE_CHECKING:
    from .snapshot import Snapshot

_DICTS = (dict, collections.OrderedDict, collections.defaultdict, collections.Counter)
# A larger dict that the function closes over is not copied, in case it is never read.
_MOST_KEYS = 10_000


class Watched:
    """A copied list, dict or set, with what it held at first."""

    def __init__(self, copy: Any, slot: int, is_argument: bool = False) -> None:
        self.copy = copy
        self.slot = slot
        self.is_argument = is_argument
        self.first = self.entries()

    def entries(self) -> dict[Any, Any]:
        copy = self.copy
        if isinstance(copy, set):
            return dict.fromkeys(sorted(copy, key=repr))
        if isinstance(copy, collections.deque):
            return dict(enumerate(copy))
        if isinstance(copy, list):
            return dict(enumerate(list.__iter__(copy)))
        return dict(copy.items() if type(copy) in _DICTS else dict.items(copy))


def is_plain(kind: type) -> bool:
    return kind in (tuple, list, set, collections.deque, *_DICTS) or classes.is_bare_named_tuple(
        kind
    )


def copy(snapshot: "Snapshot", path: Path, real: Any, kind: type, is_argument: bool) -> Any:
    """`kind` is the class of the copy."""
    if isinstance(real, set):
        return _copy_set(snapshot, path, real)
    if isinstance(real, collections.deque):
        return _copy_deque(snapshot, path, real)
    if isinstance(real, dict):
        return _copy_dict(snapshot, path, real, kind, is_argument)
    items = tuple(tuple.__iter__(real) if isinstance(real, tuple) else list.__iter__(real))
    has_inputs = is_argument and any(is_run_time_scalar(type(x)) or type(x) is tuple for x in items)
    copies: Any = items
    if not has_inputs and values.is_immutable(items):
        slot = snapshot.guards.add(path, Check.ITEMS, type(real), items)
    else:
        slot = snapshot.guards.add(path, Check.LENGTH, type(real), len(items))
        copies = (
            snapshot.copy(Path(slot, Step.INDEX, i), x, is_argument) for i, x in enumerate(items)
        )
    if isinstance(real, tuple):
        made: Any = tuple.__new__(kind, copies)
        # Two equal tuples may or may not be one object, so their identity is not guarded.
        snapshot.slots[id(made)] = slot
        return snapshot.remember(made, made)
    made = snapshot.remember(real, list.__new__(kind), slot)
    list.extend(made, copies)
    snapshot.watched.append(Watched(made, slot, is_argument))
    return made


def _copy_deque(snapshot: "Snapshot", path: Path, real: collections.deque[Any]) -> Any:
    slot = snapshot.guards.add(path, Check.TYPE, type(real))
    most = snapshot.copy(Path(slot, Step.ATTRIBUTE, "maxlen"), real.maxlen)
    made = snapshot.remember(real, collections.deque(maxlen=most), slot)
    made.extend(snapshot.copy(Path(slot, Step.CALL, tuple), tuple(real)))
    snapshot.watched.append(Watched(made, slot))
    return made


def _copy_set(snapshot: "Snapshot", path: Path, real: set[Any]) -> Any:
    if not all(map(values.is_immutable, real)):
        return snapshot.unknown(path, real)
    slot = snapshot.guards.add(path, Check.TYPE, set)
    snapshot.guards.add(Path(slot, Step.CALL, frozenset), Check.EQUAL, frozenset, frozenset(real))
    made = snapshot.remember(real, real.copy(), slot)
    snapshot.watched.append(Watched(made, slot))
    return made


def _copy_dict(snapshot: "Snapshot", path: Path, real: Any, kind: Any, is_argument: bool) -> Any:
    if not is_argument and dict.__len__(real) > _MOST_KEYS:
        return snapshot.unknown(path, real)
    guards, base = snapshot.guards, kind if kind in _DICTS else dict
    slot = guards.add(path, Check.KEYS, type(real), tuple(dict.keys(real)))
    made = snapshot.remember(real, kind() if kind in _DICTS else dict.__new__(kind), slot)
    keys = tuple(base.keys(real))
    if kind is collections.OrderedDict:
        guards.add(Path(slot, Step.CALL, tuple), Check.EQUAL, tuple, keys)
    if kind is collections.defaultdict:
        factory = Path(slot, Step.ATTRIBUTE, "default_factory")
        made.default_factory = snapshot.copy(factory, real.default_factory)
    for key in keys:
        item = snapshot.copy(Path(slot, Step.ITEM, key), dict.__getitem__(real, key), is_argument)
        own_key = key if values.is_immutable(key) else snapshot.copy(constant(key), key)
        base.__setitem__(made, own_key, item)
    snapshot.watched.append(Watched(made, slot, is_argument))
    return made
