"""`python -m numkern`: what this installation can use, and how to get the rest."""

import os
import sys

from . import _core


def _describe(kind: str) -> list[str]:
    try:
        _core.Device(kind)
    except _core.DeviceError as error:
        return [f"{kind:<8}{str(error).removeprefix(f'{kind} is ')}"]
    return [
        f"{device!s:<8}{device.name}: {_core.device_details(device)}"
        for device in _core.devices()
        if device.kind == kind
    ]


def _main() -> None:
    print(f"numkern {_core.__version__}")
    for kind in ("cpu", "cuda", "wgpu"):
        print(*_describe(kind), sep="\n")
    print(f"threads {_core.get_num_threads()}", flush=True)


if __name__ == "__main__":
    try:
        _main()
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants. Python flushes once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
