"""Tells einops how to work with nk.Arrays."""

from typing import Any

from ._core import Array
from ._import_hooks import when_imported

# einops finds back ends among the subclasses of its own, which Python holds only weakly.
_backends: list[type] = []


def _register(backends: Any) -> None:
    class NumkernBackend(backends.NumpyBackend):  # type: ignore[misc]
        """NumPy's functions dispatch to our kernels."""

        framework_name = "numkern"

        def is_appropriate_type(self, tensor: Any) -> bool:
            return type(tensor) is Array

        def to_numpy(self, x: Array) -> Any:
            return x.numpy()

    _backends.append(NumkernBackend)


when_imported("einops._backends", _register)
