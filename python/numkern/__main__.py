"""`python -m numkern`: what this installation can use, and how to get the rest."""

import contextlib
import errno
import itertools
import os
import sys
from collections.abc import Iterator

from . import _core


def _listed(kind: str) -> Iterator[_core.Device]:
    """Every device that the driver lists, whether or not it is usable."""
    with contextlib.suppress(_core.DeviceError):
        for index in itertools.count():
            yield _core.Device(f"{kind}:{index}")


def _why_closed(device: _core.Device) -> str:
    """Another program may hold the card, or all its memory."""
    try:
        _core.empty(1, device=device)
    except (_core.DeviceError, MemoryError) as error:
        return str(error)
    return ""


def _describe(kind: str) -> Iterator[str]:
    try:
        _core.Device(kind)
    except _core.DeviceError as error:
        yield f"{kind:<8}{str(error).removeprefix(f'{kind} is ')}"
        return
    for device in _listed(kind):
        yield f"{device!s:<8}{device.name}: {_core.device_details(device)}"
        if reason := _core.why_unusable(device) or _why_closed(device):
            yield f"{'':<8}unusable: {reason.removeprefix('cuda: ')}"
    if kind == "cuda":
        for name, state in _core.cuda_libraries().items():
            yield f"{'':<8}{name:<10}{state.removeprefix('cuda: ')}"


def _choice() -> str:
    try:
        return f"means {_core.Device('gpu')}"
    except _core.DeviceError:
        return "unavailable: each device above is unusable, or runs on the CPU"


def _main() -> None:
    print(f"numkern {_core.__version__}")
    for kind in ("cpu", "cuda", "wgpu"):
        print(*_describe(kind), sep="\n")
    print(f"gpu     {_choice()}")
    print(f"threads {_core.get_num_threads()}", flush=True)


if __name__ == "__main__":
    try:
        _main()
    except OSError as error:
        # Windows reports a closed pipe as an invalid argument.
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            raise
        # The reader, such as `head`, has all that it wants. Python flushes once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
