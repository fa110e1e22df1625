"""The rows of Fourier transforms."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from comparison.case import Case, Input


def transform(name: str, shape: tuple[int, ...], dtype: str = "complex64") -> Case:
    x = Input(shape, dtype)

    def with_scipy(scipy: Any, x: Any) -> Any:
        workers = import_module("numkern").get_num_threads()
        return getattr(scipy.fft, name)(x, workers=workers)

    return Case(
        f"{name} {dtype} {'x'.join(map(str, shape))}",
        (x,),
        lambda xp, x: getattr(xp.fft, name)(x),
        bytes_moved=2 * x.nbytes,
        tolerance=5e-6,
        compilers={"scipy": with_scipy},
    )


def cases() -> Iterator[Case]:
    yield transform("fft", (4096, 4096))
    yield transform("fft2", (4096, 4096))
    yield transform("fft", (2048, 4096), "complex128")
    # A prime length, one long line, and many short ones.
    yield transform("fft", (1024, 4099))
    yield transform("fft", (2**22,))
    yield transform("fft", (2**18, 16))
    yield transform("ifft", (4096, 1000))
    yield transform("rfft2", (2048, 2048), "float32")
    yield transform("irfft2", (2048, 1025))
