from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

_How: TypeAlias = Literal["add", "multiply", "max", "min"]

def sort(
    name: str,
    x: Any,
    axis: int,
    /,
    *,
    gives: Literal["values", "indices", "both"] = "values",
    descending: bool = False,
    first: int = 0,
    count: int | None = None,
    pivots: int | Sequence[int] | None = None,
) -> Any: ...
def use_numpy_sort(wanted: bool, /) -> bool: ...
def search(table: Any, x: Any, /, *, right: bool = False) -> Any: ...
def take_along(x: Any, indices: Any, axis: int, /) -> Any: ...
def checked(indices: Any, extent: int, /) -> Any: ...
def nonzero(x: Any, /, *, flat: bool = False) -> Any: ...
def combine_at(x: Any, key: Any, value: Any, how: _How, /) -> None: ...
def accumulate(
    name: str,
    x: Any,
    how: _How,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    include_initial: bool = False,
    out: Any = None,
) -> Any: ...
def affine_view(
    x: Any,
    shape: Sequence[int],
    steps: Sequence[Sequence[int]],
    start: Sequence[int],
    /,
    *,
    writable: bool = False,
) -> Any: ...
def view_as(x: Any, dtype: Any, /) -> Any: ...
