"""Shows the CPU's thread pool to threadpoolctl, without importing it."""

from typing import Any

from . import _core
from ._import_hooks import when_imported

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


when_imported("threadpoolctl", _register)
