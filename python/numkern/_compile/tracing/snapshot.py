"""A private copy of all that a function reaches, made as it reaches it.

The function is traced on the copy, so the real state is never touched. Whatever is copied gains a
guard, so the guards say exactly what the trace has read. A copy that differs afterwards shows that
the function changes state.
"""

import builtins
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from ..._core import Device, calls, graphs
from ..._graphs.scalars import TracedScalar
from .. import reasons
from ..live.gateways import behind_gateway
from ..reasons import Reason
from . import containers, functions, purity, tripwires, values
from .cells import Cells
from .classes import Classes
from .guards import Check, GuardList, Path, constant
from .inputs import Inputs, is_run_time_scalar
from .instances import Instances
from .namespaces import Globals, ModuleView
from .output import Output, Sinks

# Checking more than this at each call would take longer than most functions do.
MOST_GUARDS_ON_STATE = 50_000


class Snapshot:
    def __init__(
        self, inputs: Inputs, device: Device | None, trip: Callable[[Reason], NoReturn]
    ) -> None:
        self.inputs = inputs
        self.device = device
        self.trip = trip
        self.guards = GuardList()
        self.output = Output(trip)
        self.sinks = Sinks(self)
        self.cells = Cells(self)
        self.instances = Instances(self)
        self.classes = Classes(self)
        self.watched: list[containers.Watched] = []
        # Of the functions copied, to find lines in.
        self.codes: list[types.CodeType] = []
        # By the id of a copy that has an identity.
        self.slots: dict[int, int] = {}
        # By the id of a real object: itself, its copy, and its slot unless its guard is identity.
        self._copies: dict[int, tuple[Any, Any, int | None]] = {}
        self._globals: dict[int, Globals] = {}
        self._argument_guards = 0
        self.builtins = vars(builtins) | {"__import__": self._import}
        for name in ("print", *purity.IMPURE_BUILTINS & self.builtins.keys()):
            real = self.builtins[name]
            self.builtins[name] = self.output.stand_in_for(real) or self.tripwire(f"{name}()", real)

    def copy_argument(self, path: Path, value: Any) -> Any:
        copy = self.copy(path, value, is_argument=True)
        self._argument_guards = len(self.guards)
        return copy

    def copy(self, path: Path, value: Any, is_argument: bool = False) -> Any:
        """`is_argument` holds for an argument, and for what lies in its tuples, lists and dicts."""
        value = behind_gateway(value)
        kind = type(value)
        if is_argument and is_run_time_scalar(kind):
            self.guards.add(path, Check.SCALAR, kind)
            return self.inputs.scalar(value)
        if values.is_immutable(value) and not (is_argument and kind is tuple):
            self.guards.add(path, Check.EQUAL, kind, value)
            return value
        if (known := self._copies.get(id(value))) is not None:
            _, copy, slot = known
            if slot is None:
                self.share(path, value)
            else:
                self.guards.add(path, Check.SAME_AS, None, slot)
            return copy
        if not is_argument and len(self.guards) - self._argument_guards > MOST_GUARDS_ON_STATE:
            text = f"it reads more than {MOST_GUARDS_ON_STATE} Python objects"
            self.trip(reasons.here(text, "keep the data in arrays"))
        return self._copy_anew(path, value, is_argument)

    def _copy_anew(self, path: Path, value: Any, is_argument: bool) -> Any:
        kind = type(value)
        if calls.is_traceable(value):
            return self._copy_array(path, value, is_argument)
        if containers.is_plain(kind):
            return containers.copy(self, path, value, kind, is_argument)
        if issubclass(kind, type):
            return self.classes.copy(path, value)
        if issubclass(kind, types.ModuleType):
            names = self.globals_for(vars(self.share(path, value)))
            return self.remember(value, ModuleView(value, names))
        if (copy := functions.copy(self, path, value)) is not NotImplemented:
            return copy
        if purity.is_constant(value):
            return self.share(path, value)
        logging = sys.modules.get("logging")
        if logging is not None and kind in (logging.Logger, logging.RootLogger):
            return self.remember(value, self.output.logger(self.share(path, value)))
        return self.instances.copy(path, value, is_argument)

    def _copy_array(self, path: Path, value: Any, is_argument: bool) -> Any:
        if not self.inputs.can_take(value, is_argument):
            return self.unknown(path, value)
        stand_in, position = self.inputs.array(value, is_argument)
        if position is None:
            slot = self.slots[id(stand_in)] = self.guards.add(path, Check.IDENTICAL, None, value)
            self.remember(value, stand_in)
        else:
            slot = self.guards.add(path, Check.ARRAY, None, position)
            self.remember(value, stand_in, slot)
        if not is_argument:
            self.inputs.closed_over[slot] = position
        return stand_in

    def has_copied(self, real: Any) -> bool:
        return id(real) in self._copies

    def remember(self, real: Any, copy: Any, slot: int | None = None) -> Any:
        """With a slot, other objects may fill it, if they are as distinct as these were."""
        self._copies[id(real)] = real, copy, slot
        if slot is not None:
            self.slots[id(copy)] = slot
            self.guards.require_distinct(slot)
        return copy

    def share(self, path: Path, value: Any) -> Any:
        self.guards.add(path, Check.IDENTICAL, None, value)
        return value

    def tripwire(self, name: str, value: Any) -> Any:
        text = f"it uses {name}, which may give something else at each call"
        remedy = reasons.DRAWS if "random" in name.lower() else reasons.IMPURE
        return tripwires.tripwire(value, lambda: self.trip(reasons.here(text, remedy)))

    def unknown(self, path: Path, value: Any) -> Any:
        """A tripwire for an object of which nothing can be guarded but its class."""
        kind = type(value)
        slot = self.guards.add(path, Check.TYPE, kind)
        name = self.guards.spell(slot)
        if kind.__module__ != "builtins" or not callable(value):
            name += f", of class {kind.__module__.split('._')[0]}.{kind.__name__}"
        return self.remember(value, self.tripwire(name, value), slot)

    def globals_for(self, real: dict[str, Any]) -> Globals:
        if id(real) not in self._globals:
            self._globals[id(real)] = Globals(self, real)
        return self._globals[id(real)]

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        module = graphs.untraced(lambda: __import__(name, globals, locals, fromlist, level))
        # C code that imports passes a list, and takes the module from sys.modules.
        return module if type(fromlist) is list else self.copy(constant(module, name), module)

    def is_unchanged(self, first: Any, last: Any) -> bool:
        return first is last or (type(last) is not TracedScalar and values.are_equal(first, last))

    def changes(self) -> Iterator[tuple[str, str]]:
        """What has changed, other than containers: as it is spelt, and its last name."""
        for names in list(self._globals.values()):
            if (name := names.changed_name()) is not None:
                yield f"the global {name}", name
        for part in (self.cells, self.classes, self.instances, self.sinks):
            yield from part.changes()

    def release(self) -> None:
        """Lets go of the real objects at once, since the copies lie in cycles."""
        for names in self._globals.values():
            vars(names).clear()
            names.clear()
        for _, copy, _ in self._copies.values():
            if tripwires.is_tripwire(copy):
                tripwires.disarm(copy)
        for part in (self.cells, self.instances, self.sinks):
            part.release()
        self.output.detach()
        vars(self).clear()
