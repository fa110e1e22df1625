"""A private copy of all that a function reaches, made as it reaches it.

The function is traced on the copy, so the real state is never touched. Whatever is copied gains a
guard, so the guards say exactly what the trace has read. A copy that differs afterwards shows that
the function changes state.
"""

import builtins
import collections
import enum
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from ..._core import Device, calls, graphs
from ..._graphs.scalars import TracedScalar
from .. import bytecode, reasons
from ..live.gateways import behind_gateway
from ..reasons import Reason
from . import functions, instances, purity, tripwires, values
from .guards import Check, GuardList, Path, Step, constant
from .inputs import Inputs
from .instances import ABSENT, ClassCopy, InstanceCopy
from .namespaces import Globals, ModuleView
from .output import Output, Sink

# Checking more than this at each call would take longer than most functions do.
_MOST_GUARDS_ON_STATE = 50_000
_DICTS = (dict, collections.OrderedDict, collections.defaultdict)
_RUN_TIME_SCALARS = frozenset({float, *(np.dtype(code).type for code in "?bBhHiIlLqQefd")})


class Watched:
    """A copied list, dict or set, with what it held at first."""

    def __init__(self, copy: Any, slot: int, is_argument: bool) -> None:
        self.copy = copy
        self.slot = slot
        self.is_argument = is_argument
        self.first = self.entries()

    def entries(self) -> dict[Any, Any]:
        copy = self.copy
        if isinstance(copy, set):
            return dict.fromkeys(copy)
        if isinstance(copy, list):
            return dict(enumerate(list.__iter__(copy)))
        return dict(copy.items() if type(copy) in _DICTS else dict.items(copy))


class Snapshot:
    untraced = staticmethod(graphs.untraced)

    def __init__(
        self, inputs: Inputs, device: Device | None, trip: Callable[[Reason], NoReturn]
    ) -> None:
        self.inputs = inputs
        self.device = device
        self.trip = trip
        self.guards = GuardList()
        self.output = Output()
        # Of the functions copied, to find lines in.
        self.codes: list[types.CodeType] = []
        self.watched: list[Watched] = []
        # By the id of a real object: that object, its copy, and its slot unless it is guarded by identity.
        self._copies: dict[int, tuple[Any, Any, int | None]] = {}
        # By the id of a copy that has an identity.
        self.slots: dict[int, int] = {}
        self._globals: dict[int, Globals] = {}
        self._classes: dict[type, ClassCopy] = {}
        self._instances: dict[int, InstanceCopy] = {}
        self._cells: dict[int, list[Any]] = {}
        self._sinks: dict[int, tuple[Sink, int]] = {}
        self._shell = instances.shell_class(self._instances)
        self._namespace_classes: dict[type, type] = {}
        self._argument_guards = 0
        self.builtins = vars(builtins) | {"__import__": self._import}
        for name in ("print", *purity.IMPURE_BUILTINS - {"__build_class__"}):
            real = getattr(builtins, name, None)
            self.builtins[name] = self.output.stand_in_for(real) or self._tripwire_named(name, real)

    def copy_argument(self, path: Path, value: Any) -> Any:
        copy = self.copy(path, value, is_argument=True)
        self._argument_guards = len(self.guards)
        return copy

    def copy(self, path: Path, value: Any, is_argument: bool = False) -> Any:
        """`is_argument` holds for an argument, and for what lies in its tuples, lists and dicts."""
        value = behind_gateway(value)
        kind = type(value)
        if is_argument and kind in _RUN_TIME_SCALARS:
            self.guards.add(path, Check.SCALAR, kind)
            return self.inputs.scalar(value)
        if values.is_immutable(value) and not (is_argument and kind is tuple):
            self.guards.add(path, Check.EQUAL, kind, value)
            return value
        if (known := self._copies.get(id(value))) is not None:
            _, copy, slot = known
            self.guards.add(
                path,
                *((Check.IDENTICAL, None, value) if slot is None else (Check.SAME_AS, None, slot)),
            )
            return copy
        if not is_argument and len(self.guards) - self._argument_guards > _MOST_GUARDS_ON_STATE:
            text = f"it reads more than {_MOST_GUARDS_ON_STATE} Python objects"
            self.trip(reasons.here(text, "keep the data in arrays"))
        if calls.is_traceable(value):
            return self._copy_array(path, value, is_argument)
        if kind in (tuple, list, set, *_DICTS) or _is_bare_named_tuple(kind):
            return self._copy_container(path, value, kind, is_argument)
        if issubclass(kind, type):
            return self._copy_class(path, value)
        if issubclass(kind, types.ModuleType):
            self.guards.add(path, Check.IDENTICAL, None, value)
            return self.remember(value, ModuleView(value, self.globals_for(vars(value))))
        if (copy := functions.copy_callable(self, path, value)) is not NotImplemented:
            return copy
        return self._copy_instance(path, value, is_argument)

    def remember(self, real: Any, copy: Any, slot: int | None = None) -> Any:
        self._copies[id(real)] = real, copy, slot
        if slot is not None:
            self.slots[id(copy)] = slot
        return copy

    def _remember_distinct(self, real: Any, copy: Any, slot: int) -> Any:
        self.guards.require_distinct(slot)
        return self.remember(real, copy, slot)

    def _share(self, path: Path, value: Any) -> Any:
        self.guards.add(path, Check.IDENTICAL, None, value)
        return value

    def tripwire(self, path: Path, value: Any) -> Any:
        slot = self.guards.add(path, Check.NONE)
        return self._tripwire_named(self.guards.spell(slot), value)

    def _tripwire_named(self, name: str, value: Any) -> Any:
        kind = type(value)
        is_named = (
            isinstance(value, type)
            or (hasattr(kind, "__name__")
            and kind.__module__ == "builtins"
            and callable(value))
        )
        what = name if is_named else f"{name}, a {kind.__module__.split('._')[0]}.{kind.__name__}"
        text = f"it uses {what}, which may give something else at each call"
        return tripwires.tripwire(value, lambda: self.trip(reasons.here(text, reasons.IMPURE)))

    def _unknown(self, path: Path, value: Any) -> Any:
        slot = self.guards.add(path, Check.TYPE, type(value))
        return self._remember_distinct(
            value, self._tripwire_named(self.guards.spell(slot), value), slot
        )

    def _copy_array(self, path: Path, value: Any, is_argument: bool) -> Any:
        if not self.inputs.can_take(value, is_argument):
            return self._unknown(path, value)
        stand_in, position = self.inputs.array(value, is_argument)
        if position is None:
            self.slots[id(stand_in)] = self.guards.add(path, Check.IDENTICAL, None, value)
            return self.remember(value, stand_in)
        self.guards.array_count = max(self.guards.array_count, position + 1)
        return self._remember_distinct(
            value, stand_in, self.guards.add(path, Check.ARRAY, None, position)
        )

    def _copy_container(self, path: Path, value: Any, kind: type, is_argument: bool) -> Any:
        """`kind` is the class of the copy."""
        guards, real_kind = self.guards, type(value)
        if isinstance(value, set):
            if not all(map(values.is_immutable, value)):
                return self._unknown(path, value)
            slot = guards.add(path, Check.TYPE, set)
            guards.add(Path(slot, Step.CALL, frozenset), Check.EQUAL, frozenset, frozenset(value))
            return self.watch(self._remember_distinct(value, set(value), slot), slot)
        if isinstance(value, dict):
            if not is_argument and len(value) > _MOST_GUARDS_ON_STATE:
                return self._unknown(path, value)
            return self._copy_dict(path, value, kind, is_argument)
        items = tuple(value if real_kind in (list, tuple) else _base_of(real_kind).__iter__(value))
        has_inputs = is_argument and any(
            type(x) in _RUN_TIME_SCALARS or type(x) is tuple for x in items
        )
        is_constant = not has_inputs and values.is_immutable(items)
        slot = guards.add(
            path,
            *(
                (Check.ITEMS, real_kind, items)
                if is_constant
                else (Check.LENGTH, real_kind, len(items))
            ),
        )
        copies = (
            items
            if is_constant
            else (self.copy(Path(slot, Step.INDEX, i), x, is_argument) for i, x in enumerate(items))
        )
        if isinstance(value, tuple):
            copy: Any = tuple.__new__(kind, copies)
            # A tuple has no identity worth keeping, but a class of the user's may add attributes.
            self.slots[id(copy)] = slot
            self._copies[id(copy)] = copy, copy, slot
            return copy
        copy = self._remember_distinct(value, list.__new__(kind), slot)
        list.extend(copy, copies)
        return self.watch(copy, slot, is_argument)

    def _copy_dict(self, path: Path, value: Any, kind: type, is_argument: bool) -> Any:
        guards = self.guards
        slot = guards.add(path, Check.KEYS, type(value), tuple(dict.keys(value)))
        copy: Any = self._remember_distinct(
            value, kind() if kind in _DICTS else dict.__new__(kind), slot
        )
        keys = tuple(value if kind in _DICTS else dict.keys(value))
        if kind is collections.OrderedDict:
            guards.add(Path(slot, Step.CALL, tuple), Check.EQUAL, tuple, keys)
        if kind is collections.defaultdict:
            factory = Path(slot, Step.ATTRIBUTE, "default_factory")
            copy.default_factory = self.copy(factory, value.default_factory)
        store = kind.__setitem__ if kind in _DICTS else dict.__setitem__  # type: ignore[attr-defined]
        for key in keys:
            item = self.copy(Path(slot, Step.ITEM, key), dict.__getitem__(value, key), is_argument)
            store(copy, key if values.is_immutable(key) else self.copy(constant(key), key), item)
        return self.watch(copy, slot, is_argument)

    def watch(self, copy: Any, slot: int, is_argument: bool = False) -> Any:
        self.watched.append(Watched(copy, slot, is_argument))
        return copy

    def _copy_class(self, path: Path, real: type) -> Any:
        if not instances.is_copied(real):
            return functions.copy_library_callable(self, path, real)
        if _is_bare_named_tuple(real) or _is_shared(real):
            return self._share(path, real)
        self.guards.add(path, Check.IDENTICAL, None, real)
        if not instances.can_be_copied(real):
            return self.remember(real, self._tripwire_named(real.__name__, real))
        return self._class_for(real)

    def _class_for(self, real: type) -> type:
        if real not in self._classes:
            copied = [self._class_for(base) for base in real.__bases__ if instances.is_copied(base)]
            # Filling a base may have come to this class already.
            if real not in self._classes:
                shared = [
                    b for b in real.__bases__ if b is not object and not instances.is_copied(b)
                ]
                record = self._classes[real] = ClassCopy(
                    self, real, [*copied, self._shell, *shared]
                )
                self.remember(real, record.copy)
                record.fill()
        return self._classes[real].copy

    def real_class(self, kind: type) -> type:
        return next((real for real, record in self._classes.items() if record.copy is kind), kind)

    def _copy_instance(self, path: Path, value: Any, is_argument: bool) -> Any:
        kind = type(value)
        if purity.is_constant(value) or (isinstance(value, enum.Enum) and _is_shared(kind)):
            return self._share(path, value)
        logging = sys.modules.get("logging")
        if logging is not None and kind in (logging.Logger, logging.RootLogger):
            return self.remember(value, self.output.logger(self._share(path, value)))
        if instances.is_namespace(kind):
            if kind not in self._namespace_classes:
                self._namespace_classes[kind] = type(kind.__name__, (self._shell, kind), {})
            copied = self._namespace_classes[kind]
        elif instances.is_copied(kind) and instances.can_be_copied(kind):
            copied = self._class_for(kind)
            if id(value) in self._copies:
                return self.copy(path, value)
        elif callable(value) and hasattr(value, "__name__") and kind.__name__ in _FUNCTION_KINDS:
            return functions.copy_library_callable(self, path, value)
        else:
            return self._unknown(path, value)
        if isinstance(value, dict | list | tuple):
            copy = self._copy_container(path, value, copied, is_argument)
            slot = self.slots[id(copy)]
        else:
            slot = self.guards.add(path, Check.TYPE, kind)
            base = types.SimpleNamespace if isinstance(value, types.SimpleNamespace) else object
            copy = self._remember_distinct(value, base.__new__(copied), slot)
        record = self._instances[id(copy)] = InstanceCopy(self, value, copy, slot)
        # Its own way of reading attributes may pass ours by.
        if any(
            "__getattribute__" in vars(base) for base in kind.__mro__ if instances.is_copied(base)
        ):
            record.load_all()
        return copy

    def globals_for(self, real: dict[str, Any]) -> Globals:
        if id(real) not in self._globals:
            self._globals[id(real)] = Globals(self, real)
        return self._globals[id(real)]

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        module = self.untraced(lambda: __import__(name, globals, locals, fromlist, level))
        # C code that imports passes a list, and takes the module from sys.modules.
        return module if type(fromlist) is list else self.copy(constant(module, name), module)

    def sink_for(self, path: Path, value: Any, reader: types.CodeType | None) -> Sink | None:
        """For a list that the code which asks for it only appends to."""
        if (
            type(value) not in (list, collections.deque)
            or reader is None
            or id(value) in self._copies
        ):
            return None
        if path.name.lstrip(".") not in bytecode.names_in(reader).only_appended:
            return None
        if id(value) not in self._sinks:
            slot = self.guards.add(path, Check.TYPE, type(value))
            self.guards.require_distinct(slot)
            text = f"it appends an array or an object to {self.guards.spell(slot)}"
            sink = Sink(
                value, self.output, lambda: self.trip(reasons.here(text, reasons.CHANGES_STATE))
            )
            self._sinks[id(value)] = sink, slot
        return self._sinks[id(value)][0]

    def cell_for(self, real: types.CellType, name: str, reader: types.CodeType) -> types.CellType:
        """Closures that share a cell share its copy, but for one that only appends to it."""
        if name in bytecode.names_in(reader).only_appended and id(real) not in self._cells:
            cell = types.CellType()
            self._cells[id(cell)] = [cell, ABSENT, name, real]
            return cell
        record = self._cells.setdefault(id(real), [types.CellType(), ABSENT, name, real])
        return record[0]  # type: ignore[no-any-return]

    def fill_cell(
        self, path: Path, real: types.CellType, cell: types.CellType, reader: types.CodeType
    ) -> None:
        value = _contents(real)
        if value is ABSENT:
            self.guards.add(path, Check.ABSENT)
            return
        record = self._cells.get(id(cell)) or self._cells[id(real)]
        sink = self.sink_for(path, value, reader) if id(cell) in self._cells else None
        copy = sink or self.copy(path, value)
        if record[1] is ABSENT:
            record[1] = cell.cell_contents = copy

    def is_unchanged(self, first: Any, last: Any) -> bool:
        return first is last or (type(last) is not TracedScalar and values.are_equal(first, last))

    def changes(self) -> Iterator[tuple[str, str]]:
        """What the function has changed, but for lists and dicts: as it is spelt, and its last name."""
        for names in list(self._globals.values()):
            if (name := names.changed_name()) is not None:
                yield f"the global {name}", name
        for cell, first, name, _ in list(self._cells.values()):
            if not self.is_unchanged(first, _contents(cell)):
                yield f"the variable {name}", name
        for kind in list(self._classes.values()):
            if (name := kind.changed_name()) is not None:
                yield f"{kind.real.__name__}.{name}", name
        for record in list(self._instances.values()):
            if (name := record.changed_name()) is not None:
                yield f"{self.guards.spell(record.slot)}.{name}", name
        for key, (_, slot) in self._sinks.items():
            if key in self._copies and self.output.held:
                yield self.guards.spell(slot), self.guards.last_name(slot)

    def release(self) -> None:
        """Lets go of the real objects at once, since the copies lie in cycles."""
        for record in (*self._instances.values(), *self._globals.values(), *self._classes.values()):
            vars(record).clear()
        for names in self._globals.values():
            names.clear()
        for _, copy, _ in self._copies.values():
            if tripwires.is_tripwire(copy):
                object.__setattr__(copy, "_original", None)
        for sink, _ in self._sinks.values():
            vars(sink).clear()
        self._instances.clear()
        vars(self).clear()


_FUNCTION_KINDS = (
    "builtin_function_or_method",
    "_ArrayFunctionDispatcher",
    "cython_function_or_method",
)


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT


def _base_of(kind: type) -> Any:
    return tuple if issubclass(kind, tuple) else list


def _own_functions(kind: type) -> list[types.FunctionType]:
    members = [m for base in kind.__mro__ if instances.is_copied(base) for m in vars(base).values()]
    parts = [getattr(m, "__func__", None) or getattr(m, "fget", None) or m for m in members]
    return [
        part
        for part in parts
        if type(part) is types.FunctionType and part.__globals__.get("__name__") == kind.__module__
    ]


def _is_bare_named_tuple(kind: type) -> bool:
    is_named = issubclass(kind, tuple) and hasattr(kind, "_fields") and kind.__dictoffset__ == 0
    return is_named and not any(f.__name__ != "__annotate__" for f in _own_functions(kind))


def _is_shared(kind: type) -> bool:
    """Exceptions, and enums whose methods read no state, need no copy."""
    if not issubclass(kind, enum.Enum):
        return issubclass(kind, BaseException)
    return all(values.is_immutable(member.value) for member in kind) and all(
        isinstance(function.__globals__[name], types.ModuleType | enum.EnumType)
        for function in _own_functions(kind)
        for name in bytecode.names_in(function.__code__).used & function.__globals__.keys()
    )
