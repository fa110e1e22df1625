from typing import Any

from numpy.typing import DTypeLike

from . import Array, _Shape

def to_capsule(x: Array, /, *, versioned: bool, writable: bool, is_copy: bool) -> Any: ...
def from_capsule(capsule: object, /, *, may_copy: bool) -> Array: ...
def locate(x: Array, /) -> tuple[int, bool]: ...
def lend(x: Array, /) -> Array: ...
def from_cuda_address(
    address: int,
    dtype: DTypeLike,
    shape: _Shape,
    strides: _Shape | None,
    writable: bool,
    owner: object,
    /,
) -> Array: ...
