"""precision="split" beside plain float32 and JAX's six bfloat16 products.

`compare.py` runs the rows. For each one's error and time on several kinds of data, run
`python -m comparison.split` in bench/.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comparison import libraries
from comparison.case import Case, Input, Spelling
from comparison.timing import time_in_turn

SIDE = 4096
# Of each result, against float64 on the host.
CHECKED_ROWS = slice(None, None, 32)

JAX_X6 = libraries.jitted(lambda xp, a, b: xp.matmul(a, b, precision="BF16_BF16_F32_X6"))


def _plain(module: Any, a: Any, b: Any) -> Any:
    return module.matmul(a, b)


def _split(nk: Any, a: Any, b: Any) -> Any:
    return nk.matmul(a, b, precision="split")


def cases() -> Iterator[Case]:
    for m, n, k in [(2048,) * 3, (4096,) * 3, (8192,) * 3, (3001, 3003, 2997)]:
        yield Case(
            f"gemm float32 split {m}x{n}x{k}",
            (Input((m, k)), Input((k, n), seed=1)),
            _split,
            numpy=_plain,
            torch=_plain,
            flops=2 * m * n * k,
            compilers={"jax.jit": JAX_X6},
        )


def _kinds_of_data() -> Iterator[tuple[str, NDArray[Any], NDArray[Any]]]:
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, SIDE, SIDE), np.float32)
    yield "normal", a, b
    yield "uniform in [0, 1)", rng.random(a.shape, np.float32), rng.random(b.shape, np.float32)
    yield "rows of a from 1e-15 to 1e15", a * np.logspace(-15, 15, SIDE, dtype="f")[:, None], b
    scales = np.logspace(-8, 8, SIDE, dtype="f")
    yield "summed axis from 1e-8 to 1e8", a * scales, b / scales[:, None]


def _contenders() -> dict[libraries.Library, Spelling]:
    ours = libraries.numkern_on("cuda")
    contenders: dict[libraries.Library, Spelling] = {
        replace(ours, name="numkern split"): _split,
        replace(ours, name="numkern full"): _plain,
    }
    contenders |= {peer: _plain for peer in libraries.gpu_peers(0) if peer.dialect == "torch"}
    if jax := libraries.compiler("jax.jit", 0):
        contenders[replace(jax, name="JAX X6")] = JAX_X6
    return contenders


def main() -> None:
    try:
        contenders = _contenders()
    except RuntimeError as error:
        sys.exit(f"split.py: {error}")
    print(f"{SIDE}x{SIDE}x{SIDE}: each row's relative error by norm, averaged; and TFLOP/s")
    print(f"{'data':<30}" + "".join(f"{library.name:>16}" for library in contenders))
    for name, a, b in _kinds_of_data():
        expected = a[CHECKED_ROWS].astype(np.float64) @ b.astype(np.float64)
        calls = {
            library: partial(spelling, library.module, library.upload(a), library.upload(b))
            for library, spelling in contenders.items()
        }
        seconds = time_in_turn(calls)
        line = f"{name:<30}"
        for library, call in calls.items():
            misses = library.download(call()[CHECKED_ROWS]) - expected
            errors = np.linalg.norm(misses, axis=1) / np.linalg.norm(expected, axis=1)
            line += f"{errors.mean():11.1e}{2 * SIDE**3 / seconds[library.name] / 1e12:5.0f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
