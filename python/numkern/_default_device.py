"""Where the creation functions put an array when they are given no device.

Only their public forms heed it. The primitives do not, since a composite's own arrays must lie
beside its operands.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ._core import Array, Device, calls

# None for the CPU, which lets a compiled function keep new arrays on its own device.
gpu: Device | None = None


def set_default_device(device: str | Device, /) -> None:
    """Set where creation functions put arrays when given no device, for the whole process."""
    global gpu
    chosen = Device(device)
    gpu = None if chosen.kind == "cpu" else chosen


def applies(args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """Whether nothing in a creation function's call says where its result belongs."""
    if kwargs.get("device") is not None or kwargs.get("copy") is False:
        return False
    return not any(map(_has_device, (*args, *kwargs.values())))


def _has_device(x: Any) -> bool:
    if type(x) is Array:
        return not calls.role(x)[0]
    return hasattr(x, "__cuda_array_interface__")
