"""Private copies of closures' cells."""

import dataclasses
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .guards import Check, Path
from .values import ABSENT

if TYPE_CHECKING:
    from .snapshot import Snapshot


@dataclasses.dataclass
class _Copy:
    real: types.CellType
    name: str
    # Whether its function only appends to the list in it.
    is_sink: bool
    cell: types.CellType = dataclasses.field(default_factory=types.CellType)
    first: Any = ABSENT


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT


class Cells:
    def __init__(self, snapshot: "Snapshot") -> None:
        self._snapshot = snapshot
        self._copies: dict[tuple[int, bool], _Copy] = {}

    def copy_of(self, real: types.CellType, name: str, reader: types.CodeType) -> _Copy:
        """Still empty, since its contents may lead back to its function."""
        is_sink = self._snapshot.sinks.fits(name, _contents(real), reader)
        return self._copies.setdefault((id(real), is_sink), _Copy(real, name, is_sink))

    def fill(self, path: Path, copy: _Copy) -> None:
        snapshot, value = self._snapshot, _contents(copy.real)
        if value is ABSENT:
            snapshot.guards.add(path, Check.ABSENT)
            return
        contents = snapshot.sinks.make(path, value) if copy.is_sink else snapshot.copy(path, value)
        if copy.first is ABSENT:
            copy.first = copy.cell.cell_contents = contents

    def changes(self) -> Iterator[tuple[str, str]]:
        for copy in list(self._copies.values()):
            if not self._snapshot.is_unchanged(copy.first, _contents(copy.cell)):
                yield f"the variable {copy.name}", copy.name

    def release(self) -> None:
        self._copies.clear()
