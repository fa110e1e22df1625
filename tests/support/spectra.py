"""Fourier transforms against NumPy's, computed in extended precision."""

import numpy as np

from .layouts import fetch

BOUNDS = {"float16": 1e-3, "float32": 5e-6, "float64": 1e-14}
WHOLE_NAMES = ("fftn", "ifftn", "rfftn", "irfftn")


def signal(shape, dtype, seed=0):
    values = np.random.default_rng(seed).standard_normal((2, *shape))
    return (values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]).astype(dtype)


def signal_for(name, shape, dtype):
    """Real or complex, as the function takes it, with the precision of `dtype`."""
    takes_real = name.startswith(("rfft", "ihfft"))
    return signal(shape, dtype if takes_real else np.result_type(dtype, 1j))


def assert_near(got, exact, what="result"):
    """Within the promised error, by norm."""
    __tracebackhide__ = True
    got = fetch(got)
    assert got.shape == exact.shape, what
    error, size = (np.sqrt(np.square(np.abs(x)).sum()) for x in (got - exact, exact))
    assert error <= BOUNDS[got.real.dtype.name] * size, f"{what}: relative error {error / size:.1e}"


def assert_transforms(name, got, values, *args, **options):
    __tracebackhide__ = True
    what = f"{name} of {values.dtype}{list(values.shape)}, {args}, {options}"
    function = getattr(np.fft, name)
    assert got.dtype == function(values, *args, **options).dtype, what
    wide = values.astype(np.result_type(values, np.longdouble))
    assert_near(got, function(wide, *args, **options), what)
