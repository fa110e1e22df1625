"""The annotations of the array functions. They are text, and so cost nothing to import."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Protocol, SupportsIndex, TypeAlias

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike, DTypeLike, NDArray

    from .._core import Array, Device

Operand: TypeAlias = "Array | ArrayLike"
Operands: TypeAlias = "Sequence[Operand] | Array | NDArray[Any]"
Target: TypeAlias = "Array | NDArray[Any]"
Out: TypeAlias = "Target | None"
# An Array if any argument is one; else a NumPy array or scalar.
Result: TypeAlias = Any
Shape: TypeAlias = "SupportsIndex | Sequence[SupportsIndex]"
Axes: TypeAlias = "Shape | None"
DType: TypeAlias = "DTypeLike | None"
Place: TypeAlias = "str | Device | None"
Order: TypeAlias = 'Literal["K", "C", "F"]'
Casting: TypeAlias = 'Literal["no", "equiv", "safe", "same_kind", "unsafe"]'

if TYPE_CHECKING:

    class UnaryUfunc(Protocol):
        def __call__(
            self,
            x: Operand,
            /,
            *,
            out: Out = None,
            where: Operand = True,
            dtype: DType = None,
            casting: Casting = "same_kind",
        ) -> Result: ...

    class BinaryUfunc(Protocol):
        def __call__(
            self,
            x1: Operand,
            x2: Operand,
            /,
            *,
            out: Out = None,
            where: Operand = True,
            dtype: DType = None,
            casting: Casting = "same_kind",
        ) -> Result: ...
