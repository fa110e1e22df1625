"""The rows of the less common ufuncs, and of scipy.special's functions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from comparison.case import Case, Input, Spelling
from comparison.libraries import special

# By NumPy's or SciPy's name: PyTorch's, and an interval on which the function is finite.
UNARY = {
    "arcsinh": ("asinh", -8, 8),
    "arccosh": ("acosh", 1, 100),
    "arctanh": ("atanh", -0.99, 0.99),
    "frexp": ("frexp", -8, 8),
    "sinc": ("sinc", -8, 8),
    "i0": ("i0", -12, 12),
}
SCIPY = {
    "erfc": (-4, 4),
    "ndtr": (-4, 4),
    "erfinv": (-0.999, 0.999),
    "gammaln": (0.01, 20),
    "logit": (0.001, 0.999),
}


def named(name: str) -> Spelling:
    return lambda module, *inputs: getattr(module, name)(*inputs)


def through_numpy(name: str) -> Spelling:
    """A NumPy array alone would not reach numkern."""
    return lambda nk, *inputs: getattr(np, name)(*map(nk.asarray, inputs))


def numpy_row(name: str, torch_name: str, power: int, *inputs: Input) -> Case:
    moved = sum(x.nbytes for x in inputs) + inputs[0].nbytes
    label = f"special {name} {inputs[0].dtype} 2^{power}"
    return Case(label, inputs, through_numpy(name), named(name), named(torch_name), moved)


def scipy_row(name: str, power: int, x: Input) -> Case:
    def ours(nk: Any, x: Any) -> Any:
        return getattr(special(np), name)(nk.asarray(x))

    return Case(
        f"special {name} {x.dtype} 2^{power}",
        (x,),
        ours,
        lambda xp, x: getattr(special(xp), name)(x),
        lambda torch, x: getattr(torch.special, name)(x),
        bytes_moved=2 * x.nbytes,
    )


def cases(power: int, dtype: str) -> Iterator[Case]:
    shape = (2**power,)
    for name, (torch_name, low, high) in UNARY.items():
        yield numpy_row(name, torch_name, power, Input(shape, dtype, low, high))
    x, y = Input(shape, dtype, -8, 8), Input(shape, dtype, 0.5, 2, seed=1)
    for name in ("copysign", "nextafter", "logaddexp", "fmod"):
        yield numpy_row(name, name, power, x, y)
    for name, (low, high) in SCIPY.items():
        yield scipy_row(name, power, Input(shape, dtype, low, high))
    whole = Input(shape, dtype.replace("float", "int"), 1, 2**20)
    yield numpy_row("gcd", "gcd", power, whole, Input(shape, whole.dtype, 1, 2**20, seed=1))
    yield numpy_row(
        "left_shift", "bitwise_left_shift", power, whole, Input(shape, whole.dtype, 0, 9)
    )
