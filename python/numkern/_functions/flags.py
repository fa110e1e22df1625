"""`x.flags`."""

from __future__ import annotations

from typing import Any

from .._compile import host
from .._core import Array, calls
from .._dispatch.define import attribute
from .._dispatch.members import numpy_member
from .._dispatch.operands import is_contiguous

_SHORT_NAMES = {"C": "C_CONTIGUOUS", "F": "F_CONTIGUOUS", "W": "WRITEABLE", "A": "ALIGNED"}
_SHORT_NAMES |= {"B": "BEHAVED", "CA": "CARRAY", "FA": "FARRAY", "X": "WRITEBACKIFCOPY"}


class Flags:
    """NumPy's flags but for `owndata`, as attributes and as items. They cannot be set."""

    def __init__(self, x: Array) -> None:
        by_rows, by_columns = is_contiguous(x, "C"), is_contiguous(x, "F")
        writable = calls.is_writable(x)
        vars(self).update(
            c_contiguous=by_rows,
            f_contiguous=by_columns,
            writeable=writable,
            aligned=True,
            writebackifcopy=False,
            contiguous=by_rows,
            fortran=by_columns,
            forc=by_rows or by_columns,
            fnc=by_columns and not by_rows,
            behaved=writable,
            carray=writable and by_rows,
            farray=writable and by_columns and not by_rows,
        )

    def __getitem__(self, key: str) -> bool:
        return bool(vars(self)[_SHORT_NAMES.get(key, key).lower()])

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(
            f"an nk.Array's flag {name!r} cannot be set; nk.broadcast_to(x, x.shape) gives a "
            "read-only view, and x.copy() an array that can be written to"
        )

    def __repr__(self) -> str:
        shown = [_SHORT_NAMES[letter] for letter in "CFWAX"]
        return "".join(f"  {name} : {self[name]}\n" for name in shown)


@attribute
def flags(self: Array) -> Any:
    """Whether the array is contiguous and can be written to, under NumPy's names."""
    return numpy_member(self, "flags") if host.answers_as_numpy(self) else Flags(self)
