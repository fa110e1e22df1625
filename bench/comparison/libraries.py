"""numkern and its peers behind one small interface."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# Which of a case's spellings a library runs. CuPy takes NumPy's.
Dialect = Literal["numkern", "numpy", "torch"]

# Further ways to run PyTorch. Which is fastest depends on the device, so each is a peer.
CHANNELS_LAST = "PyTorch channels-last"
GRAPH = "PyTorch graph"
CHANNELS_LAST_GRAPH = "PyTorch channels-last graph"
PINNED = "PyTorch pinned"
CUDA_ONLY = (GRAPH, CHANNELS_LAST_GRAPH, PINNED)


@dataclass(frozen=True)
class Library:
    name: str
    dialect: Dialect
    module: ModuleType
    upload: Callable[[NDArray[Any]], Any]
    download: Callable[[Any], NDArray[Any]]
    # Waits for everything queued. It is given the last result, which is all that JAX can wait for.
    synchronize: Callable[[Any], object] = lambda _: None
    # Its index, for a library whose calls run on a GPU.
    gpu: int | None = None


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
        synchronize=lambda _: nk.synchronize(device),
        gpu=nk.empty(0, device=device).device.index if device.startswith("cuda") else 0,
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
def compiler(name: str, gpu: int | None) -> Library | None:
    """A further peer, if it is installed and runs on that GPU, or on the CPU if there is none."""
    if gpu is None:
        return _cpu_compiler(name)
    if name == "jax.jit":
        return _jax_on(gpu)
    if name in ("torch.compile", CHANNELS_LAST, *CUDA_ONLY) and (torch := _torch_on(gpu)):
        return replace(torch, name=name)
    return None


def _cpu_compiler(name: str) -> Library | None:
    package = "torch" if name == CHANNELS_LAST else name.partition(".")[0]
    if name in CUDA_ONLY or not find_spec(package):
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


def _jax_on(index: int) -> Library | None:
    if not find_spec("jax"):
        return None
    # It would take three quarters of the memory.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = import_module("jax")
    try:
        device = jax.devices("cuda")[index]
    except (RuntimeError, IndexError):
        return None
    return Library(
        "jax.jit",
        "numpy",
        jax,
        upload=lambda array: jax.device_put(array, device),
        download=np.asarray,
        synchronize=jax.block_until_ready,
        gpu=index,
    )


def _torch_on(index: int) -> Library | None:
    if not find_spec("torch") or not (torch := import_module("torch")).cuda.is_available():
        return None
    torch.cuda.set_device(index)
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    return Library(
        "PyTorch",
        "torch",
        torch,
        upload=lambda array: torch.from_numpy(array).cuda(),
        download=lambda tensor: tensor.cpu().numpy(),
        synchronize=lambda _: torch.cuda.synchronize(),
        gpu=index,
    )


def cupy_on(index: int) -> Library | None:
    if not find_spec("cupy") or not (cupy := import_module("cupy")).cuda.is_available():
        return None
    device = cupy.cuda.Device(index)
    device.use()
    return Library(
        "CuPy", "numpy", cupy, cupy.asarray, cupy.asnumpy, lambda _: device.synchronize(), index
    )


def gpu_peers(index: int) -> list[Library]:
    """Those that are installed and can reach CUDA device `index`."""
    return list(filter(None, [_torch_on(index), cupy_on(index)]))


def jitted(formula: Callable[..., Any]) -> Callable[..., Any]:
    """The spelling for jax.jit of `formula(xp, *arrays)`."""

    @cache
    def compiled(jax: Any) -> Any:
        function = jax.jit(partial(formula, jax.numpy))
        if jax.default_backend() != "cpu":
            return function
        # On the CPU its calls can overlap, and finish in any order.
        return lambda *arrays: function(*arrays).block_until_ready()

    return lambda jax, *arrays: compiled(jax)(*arrays)


def torch_compiled(formula: Callable[..., Any]) -> Callable[..., Any]:
    """The staged spelling for torch.compile of `formula(xp, *arrays)`."""

    def stage(torch: Any, *arrays: Any) -> Any:
        # It counts every `partial` as one function, and would stop compiling after eight rows.
        torch.compiler.reset()
        return partial(torch.compile(partial(formula, torch), dynamic=False), *arrays)

    return stage


def special(module: ModuleType) -> ModuleType:
    """SciPy's special functions for NumPy, or their counterparts for CuPy."""
    return import_module("cupyx.scipy.special" if module.__name__ == "cupy" else "scipy.special")
