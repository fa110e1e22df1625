"""Introduces numkern to libraries that have no entry point for it, without importing them."""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_callbacks: dict[str, Callable[[ModuleType], None]] = {}


class _CallingLoader:
    """Stands in for a module's own loader until that has run."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        _callbacks[self._spec.name](module)


class _ImportWatch:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _callbacks:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _CallingLoader(spec)  # type: ignore[assignment]
                return spec
        return None


def when_imported(name: str, callback: Callable[[ModuleType], None]) -> None:
    """Calls it with the module: now if that has been imported, else once it is."""
    if sys.modules.get(name) is not None:
        # The import waits, if another thread is still running the module.
        callback(importlib.import_module(name))
        return
    if not _callbacks:
        sys.meta_path.insert(0, _ImportWatch())
    _callbacks[name] = callback
