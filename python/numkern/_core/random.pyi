from typing import SupportsIndex, final

from numpy.typing import DTypeLike

from .. import _sampling
from . import _Operand, _Out, _Result, _Shape, _Where
from .nn import DropoutState

@final
class Generator:
    def random(
        self, /, size: _Shape | None = None, *, dtype: DTypeLike = "float32", out: _Out = None
    ) -> _Result: ...
    def uniform(
        self,
        /,
        low: _Operand = 0.0,
        high: _Operand = 1.0,
        size: _Shape | None = None,
        *,
        dtype: DTypeLike = "float32",
        out: _Out = None,
    ) -> _Result: ...
    def normal(
        self,
        /,
        loc: _Operand = 0.0,
        scale: _Operand = 1.0,
        size: _Shape | None = None,
        *,
        dtype: DTypeLike = "float32",
        out: _Out = None,
    ) -> _Result: ...
    def standard_normal(
        self, /, size: _Shape | None = None, *, dtype: DTypeLike = "float32", out: _Out = None
    ) -> _Result: ...
    def integers(
        self,
        /,
        low: SupportsIndex,
        high: SupportsIndex | None = None,
        size: _Shape | None = None,
        *,
        dtype: DTypeLike = "int64",
        endpoint: bool = False,
        out: _Out = None,
    ) -> _Result: ...
    def bernoulli(
        self,
        /,
        p: _Operand,
        size: _Shape | None = None,
        *,
        dtype: DTypeLike = "bool",
        out: _Out = None,
    ) -> _Result: ...
    exponential = _sampling.exponential
    standard_exponential = _sampling.standard_exponential
    permutation = _sampling.permutation
    shuffle = _sampling.shuffle
    choice = _sampling.choice

def default_rng(
    seed: SupportsIndex | None = None, *, device: _Where | None = None
) -> Generator: ...
def generator_fields(rng: Generator, /) -> tuple[int, int, str | None]: ...
def generator_from(seed: int, position: int, device: str | None, /) -> Generator: ...
def dropout_fields(state: DropoutState, /) -> tuple[tuple[int, ...], float, tuple[int, ...]]: ...
def dropout_from(words: _Shape, p: float, shape: _Shape, /) -> DropoutState: ...
