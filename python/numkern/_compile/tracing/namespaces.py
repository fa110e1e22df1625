"""Private copies of globals and modules, which take each name from the real one on first use."""

import sys
import types
from typing import TYPE_CHECKING, Any

from ..._core import graphs
from .. import origins
from .guards import Check, Path, Step, constant

if TYPE_CHECKING:
    from .snapshot import Snapshot

# Python itself reads these without asking `__missing__`.
_PRESET = ("__name__", "__file__", "__package__", "__spec__")


class Globals(dict[str, Any]):
    def __init__(self, snapshot: "Snapshot", real: dict[str, Any]) -> None:
        super().__init__({name: real[name] for name in _PRESET if name in real})
        self["__builtins__"] = snapshot.builtins
        self._snapshot = snapshot
        self._real = real
        self._slot = snapshot.guards.add(constant(real), Check.NONE)
        # What each name held before the function could assign to it.
        self._loaded: dict[str, Any] = dict(self)
        self._absent: set[str] = set()

    def __missing__(self, name: str) -> Any:
        return self.load(name, sys._getframe(1).f_code)

    def load(self, name: str, reader: types.CodeType | None) -> Any:
        path = Path(self._slot, Step.ITEM, name, name)
        if name in self._loaded or name in self._absent:
            raise KeyError(name)
        if name not in self._real:
            self._absent.add(name)
            self._snapshot.guards.add(path, Check.ABSENT)
            raise KeyError(name)
        value = self._real[name]
        if self._snapshot.sinks.fits(name, value, reader):
            return self._snapshot.sinks.make(path, value)
        self._loaded[name] = self._snapshot.copy(path, value)
        return self.setdefault(name, self._loaded[name])

    def imported(self, module: types.ModuleType) -> Any:
        return self._snapshot.copy(constant(module, module.__name__), module)

    def changed_name(self) -> str | None:
        for name in [*self, *self._loaded]:
            if name == "__warningregistry__":
                continue
            if name not in self._loaded and name in self._real:
                self.load(name, None)
            if name not in self._loaded or name not in self:
                return name
            if not self._snapshot.is_unchanged(self._loaded[name], self[name]):
                return name
        return None


class ModuleView:
    def __init__(self, module: types.ModuleType, names: Globals) -> None:
        is_users = origins.of_module(module.__name__) is origins.Origin.USER
        vars(self).update(_module=module, _names=names, _is_users=is_users)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return types.ModuleType

    def __getattr__(self, name: str) -> Any:
        names = self._names
        if name not in names and name not in vars(self._module):
            # Modules import some of their parts on first use.
            found = graphs.untraced(lambda: getattr(self._module, name, self))
            if found is not self and name not in vars(self._module):
                return names._snapshot.tripwire(f"{self._module.__name__}.{name}", found)
        try:
            value = names[name] if name in names else names.load(name, sys._getframe(1).f_code)
        except KeyError:
            raise AttributeError(f"module {self._module.__name__!r} has no {name!r}") from None
        if not self._is_users:
            vars(self)[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self).pop(name, None)
        self._names[name] = value
