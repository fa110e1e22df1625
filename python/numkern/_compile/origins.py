"""Tells the user's code from that of libraries, by where it is installed."""

import enum
import functools
import importlib.machinery
import os
import sys
import types
from collections.abc import Mapping
from typing import Any

_INSTALL_FOLDERS = ("site-packages", "dist-packages")
_STANDARD_FOLDER = os.path.dirname(os.__file__)
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
_MAKERS = ("abc", "builtins", "types")

_THREADING = frozenset(
    {"_thread", "_queue", "asyncio", "concurrent", "multiprocessing", "queue", "threading"}
)
# Their classes only hold what the user puts in them.
_CONTAINERS = frozenset(
    {
        "argparse",
        "builtins",
        "collections",
        "functools",
        "itertools",
        "numkern",
        "operator",
        "types",
    }
)
# Large libraries with state of their own. Their Python code is not worth tracing into.
LARGE_LIBRARIES = frozenset(
    """cupy cv2 dask h5py jax jaxlib matplotlib ml_dtypes numba numkern numpy pandas PIL pint
    polars pyarrow scipy skimage sklearn tensorflow torch tqdm xarray""".split()  # noqa: SIM905
)
# portable.py stands for these, so they are libraries even where a path does not show it.
_PORTABLE_LIBRARIES = ("array_api_compat", "einops")

# Installed packages whose own functions have been compiled.
_own_packages: set[str] = set()


class Origin(enum.IntEnum):
    """csrc/bindings/compile/reach.cpp has the same numbers."""

    USER = 0
    LIBRARY = 1
    STANDARD = 2
    THREADING = 3
    GENERATOR = 4
    GATEWAY = 5
    # Holds nothing that a function could reach through it.
    OPAQUE = 6
    # Only for C++: a library for which `is_framework` holds.
    FRAMEWORK = 7


def package_of(module_name: object) -> str:
    return module_name.partition(".")[0] if isinstance(module_name, str) else ""


def claim_package_of(function: object) -> None:
    """Counts a compiled function's package as the user's, even if it is installed."""
    package = package_of(getattr(function, "__module__", None))
    if package not in LARGE_LIBRARIES and package not in _own_packages:
        _own_packages.add(package)
        of_module.cache_clear()


@functools.lru_cache(maxsize=1024)
def of_module(name: str) -> Origin:
    package = package_of(name)
    if package == "numkern":
        return Origin.STANDARD
    file = getattr(sys.modules.get(name), "__file__", None)
    file = str(file or getattr(sys.modules.get(package), "__file__", None) or "")
    is_installed = any(folder in file for folder in _INSTALL_FOLDERS)
    if package in sys.stdlib_module_names and (not file or file.startswith(_STANDARD_FOLDER)):
        return Origin.THREADING if package in _THREADING else Origin.STANDARD
    if package in LARGE_LIBRARIES or file.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES)):
        return Origin.LIBRARY
    is_installed |= package in _PORTABLE_LIBRARIES
    is_own = package == "__main__" or package in _own_packages
    return Origin.LIBRARY if is_installed and not is_own else Origin.USER


def of_globals(namespace: Mapping[str, Any]) -> Origin:
    name = namespace.get("__name__")
    return of_module(name) if isinstance(name, str) and name != "builtins" else Origin.USER


def is_written_in_python(kind: type) -> bool:
    return kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE


def of_class(kind: type) -> Origin:
    if isinstance(declared := getattr(kind, "_numkern_origin", None), Origin):
        return declared
    module = str(kind.__module__)
    if module.startswith("numpy.random.") and kind.__name__ in ("Generator", "RandomState"):
        return Origin.GENERATOR
    # A class that `exec` or `make_dataclass` defines may name a module that is not its own.
    is_made = module in _MAKERS and vars(sys.modules[module]).get(kind.__name__) is not kind
    origin = Origin.USER if is_made and is_written_in_python(kind) else of_module(module)
    if origin is Origin.USER:
        return origin if is_written_in_python(kind) else Origin.LIBRARY
    if origin is Origin.STANDARD and package_of(module) not in _CONTAINERS:
        return Origin.OPAQUE if module == "logging" else Origin.LIBRARY
    return origin


def is_framework(origin: Origin, module_name: object) -> bool:
    """Whether it may inspect the types of arrays. NumPy and SciPy begin with `np.asarray`."""
    package = package_of(module_name)
    is_foreign = package not in ("numpy", "scipy") and package not in sys.stdlib_module_names
    return origin is Origin.LIBRARY and is_foreign


def is_traced_into(origin: Origin, module_name: object) -> bool:
    """Whether a trace follows Python code there: the user's, and that of small libraries."""
    if origin is Origin.LIBRARY:
        return package_of(module_name) not in LARGE_LIBRARIES
    return origin is Origin.USER


def user_frame(start: types.FrameType | None = None) -> types.FrameType | None:
    """The innermost frame of the user's code, by default on this thread."""
    frame: types.FrameType | None = start or sys._getframe(1)
    while frame is not None and of_globals(frame.f_globals) is not Origin.USER:
        frame = frame.f_back
    return frame
