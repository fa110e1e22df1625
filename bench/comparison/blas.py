"""Says which BLAS kernel NumPy multiplies matrices with, since that decides the `gemm` rows."""

import os
import subprocess
import sys
from importlib import import_module

# With either set, OpenBLAS does not go by the processor alone.
OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def _loaded() -> str:
    import_module("numpy")
    pools = import_module("threadpoolctl").threadpool_info()
    found = [pool for pool in pools if pool["user_api"] == "blas"]
    if not found:
        return "a library that threadpoolctl does not know"
    # SciPy's wheel brings a second OpenBLAS.
    blas = next((pool for pool in found if "numpy" in pool["filepath"]), found[0])
    kernel = f", {blas['architecture']} kernel" if blas.get("architecture") else ""
    return f"{blas['internal_api']} {blas['version']}{kernel}"


def _loaded_by_default() -> str:
    """OpenBLAS chooses its kernel as it loads, so this takes a new process."""
    environment = {name: value for name, value in os.environ.items() if name not in OVERRIDES}
    command = [sys.executable, __file__]
    return subprocess.check_output(command, env=environment, text=True).strip()


def describe() -> str:
    loaded = _loaded()
    text = f"NumPy's BLAS is {loaded}."
    forced = os.environ.get("OPENBLAS_CORETYPE")
    if forced and (default := _loaded_by_default()) != loaded:
        text += (
            f" WARNING: OPENBLAS_CORETYPE={forced} holds NumPy back from {default}."
            f" Unset {' and '.join(OVERRIDES)} for a fair comparison."
        )
    return text


if __name__ == "__main__":
    print(_loaded())
