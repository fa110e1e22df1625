"""How far each kind of result may lie from the true one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .compare import ulp

# Roundings that a blocked or pairwise sum may suffer. A running sum suffers one for each term.
SUM_ROUNDINGS = 32
NORM_TOLERANCE = {"float16": 1e-3, "float32": 1e-5, "float64": 1e-13}


class Accuracy:
    signed_zeros = False
    by_norm = False

    def is_exact(self, device):
        return False

    def allowed(self, got, expected, device, operands, options):
        """The largest error of each element. `expected` and `operands` are in a wider dtype."""
        raise NotImplementedError


@dataclass(frozen=True)
class Exact(Accuracy):
    signed_zeros: bool = True

    def is_exact(self, device):
        return True


@dataclass(frozen=True)
class Ulps(Accuracy):
    native: int
    wgpu: int
    absolute: float = 0
    relative_on_wgpu: float = 0
    signed_zeros: bool = False

    def is_exact(self, device):
        return self.native == 0 and device != "wgpu"

    def allowed(self, got, expected, device, operands, options):
        if device != "wgpu":
            return np.maximum(self.native * ulp(expected, got.dtype), self.absolute)
        other = np.maximum(self.absolute, self.relative_on_wgpu * np.abs(expected))
        return np.maximum(self.wgpu * ulp(expected, got.dtype), other)


@dataclass(frozen=True)
class Summed(Accuracy):
    """A last rounding, and some in the accumulator at the size that `scale` gives."""

    scale: Callable

    def allowed(self, got, expected, device, operands, options):
        accumulator = np.finfo(np.promote_types(got.dtype, np.float32))
        scale = np.nan_to_num(self.scale(expected, *operands, **options), posinf=0)
        return ulp(expected, got.dtype) + SUM_ROUNDINGS * accumulator.eps * scale + accumulator.tiny


class ByNorm(Accuracy):
    by_norm = True

    def allowed(self, got, expected, device, operands, options):
        finite = np.isfinite(expected)
        error, values = (got - expected)[finite], expected[finite]
        bound = NORM_TOLERANCE[got.dtype.name] * np.sqrt(np.sum(values**2))
        # If the norm is too large, blame the elements that have more than their share of it.
        return bound if np.sqrt(np.sum(error**2)) <= bound else bound / np.sqrt(max(error.size, 1))


EXACT = Exact()
# NumPy's own choice between 0.0 and -0.0 in maximum and its kin varies with the processor.
EQUAL = Exact(signed_zeros=False)
DIVISION = Ulps(0, 3, signed_zeros=True)
FUNCTION = Ulps(4, 16)
# The one ULP is the last rounding, which exceeds 1e-5 in float16 and among subnormals.
POWER = Ulps(4, 1, relative_on_wgpu=1e-5)
GELU = Ulps(4, 16, absolute=1e-6)
PRODUCT = ByNorm()
