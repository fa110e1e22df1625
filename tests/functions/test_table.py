"""Every row of the table, in each of its dtypes."""

import inspect

import numpy as np
import pytest
from support.cases import CASES, ROWS
from support.check import check, reference_result
from support.data import DTYPES

import numkern as nk
from numkern._dispatch import registry

# Public functions that compute no single array from arrays, or that write to an argument.
TESTED_ELSEWHERE = {
    *("empty_like", "split"),
    *("devices", "set_default_device", "synchronize", "set_num_threads", "get_num_threads"),
    *("blas.axpy", "blas.scal", "blas.copy"),
    *("quantize", "dequantize", "compile", "trace", "from_dlpack"),
    *("grad", "value_and_grad", "vjp", "stop_gradient"),
}


def is_composite_or_alias(name, value):
    return name in registry.PUBLIC["numkern"] and (
        inspect.isfunction(value) or name != value.__name__
    )


def test_every_primitive_has_a_row():
    """The composites are in support/numpy_lines.py."""
    public = {
        prefix + name
        for prefix, module in (("", nk), ("blas.", nk.blas))
        for name, value in vars(module).items()
        if not name.startswith("_")
        and callable(value)
        and not inspect.isclass(value)
        and not is_composite_or_alias(name, value)
    }
    assert public == {case.public_name for case in ROWS} | TESTED_ELSEWHERE


@pytest.mark.parametrize(("name", "dtype"), [(c.name, dtype) for c in ROWS for dtype in c.dtypes])
def test_row(device, name, dtype):
    case = CASES[name]
    check(name, device, *case.arguments(dtype), **case.options)


@pytest.mark.parametrize("name", [c.name for c in ROWS if c.takes_out])
def test_row_with_out(device, name):
    case = CASES[name]
    arguments = case.arguments(case.usual_dtype)
    out = np.ones_like(reference_result(case, arguments, case.options))
    # A GPU reuses the kernel of test_row this way, and test_out.py gives it the other layouts.
    layout = "sliced" if device == "cpu" else "contiguous"
    check(name, device, *arguments, out=out, out_layout=layout, **case.options)


@pytest.mark.parametrize("name", [c.name for c in ROWS if c.elementwise and not c.options])
def test_elementwise_row_in_the_other_dtypes(cpu, name):
    case = CASES[name]
    for dtype in DTYPES:
        if dtype not in case.dtypes:
            check(name, cpu, *case.arguments(dtype))
