"""numkern and its peers behind one small interface."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# Which of a case's spellings a library runs. CuPy takes NumPy's.
Dialect = Literal["numkern", "numpy", "torch"]


@dataclass(frozen=True)
class Library:
    name: str
    dialect: Dialect
    module: ModuleType
    upload: Callable[[NDArray[Any]], Any]
    download: Callable[[Any], NDArray[Any]]
    synchronize: Callable[[], object] = lambda: None


def _unchanged(array: NDArray[Any]) -> NDArray[Any]:
    return array


def numkern_on(device: str) -> Library:
    nk = import_module("numkern")
    if device == "cpu":
        return Library("numkern", "numkern", nk, _unchanged, _unchanged)
    return Library(
        "numkern",
        "numkern",
        nk,
        upload=lambda array: nk.asarray(array, device=device),
        download=lambda array: array.numpy(),
        synchronize=lambda: nk.synchronize(device),
    )


def numpy() -> Library:
    return Library("NumPy", "numpy", import_module("numpy"), _unchanged, _unchanged)


def cpu_peers(threads: int) -> list[Library]:
    import_module("threadpoolctl").threadpool_limits(threads)
    if not find_spec("torch"):
        return [numpy()]
    torch = import_module("torch")
    torch.set_num_threads(threads)
    return [numpy(), Library("PyTorch", "torch", torch, torch.from_numpy, torch.Tensor.numpy)]


@cache
def compiler(name: str) -> Library | None:
    """numexpr, jax.jit, torch.compile or onnxruntime on the CPU, if it is installed."""
    package = name.partition(".")[0]
    if not find_spec(package):
        return None
    module = import_module(package)
    if package == "torch":
        return Library(name, "torch", module, module.from_numpy, module.Tensor.numpy)
    if package == "jax":
        module.config.update("jax_platforms", "cpu")
        return Library(name, "numpy", module, module.numpy.asarray, np.asarray)
    if package == "numexpr":
        module.set_num_threads(import_module("numkern").get_num_threads())
    return Library(name, "numpy", module, _unchanged, _unchanged)


def gpu_peers(index: int) -> list[Library]:
    """Those that are installed and can reach CUDA device `index`."""
    peers = []
    if find_spec("torch") and (torch := import_module("torch")).cuda.is_available():
        torch.cuda.set_device(index)
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        peers.append(
            Library(
                "PyTorch",
                "torch",
                torch,
                upload=lambda array: torch.from_numpy(array).cuda(),
                download=lambda tensor: tensor.cpu().numpy(),
                synchronize=torch.cuda.synchronize,
            )
        )
    if find_spec("cupy") and (cupy := import_module("cupy")).cuda.is_available():
        device = cupy.cuda.Device(index)
        device.use()
        peers.append(Library("CuPy", "numpy", cupy, cupy.asarray, cupy.asnumpy, device.synchronize))
    return peers


def special(module: ModuleType) -> ModuleType:
    """SciPy's special functions for NumPy, or their counterparts for CuPy."""
    return import_module("cupyx.scipy.special" if module.__name__ == "cupy" else "scipy.special")
