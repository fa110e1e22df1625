"""`python -m numkern`: what this installation can use, and how to get the rest."""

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
    print(f"threads {_core.get_num_threads()}")


if __name__ == "__main__":
    _main()
