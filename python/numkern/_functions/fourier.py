"""The functions of nk.fft."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core as core
from .._core import Array
from .._dispatch import registry
from .._dispatch.define import creator, function
from .._dispatch.operands import array, deliver, device_of
from .._dispatch.registry import Function
from .._dispatch.types import Axes, DType, Operand, Out, Place, Result
from .._dtypes import is_narrow_float, kind_of

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Length: TypeAlias = SupportsIndex | None
Lengths: TypeAlias = Sequence[Length] | None
AxisList: TypeAlias = Sequence[SupportsIndex] | None

# By a name without its suffix: the primitive's form, and whether it is a forward transform.
_FORMS: dict[str, tuple[Any, bool]] = {
    "fft": ("forward", True),
    "ifft": ("inverse", False),
    "rfft": ("from_real", True),
    "irfft": ("to_real", False),
    "hfft": ("to_real", True),
    "ihfft": ("from_real", False),
}


def _divisor(name: str, norm: Norm, is_forward: bool) -> Any:
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(
            f'{name}: invalid norm value {norm!r}; use "backward", "ortho" or "forward"'
        )
    return "root" if norm == "ortho" else "count" if (norm == "forward") == is_forward else "one"


def _transform(
    name: str, x: Array, s: Sequence[Length], axes: Sequence[SupportsIndex], norm: Norm, out: Out
) -> Result:
    """The function of that name. A length of None is the axis's default."""
    form, is_forward = _FORMS[name.rstrip("2n")]
    divisor = _divisor(name, norm, is_forward)
    places = [normalize_axis_index(operator.index(axis), x.ndim, name) for axis in axes]
    lengths = [x.shape[axis] if n is None else n for n, axis in zip(s, places, strict=True)]
    if not places:
        if form in ("from_real", "to_real"):
            raise IndexError(f"{name}: a real transform needs at least one axis")
        return core.copy(x, out=out)
    if form == "to_real" and s[-1] is None:
        lengths[-1] = 2 * (x.shape[places[-1]] - 1)
    if len(set(places)) == len(places):
        return core.fourier(
            name, x, form, divisor, places, lengths, conjugates="h" in name, out=out
        )
    # An axis is named twice, and so transformed twice. The order is NumPy's.
    others = "inverse" if form in ("inverse", "to_real") else "forward"
    steps: list[Any] = [(others, axis, n) for axis, n in zip(places, lengths, strict=True)]
    steps[-1] = form, places[-1], lengths[-1]
    for step_form, axis, n in steps if form == "to_real" else steps[::-1]:
        x = core.fourier(name, x, step_form, divisor, axis, n)
    return deliver(x, out)


def _transform_many(
    name: str, x: Array, s: Lengths, axes: AxisList, norm: Norm, out: Out
) -> Result:
    """The same, with the defaults of the functions over several axes."""
    if axes is None:
        axes = range(x.ndim) if s is None else range(-len(s), 0)
    if s is None:
        return _transform(name, x, [None] * len(axes), axes, norm, out)
    if len(s) != len(axes):
        raise ValueError(f"{name}: s={tuple(s)} and axes={tuple(axes)} have different lengths")
    s = [x.shape[axis] if n == -1 else n for n, axis in zip(s, axes, strict=True)]
    return _transform(name, x, s, axes, norm, out)


def _as_numpy_gives(real: Any, x: Array, axes: int, out: Out) -> Result:
    """NumPy keeps a 16-bit float where the one transform gives real numbers."""
    is_half = is_narrow_float(x.dtype) and axes == 1 and out is None
    return core.astype(real, x.dtype) if is_half else real


@function(np.fft.fft)
def fft(
    x: Operand, /, n: Length = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Result:
    """The discrete Fourier transform along axis, of x cropped or padded with zeros to length n."""
    return _transform("fft", array(x), [n], [axis], norm, out)


@function(np.fft.ifft)
def ifft(
    x: Operand, /, n: Length = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Result:
    """The inverse of fft."""
    return _transform("ifft", array(x), [n], [axis], norm, out)


@function(np.fft.rfft)
def rfft(
    x: Operand, /, n: Length = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Result:
    """The first n // 2 + 1 terms of the transform of real numbers."""
    return _transform("rfft", array(x), [n], [axis], norm, out)


@function(np.fft.irfft)
def irfft(
    x: Operand, /, n: Length = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Result:
    """The inverse of rfft: n real numbers, by default 2 * (m - 1) from m terms."""
    x = array(x)
    return _as_numpy_gives(_transform("irfft", x, [n], [axis], norm, out), x, 1, out)


@function(np.fft.hfft)
def hfft(
    x: Operand, /, n: Length = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Result:
    """The real transform of a Hermitian signal of length n, of which x is the first half."""
    x = array(x)
    return _as_numpy_gives(_transform("hfft", x, [n], [axis], norm, out), x, 1, out)


@function(np.fft.ihfft)
def ihfft(
    x: Operand, /, n: Length = None, axis: int = -1, norm: Norm = None, out: Out = None
) -> Result:
    """The inverse of hfft."""
    return _transform("ihfft", array(x), [n], [axis], norm, out)


@function(np.fft.fftn)
def fftn(
    x: Operand, /, s: Lengths = None, axes: AxisList = None, norm: Norm = None, out: Out = None
) -> Result:
    """The transform over axes, by default all, whose lengths are made s."""
    return _transform_many("fftn", array(x), s, axes, norm, out)


@function(np.fft.ifftn)
def ifftn(
    x: Operand, /, s: Lengths = None, axes: AxisList = None, norm: Norm = None, out: Out = None
) -> Result:
    """The inverse of fftn."""
    return _transform_many("ifftn", array(x), s, axes, norm, out)


@function(np.fft.rfftn)
def rfftn(
    x: Operand, /, s: Lengths = None, axes: AxisList = None, norm: Norm = None, out: Out = None
) -> Result:
    """The transform of real numbers over axes, the last of which is halved as by rfft."""
    return _transform_many("rfftn", array(x), s, axes, norm, out)


@function(np.fft.irfftn)
def irfftn(
    x: Operand, /, s: Lengths = None, axes: AxisList = None, norm: Norm = None, out: Out = None
) -> Result:
    """The inverse of rfftn, with the lengths s."""
    x = array(x)
    real = _transform_many("irfftn", x, s, axes, norm, out)
    return _as_numpy_gives(real, x, len(next(a for a in (axes, s, x.shape) if a is not None)), out)


@function(np.fft.fft2)
def fft2(
    x: Operand, /, s: Lengths = None, axes: AxisList = (-2, -1), norm: Norm = None, out: Out = None
) -> Result:
    """fftn, by default over the last two axes."""
    return _transform_many("fft2", array(x), s, axes, norm, out)


@function(np.fft.ifft2)
def ifft2(
    x: Operand, /, s: Lengths = None, axes: AxisList = (-2, -1), norm: Norm = None, out: Out = None
) -> Result:
    """The inverse of fft2."""
    return _transform_many("ifft2", array(x), s, axes, norm, out)


@function(np.fft.rfft2)
def rfft2(
    x: Operand, /, s: Lengths = None, axes: AxisList = (-2, -1), norm: Norm = None, out: Out = None
) -> Result:
    """rfftn, by default over the last two axes."""
    return _transform_many("rfft2", array(x), s, axes, norm, out)


@function(np.fft.irfft2)
def irfft2(
    x: Operand, /, s: Lengths = None, axes: AxisList = (-2, -1), norm: Norm = None, out: Out = None
) -> Result:
    """The inverse of rfft2."""
    return irfftn(x, s, axes, norm, out)


def _rolled_by_half(name: str, x: Array, axes: Axes, sign: int, out: Out) -> Result:
    chosen: Any = range(x.ndim) if axes is None else axes if np.iterable(axes) else [axes]
    places = [normalize_axis_index(operator.index(axis), x.ndim, name) for axis in chosen]
    if not places:
        return core.copy(x, out=out)
    return core.roll(x, [sign * (x.shape[axis] // 2) for axis in places], places, out=out)


@function(np.fft.fftshift)
def fftshift(x: Operand, /, axes: Axes = None, *, out: Out = None) -> Result:
    """Moves the term of frequency 0 to the middle of each of axes, by default all."""
    return _rolled_by_half("fftshift", array(x), axes, 1, out)


@function(np.fft.ifftshift)
def ifftshift(x: Operand, /, axes: Axes = None, *, out: Out = None) -> Result:
    """The inverse of fftshift."""
    return _rolled_by_half("ifftshift", array(x), axes, -1, out)


def _frequencies(name: str, n: Any, d: float, dtype: DType, device: Place) -> Array:
    if not isinstance(n, int | np.integer) or n < 0:
        raise ValueError(f"{name}: n={n!r} must be a positive integer")
    wanted = np.dtype(np.float64 if dtype is None else dtype)
    if kind_of(wanted) != "f":
        raise TypeError(f"{name}: frequencies cannot be {wanted}; ask for a real floating dtype")
    n = int(n)
    step = 1.0 / (n * d)
    first, count = (0, n // 2 + 1) if name == "rfftfreq" else (-(n // 2), n)
    wide = np.promote_types(wanted, np.float32)
    home = device_of(d) if device is None else device
    cycles = core.roll(core.arange(first, first + count, dtype=wide, device=home), first)
    return core.astype(core.multiply(cycles, step), wanted, copy=False)  # type: ignore[no-any-return]


@creator("numkern.fft")
def fftfreq(n: int, /, d: float = 1.0, device: Place = None, *, dtype: DType = None) -> Array:
    """The frequency of each term of a transform of n samples, d apart."""
    return _frequencies("fftfreq", n, d, dtype, device)


@creator("numkern.fft")
def rfftfreq(n: int, /, d: float = 1.0, device: Place = None, *, dtype: DType = None) -> Array:
    """The same for the terms that rfft gives."""
    return _frequencies("rfftfreq", n, d, dtype, device)


def _as_scipy_spells(name: str) -> Function:
    """SciPy never gives float16, and refuses a repeated axis. Its last options change no result."""
    usual_axes = (-2, -1) if name.endswith("2") else None

    def along(
        x: Array,
        n: Length = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
    ) -> Result:
        return _transform(name, x, [n], [axis], norm, None)

    def over(
        x: Array,
        s: Lengths = None,
        axes: AxisList = usual_axes,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
    ) -> Result:
        places = normalize_axis_tuple(range(x.ndim) if axes is None else axes, x.ndim)  # type: ignore[arg-type]
        if not places:
            registry.refuse(f"scipy.fft.{name} over no axes")
        lengths: Any = s if s is None or np.iterable(s) else [s]
        return _transform_many(name, x, lengths, None if axes is None else places, norm, None)

    return along if name in _FORMS else over


registry.SCIPY_COUNTERPARTS.update(
    {f"fft.{stem}{end}": _as_scipy_spells(stem + end) for stem in _FORMS for end in ("", "2", "n")}
)
registry.SCIPY_COUNTERPARTS.update({"fft.fftshift": fftshift, "fft.ifftshift": ifftshift})
