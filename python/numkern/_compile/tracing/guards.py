"""Writes the list of guards that csrc/bindings/compile/guards.cpp checks at each call.

A guard takes one step from an earlier slot, which fills a new slot, and checks what it finds there.
Objects are guarded by their shape and not their identity, so one trace serves every equal instance
and keeps none of them alive.
"""

import enum
from typing import Any, NamedTuple

from ..._core import calls

FUNCTION, ARGS, KWARGS = range(3)
_ROOTS = 3


class Step(enum.IntEnum):
    # The key itself.
    CONSTANT = 0
    # Of a dict, or of the namespace of an instance or a class.
    ITEM = 1
    INDEX = 2
    # One that runs no Python code.
    ATTRIBUTE = 3
    # The key is the descriptor of one of `__slots__`.
    DESCRIPTOR = 4
    # These four are parts of a function.
    CELL = 5
    DEFAULTS = 6
    KEYWORD_DEFAULTS = 7
    MEMBERS = 8
    # The key, called with the source.
    CALL = 9
    # The source again, for a further check.
    ITSELF = 10


class Check(enum.IntEnum):
    NONE = 0
    ABSENT = 1
    IDENTICAL = 2
    EQUAL = 3
    # The same object as in an earlier slot.
    SAME_AS = 4
    TYPE = 5
    # These three check the type too.
    LENGTH = 6
    KEYS = 7
    ITEMS = 8
    # Its code and its globals.
    FUNCTION = 9
    # These two are run-time inputs of the graph.
    ARRAY = 10
    SCALAR = 11


class Path(NamedTuple):
    """One step from a slot. `name` is what the user's code calls the object there, if it says."""

    source: int
    step: Step
    key: Any
    name: str = ""


def constant(value: Any, name: str = "") -> Path:
    return Path(FUNCTION, Step.CONSTANT, value, name)


def itself(slot: int) -> Path:
    return Path(slot, Step.ITSELF, None)


class GuardList:
    def __init__(self) -> None:
        self._program: list[tuple[Any, ...]] = []
        self._paths: list[Path] = []
        self._distinct: list[int] = []

    def __len__(self) -> int:
        return len(self._program)

    def add(self, path: Path, check: Check, kind: Any = None, expected: Any = None) -> int:
        """Gives the new slot's number."""
        self._program.append((path.source, int(path.step), path.key, int(check), kind, expected))
        self._paths.append(path)
        return _ROOTS + len(self._program) - 1

    def require_distinct(self, slot: int) -> None:
        """Its object must be none of the others' that are so marked, as it was in the trace."""
        self._distinct.append(slot)

    def spell(self, slot: int) -> str:
        """As the user would write what is in the slot."""
        if slot < _ROOTS:
            return ("the function", "args", "kwargs")[slot]
        source, step, key, name = self._paths[slot - _ROOTS]
        if name:
            return self.spell(source) + name if name[0] == "." else name
        return self.spell(source) + (f"[{key!r}]" if step in (Step.ITEM, Step.INDEX) else "")

    def last_name(self, slot: int) -> str:
        while slot >= _ROOTS and not self._paths[slot - _ROOTS].name:
            slot = self._paths[slot - _ROOTS].source
        return self._paths[slot - _ROOTS].name.lstrip(".") if slot >= _ROOTS else ""

    def compiled(self) -> calls.Guards:
        """It borrows from this list, which must outlive it."""
        positions = [guard[-1] for guard in self._program if guard[3] == Check.ARRAY]
        return calls.Guards(self._program, self._distinct, max(positions, default=-1) + 1)
