"""Shows the CPU's thread pool to threadpoolctl, without importing it."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from . import _core

if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_MODULE = "threadpoolctl"
_MOST_THREADS = 1024


def _register(threadpoolctl: Any) -> None:
    # Before its version 3.2, it took no controllers but its own.
    if not hasattr(threadpoolctl, "register"):
        return

    class NumkernController(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "numkern"
        filename_prefixes = ("libnumkern",)

        def get_num_threads(self) -> int:
            return _core.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            count = min(max(num_threads, 1), _MOST_THREADS)
            # Setting it discards the prepared kernels.
            if count != _core.get_num_threads():
                _core.set_num_threads(count)

        def get_version(self) -> str:
            return _core.__version__

    threadpoolctl.register(NumkernController)


class _RegisteringLoader:
    """Stands in for threadpoolctl's own loader until that has run."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        _register(module)


class _ImportWatch:
    """threadpoolctl has no entry points, so only an import hook can learn that it has arrived."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != _MODULE:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _RegisteringLoader(spec)  # type: ignore[assignment]
                return spec
        return None


if sys.modules.get(_MODULE) is None:
    sys.meta_path.insert(0, _ImportWatch())
else:
    # The import waits, if another thread is still running the module.
    _register(__import__(_MODULE))
