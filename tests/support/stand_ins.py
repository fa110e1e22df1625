"""Machines that we do not have: stand-ins for NVIDIA's driver and libraries, and for a GPU."""

import re
import subprocess
import textwrap
from pathlib import Path

import numkern as nk

from .process import run_interpreter

HERE = Path(__file__).parent
INSTALLED = Path(nk._core.__file__).resolve().parent
WHEELS = {
    "nvrtc13": "cu13/lib/libnvrtc.so.13",
    "cublas13": "cu13/lib/libcublasLt.so.13",
    "nvrtc12": "cuda_nvrtc/lib/libnvrtc.so.12",
    "cublas12": "cublas/lib/libcublasLt.so.12",
    "cudnn": "cudnn/lib/libcudnn.so.9",
}

# numkern looks for NVIDIA's wheels beside its library, and on sys.path as it is at import.
START = """
import ctypes, importlib.util, os, runpy, sys
ctypes.CDLL({driver!r}), ctypes.CDLL({library!r})
import numpy as np
spec = importlib.util.find_spec("numkern")
sys.path[:] = [folder for folder in sys.path if not os.path.isdir(folder + "/nvidia")]
nk = sys.modules["numkern"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(nk)
"""


def _compile(library, *arguments):
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, *arguments], check=True)


def build(folder):
    """Compiles the stand-ins into `folder`."""
    source = (HERE / "stand_in_driver.c").read_text()
    binary = (INSTALLED / "libnumkern.so").read_bytes()
    names = {
        name.decode()
        for name in re.findall(rb"(?:cu[A-Z]|nvrtc|cublasLt|cudnn[A-Z])\w+(?=\0)", binary)
    }
    rest = [f"int {name}(void) {{ return 0; }}\n" for name in names if f" {name}(" not in source]
    whole = folder / "nvidia.c"
    whole.write_text(source + "".join(rest))
    compiled = folder / "nvidia.o"
    _compile(compiled, "-c", whole)
    for name in ("libcuda.so.1", *(Path(path).name for path in WHEELS.values())):
        _compile(folder / name, compiled, f"-Wl,-soname,{name}", "-ldl")
    wgpu = INSTALLED / "libwgpu_native.so"
    _compile(folder / "adapter.so", HERE / "stand_in_adapter.c", "-Wl,--no-as-needed", wgpu, "-ldl")
    return folder


class Machine:
    """`cards` are compute capabilities, as 10 * major + minor."""

    def __init__(self, built, folder, driver, cards, wheels="", has_adapter=False):
        self.wheels = folder / "nvidia"
        for name in wheels.split():
            file = self.wheels / WHEELS[name]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes((built / file.name).read_bytes())
        package = folder / "package"
        package.mkdir()
        (package / "libnumkern.so").symlink_to(INSTALLED / "libnumkern.so")
        if has_adapter:
            (package / "libwgpu_native.so").symlink_to(built / "adapter.so")
        self._start = START.format(
            driver=str(built / "libcuda.so.1"), library=str(package / "libnumkern.so")
        )
        self._environment = {
            "DRIVER": str(1000 * driver),
            "CARDS": " ".join(map(str, cards)),
            "NUMKERN_CACHE_DIR": str(folder / "cache"),
        }

    def run(self, code, **environment):
        source = self._start + textwrap.dedent(code)
        done = run_interpreter("-c", source, **self._environment, **environment)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()
