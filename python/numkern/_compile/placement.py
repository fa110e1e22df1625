"""Where a call runs, and where its results go."""

from collections.abc import Collection, Iterable
from typing import Any

from .._core import Array, Device, calls

CPU = Device("cpu")


def device_of(array: Any) -> Device:
    return array.device if type(array) is Array else CPU


def device_for(
    arrays: Collection[Any], requested: Device | None, outer: Iterable[Device]
) -> Device | None:
    """`outer` are the devices of closed-over nk.Arrays. None if nothing decides it yet."""
    for array in arrays:
        device = device_of(array)
        if requested is None:
            return device
        if device not in (CPU, requested):
            raise ValueError(
                f"compile: arrays are on {requested} and {device}, but a compiled function runs "
                "on one device; move them with to_device()"
            )
    return requested or next((device for device in outer if device != CPU), None)


def are_on_several_devices(arrays: Collection[Any]) -> bool:
    devices = list(map(device_of, arrays))
    return len(devices) > 1 and devices.count(devices[0]) < len(devices)


def home_of_results(
    arrays: Iterable[Any], requested: Device | None, device: Device, uses_outer_arrays: bool
) -> Device | None:
    """The device of results that are nk.Arrays, or None for NumPy's."""
    homes = [x.device for x in arrays if type(x) is Array and not calls.role(x)[0]]
    if homes:
        return device if device in homes else CPU
    return device if requested is None and uses_outer_arrays else None
