"""DLPack both ways: when to share, when to copy and when to wait."""

from __future__ import annotations

import operator
from typing import Any

from ._core import Array, Device, asarray, exchange, synchronize
from ._core.graphs import is_tracing

_VERSION = (1, 0)
_HOST = (1, 0)
_DEVICE_TYPES = {"cpu": 1, "cuda": 2, "wgpu": 15}
# The CPU, CUDA, and CUDA's pinned and managed memory.
_READABLE_DEVICE_TYPES = (1, 2, 3, 13)
_NO_WAIT = -1


def has_reversed_axis(x: Array) -> bool:
    """PyTorch aborts the process when it is handed one, and a producer cannot tell who asks."""
    return x.size > 0 and any(
        n > 1 and step < 0 for n, step in zip(x.shape, x.strides, strict=True)
    )


def dlpack_device(self: Array, /) -> tuple[int, int]:
    """DLPack's number for the kind of device, and the device's index."""
    return _DEVICE_TYPES[self.device.kind], self.device.index


def dlpack(
    self: Array,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A DLPack capsule, for another library's `from_dlpack`."""
    _check_copy("__dlpack__", copy)
    x = self
    is_copy = dl_device is not None and tuple(dl_device) != dlpack_device(x)
    if dl_device is not None and is_copy:
        x = x.to_device(_destination(x, dl_device, copy))
    _, writable = exchange.locate(x)
    _check_stream(x, stream)
    versioned = max_version is not None and max_version[0] >= _VERSION[0]

    obstacle = None
    if has_reversed_axis(x):
        obstacle = "a negative stride, on which PyTorch aborts"
    elif not writable and not versioned:
        obstacle = "read-only memory, which only DLPack 1 can mark"
    if obstacle and copy is False:
        raise BufferError(f"__dlpack__: copy=False, but an array with {obstacle}, needs a copy")
    if not is_copy and (copy or obstacle):
        # Writes to a copy that nobody asked for would be lost in silence.
        x, is_copy, writable = x.copy(), True, bool(copy)

    if x.device.kind == "cuda" and stream != _NO_WAIT:
        # Work that has finished is safe on any stream.
        synchronize(x.device)
    return exchange.to_capsule(x, versioned=versioned, writable=writable, is_copy=is_copy)


def _check_copy(op: str, copy: object) -> None:
    if copy is not None and not isinstance(copy, bool):
        raise TypeError(f"{op}: copy must be True, False or None, not {type(copy).__name__}")


def _check_stream(x: Array, stream: int | None) -> None:
    if stream is None or operator.index(stream) == _NO_WAIT:
        return
    if x.device.kind == "cpu":
        raise ValueError(f"__dlpack__: stream must be None on the CPU, not {stream}")
    # The standard forbids 0 as ambiguous, but consumers pass it, and a wait serves both meanings.
    if stream < 0:
        raise ValueError(f"__dlpack__: stream must be None, -1 or a CUDA stream, not {stream}")


def _destination(x: Array, dl_device: tuple[int, int], copy: bool | None) -> str:
    kind, index = dl_device
    if (kind, index) != _HOST and kind != _DEVICE_TYPES["cuda"]:
        raise BufferError(f"__dlpack__: dl_device={dl_device} is neither the CPU nor CUDA")
    name = "cpu" if (kind, index) == _HOST else f"cuda:{index}"
    if copy is False:
        raise BufferError(f"__dlpack__: copy=False, but the array is on {x.device}, not {name}")
    return name


def from_dlpack(
    x: object, /, *, device: str | Device | None = None, copy: bool | None = None
) -> Array:
    """Another library's array, or a DLPack capsule, as an nk.Array that shares its memory.

    It is copied if it is unaligned, if `device` is not where it lies, or with `copy=True`.
    """
    _check_copy("from_dlpack", copy)
    target = None if device is None else Device(device)
    if isinstance(x, Array):
        shared = x
    elif is_tracing():
        raise TypeError(
            "from_dlpack: a compiled function cannot record what another library does to its "
            "arrays; convert them outside it"
        )
    else:
        capsule = _capsule_of(x, target, copy) if hasattr(x, "__dlpack__") else x
        shared = exchange.from_capsule(capsule, may_copy=copy is not False)
    if copy is False and target not in (None, shared.device):
        raise BufferError(
            f"from_dlpack: copy=False, but the array is on {shared.device}, not {target}"
        )
    return asarray(shared, device=target, copy=copy)


def _capsule_of(x: Any, target: Device | None, copy: bool | None) -> Any:
    # PyTorch exports the memory of a lazily negated tensor without its sign.
    if type(x).__module__.startswith("torch") and getattr(x, "is_neg", bool)():
        raise BufferError("from_dlpack: the tensor is negated lazily; call its resolve_neg() first")
    options: dict[str, Any] = {"max_version": _VERSION}
    if copy is False:
        options["copy"] = False
    elif target is not None and x.__dlpack_device__()[0] not in _READABLE_DEVICE_TYPES:
        options["dl_device"] = _HOST
    # On CUDA, stream=None orders the producer's work before the default stream, and the import
    # then waits for every stream.
    try:
        return x.__dlpack__(stream=None, **options)
    except TypeError:
        # A producer from before DLPack 1 takes none of the options.
        return x.__dlpack__()


for _name, _method in {"__dlpack__": dlpack, "__dlpack_device__": dlpack_device}.items():
    _method.__name__, _method.__qualname__ = _name, f"Array.{_name}"
    setattr(Array, _name, _method)
