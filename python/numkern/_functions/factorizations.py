"""The functions of nk.linalg that are one factorisation each."""

from __future__ import annotations

import sys
import types
from typing import Any, Literal

import numpy as np
from numpy.linalg import LinAlgError

from .. import _core as core
from .._compile import bytecode, host, origins, reasons
from .._compile.live.call import LiveCall
from .._core import Array, calls, graphs
from .._core.linalg import factorize, largest_small_order
from .._dispatch.define import function, implements
from .._dispatch.operands import arrays, as_array, deliver, scalar_if_0d
from .._dispatch.registry import PUBLIC, refuse
from .._dispatch.types import Operand, Out, Result
from .._dispatch.values import numbers
from .._numpy_version import SINCE_2_5
from . import shapes, tall

# NumPy's named tuples have no public names.
_TUPLES = sys.modules["numpy.linalg._linalg"]
_HAVE_SMALL_KERNELS = ("solve", "inv", "det", "slogdet", "cholesky")
_NEVER_FAIL = ("det", "slogdet", "qr")

PUBLIC.setdefault("numkern.linalg", {})["LinAlgError"] = LinAlgError, LinAlgError


def matrices(name: str, *operands: Operand, square: bool = False) -> list[Array]:
    """The operands in their common dtype, by the rule of np.linalg. The first must be matrices."""
    given = numbers(f"linalg.{name}", *operands)
    shape = given[0].shape
    if len(shape) < 2:
        raise LinAlgError(f"linalg.{name}: needs at least two dimensions, not shape {shape}")
    if square and shape[-2] != shape[-1]:
        raise LinAlgError(f"linalg.{name}: the last two dimensions must be square, not {shape}")
    dtypes = [np.dtype(np.float64) if x.dtype.kind in "biu" else x.dtype for x in given]
    for dtype in dtypes:
        if dtype.char not in "fdFD":
            raise TypeError(f"linalg.{name}: {dtype} is unsupported; cast it to float32 first")
    common = dtypes[0] if len(dtypes) == 1 else np.result_type(*dtypes)
    return [as_array(x, None, common) for x in given]


def device_for(x: Array) -> core.Device:
    """Where work on it runs. A live call moves NumPy's arrays to its own device."""
    return calls.live_device() or x.device


def adjoint(x: Array) -> Array:
    x = core.matrix_transpose(x)
    return core.conj(x) if x.dtype.kind == "c" else x  # type: ignore[no-any-return]


def identity_like(x: Array) -> Array:
    """Square matrices of this shape and dtype."""
    places = core.arange(x.shape[-1], dtype=np.int32, device=device_for(x))
    is_diagonal = core.broadcast_to(core.equal(places[:, None], places), x.shape)
    return core.astype(is_diagonal, x.dtype)  # type: ignore[no-any-return]


def runs_on_host(method: str, order: int, device: core.Device) -> bool:
    is_small = method in _HAVE_SMALL_KERNELS and order <= largest_small_order
    return device.kind == "wgpu" and not is_small


def warn_of_host(method: str, device: core.Device) -> None:
    remedy = (
        f"only {', '.join(_HAVE_SMALL_KERNELS)} of matrices up to "
        f"{largest_small_order}x{largest_small_order} stay on it"
    )
    host.warn_of_fallback(f"linalg.{method}", device, remedy)


def _expects_failure() -> bool:
    """Whether a caller is inside a `try` that may be meant for this call.

    Any counts in the user's innermost function, and in a compiled one. Further out, where it may
    enclose a whole program, its function must name LinAlgError.
    """
    frame: types.FrameType | None = sys._getframe(2)
    is_near, is_compiled = True, calls.is_inside()
    while frame is not None:
        is_near &= frame.f_code is not LiveCall.run.__code__
        counts = is_near and origins.of_globals(frame.f_globals) is origins.Origin.USER
        if (counts or "LinAlgError" in frame.f_code.co_names) and bytecode.is_inside_try(frame):
            return True
        is_near &= is_compiled or not counts
        frame = frame.f_back
    return False


def run(method: str, a: Array, b: Array | None = None, **options: Any) -> list[Any]:
    """The primitive. A failure reaches a handler that waits for it, which a late one would not."""
    device = device_for(a)
    if a.size and runs_on_host(method, a.shape[-1], device):
        warn_of_host(method, device)
    results = factorize(method, a, b, **options)
    if method in _NEVER_FAIL or options.get("quiet"):
        return results
    if graphs.is_tracing():
        tracer = host.thread.tracer
        if tracer is not None and tracer.may_catch():
            tracer.trip(reasons.here(f"it may catch an error of linalg.{method}", reasons.CATCHES))
    elif device.kind != "cpu" and _expects_failure():
        core.synchronize(device)
    return results


@function(np.linalg.solve)
def solve(a: Operand, b: Operand, /, *, out: Out = None) -> Result:
    """The x with a @ x = b. Only a 1-D b is a vector; batches are broadcast."""
    a, b = matrices("solve", a, b, square=True)
    columns = b[:, None] if b.ndim == 1 else b
    order = a.shape[-1]
    if columns.ndim < 2 or columns.shape[-2] != order:
        raise ValueError(f"linalg.solve: a of shape {a.shape} needs {order} rows, not b {b.shape}")
    if order > largest_small_order and a.size == order * order and b.ndim > max(a.ndim, 2):
        # One factorisation serves the whole batch.
        side_by_side = shapes.moveaxis(b, -2, 0)
        wide = core.reshape(side_by_side, (order, b.size // order))
        x = run("solve", core.reshape(a, (order, order)), wide)[0]
        x = shapes.moveaxis(core.reshape(x, side_by_side.shape), 0, -2)
        return core.copy(x, order="C", out=out)
    x = run("solve", a, columns)[0]
    return deliver(x[..., 0] if b.ndim == 1 else x, out)


@function(np.linalg.inv)
def inv(x: Operand, /, *, out: Out = None) -> Result:
    """The inverse of each matrix."""
    return deliver(run("inv", *matrices("inv", x, square=True))[0], out)


def _ones_for(x: Array) -> Array:
    """The determinants of matrices with no rows."""
    return core.full((*x.shape[:-2], 1, 1), 1, dtype=x.dtype, device=device_for(x))


@function(np.linalg.det)
def det(x: Operand, /, *, out: Out = None) -> Result:
    """The determinant of each matrix."""
    [x] = matrices("det", x, square=True)
    values = run("det", x)[0] if x.size else _ones_for(x)
    return deliver(scalar_if_0d(values[..., 0, 0]), out)


@function(np.linalg.slogdet)
def slogdet(x: Operand, /) -> Result:
    """The named tuple (sign, logabsdet) of each determinant; (0, -inf) if it is 0."""
    [x] = matrices("slogdet", x, square=True)
    parts = run("slogdet", x) if x.size else [_ones_for(x), core.log(core.abs(_ones_for(x)))]
    return _TUPLES.SlogdetResult(*(scalar_if_0d(part[..., 0, 0]) for part in parts))


@function(np.linalg.cholesky)
def cholesky(x: Operand, /, *, upper: bool = False, out: Out = None) -> Result:
    """The lower, or upper, factor of each positive definite matrix, from that triangle alone."""
    [x] = matrices("cholesky", x, square=True)
    return deliver(run("cholesky", x, upper=bool(upper))[0], out)


@function(np.linalg.qr)
def qr(x: Operand, /, mode: Literal["reduced", "complete", "r", "raw"] = "reduced") -> Result:
    """The named tuple (Q, R); or R alone; or for 'raw', LAPACK's reflectors and their factors."""
    if mode in ("f", "full", "e", "economic"):
        refuse(f"numpy.linalg.qr with mode={mode!r}, which NumPy has deprecated,")
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"linalg.qr: mode={mode!r} must be 'reduced', 'complete', 'r' or 'raw'")
    [x] = matrices("qr", x)
    packed, factors, *vectors = run("qr", x, vectors="none" if mode in ("r", "raw") else mode)
    if mode == "raw":
        return core.matrix_transpose(packed), factors[..., 0, :]
    r = core.triu(packed if mode == "complete" else packed[..., : min(x.shape[-2:]), :])
    if mode == "r":
        return r
    is_unwritten = mode == "complete" and not x.size
    return _TUPLES.QRResult(identity_like(vectors[0]) if is_unwritten else vectors[0], r)


def _eigh(name: str, x: Operand, triangle: str, vectors: str) -> list[Any]:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"linalg.{name}: UPLO={triangle!r} must be 'L' or 'U'")
    [x] = matrices(name, x, square=True)
    values, *others = run("eigh", x, vectors=vectors, upper=triangle.upper() == "U")
    return [values[..., 0, :], *others]


@function(np.linalg.eigh)
def eigh(x: Operand, /, UPLO: Literal["L", "U"] = "L") -> Result:
    """The named tuple (eigenvalues, eigenvectors) of each Hermitian matrix, in ascending order."""
    return _TUPLES.EighResult(*_eigh("eigh", x, UPLO, "reduced"))


@function(np.linalg.eigvalsh)
def eigvalsh(x: Operand, /, UPLO: Literal["L", "U"] = "L", *, out: Out = None) -> Result:
    """The eigenvalues of each Hermitian matrix, in ascending order."""
    return deliver(_eigh("eigvalsh", x, UPLO, "none")[0], out)


@function(np.linalg.eig)
def eig(x: Operand, /) -> Result:
    """The named tuple (eigenvalues, eigenvectors) of each matrix. Both are always complex."""
    values, vectors = run("eig", *matrices("eig", x, square=True), vectors="reduced")
    return _TUPLES.EigResult(values[..., 0, :], vectors)


@function(np.linalg.eigvals)
def eigvals(x: Operand, /, *, out: Out = None) -> Result:
    """The eigenvalues of each matrix, which are always complex."""
    return deliver(run("eig", *matrices("eigvals", x, square=True))[0][..., 0, :], out)


def _real_as_numpy(x: Array, values: Array, *vectors: Array) -> list[Any]:
    """Before 2.5, NumPy gives a real matrix real results if all of its eigenvalues are real."""
    if not SINCE_2_5 and x.dtype.kind != "c" and not core.any(values.imag):
        return [core.copy(part.real) for part in (values, *vectors)]
    return [values, *vectors]


@implements(np.linalg.eig)
def _numpy_eig(x: Operand, /) -> Result:
    return _TUPLES.EigResult(*_real_as_numpy(*arrays(x), *eig(x)))


@implements(np.linalg.eigvals)
def _numpy_eigvals(x: Operand, /) -> Result:
    return _real_as_numpy(*arrays(x), eigvals(x))[0]


def _hermitian_svd(x: Array, compute_uv: bool) -> Result:
    if not compute_uv:
        return core.indexing.sort("svd", core.abs(eigvalsh(x)), -1, descending=True)
    values, vectors = eigh(x)
    sizes, order = core.indexing.sort("svd", core.abs(values), -1, gives="both", descending=True)
    u = core.indexing.take_along(vectors, order[..., None, :], -1)
    is_negative = core.less(core.indexing.take_along(values, order, -1), 0)[..., None, :]
    return _TUPLES.SVDResult(u, sizes, adjoint(core.where(is_negative, core.negative(u), u)))


@function(np.linalg.svd)
def svd(
    x: Operand, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Result:
    """The named tuple (U, S, Vh) of each matrix, with S descending; or S alone."""
    [x] = matrices("svd", x, square=hermitian)
    if hermitian:
        return _hermitian_svd(x, compute_uv)
    is_tall = tall.is_tall(x) and not (compute_uv and full_matrices)
    quick = tall.svd(x, compute_uv, run) if is_tall else None
    if not compute_uv:
        return (quick or run("svd", x))[0][..., 0, :]
    s, u, vh = quick or run("svd", x, vectors="complete" if full_matrices else "reduced")
    if full_matrices and not x.size:
        u, vh = identity_like(u), identity_like(vh)
    return _TUPLES.SVDResult(u, s[..., 0, :], vh)


@function(np.linalg.svdvals)
def svdvals(x: Operand, /, *, out: Out = None) -> Result:
    """The singular values of each matrix, in descending order."""
    return deliver(svd(x, compute_uv=False), out)
