"""bfloat16 between numkern and other libraries, files and processes."""

import pickle
import subprocess
import sys

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch

import numkern as nk

VALUES = [1, -2.5, 2.0**100]


def values_on(device):
    return nk.asarray(VALUES, dtype=nk.bfloat16, device=device)


def run(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_numpy_arrays_are_shared():
    assert nk.bfloat16 is ml_dtypes.bfloat16
    x = np.array(VALUES, nk.bfloat16)
    assert np.shares_memory(np.asarray(nk.asarray(x)), x)
    assert type(nk.abs(x)) is np.ndarray
    assert type(nk.max(x)) is nk.bfloat16
    assert nk.abs(x.astype(x.dtype.newbyteorder())).tolist() == np.abs(VALUES).tolist()


def test_other_dtypes_of_ml_dtypes_are_refused():
    for dtype in (ml_dtypes.float8_e4m3fn, "V2"):
        with pytest.raises(TypeError, match="not supported"):
            nk.asarray(np.zeros(2, dtype))


def test_pytorch_shares_both_ways():
    tensor = torch.tensor(VALUES, dtype=torch.bfloat16)
    x = nk.from_dlpack(tensor)
    assert (x.dtype, x.tolist()) == (nk.bfloat16, VALUES)
    back = torch.from_dlpack(x)
    assert (back.dtype, back.data_ptr()) == (torch.bfloat16, tensor.data_ptr())


def test_jax_both_ways():
    x = nk.from_dlpack(jnp.array(VALUES, jnp.bfloat16), device="cpu")
    assert (x.dtype, x.tolist()) == (nk.bfloat16, VALUES)
    back = jnp.from_dlpack(values_on("cpu"))
    assert (back.dtype, back.tolist()) == (jnp.bfloat16, VALUES)


def test_printing(device):
    text = repr(values_on(device)[:2])
    assert "[1, -2.5]" in text
    assert "dtype=bfloat16" in text
    assert f"{values_on(device)[1]:.2f}" == "-2.50"


def test_questions_about_the_dtype():
    limits = nk.finfo(values_on("cpu"))
    assert limits[:5] == (16, 2.0**-7, 255 * 2.0**120, -255 * 2.0**120, 2.0**-126)
    assert nk.finfo(nk.bfloat16).dtype == nk.bfloat16
    for kind in ("real floating", "numeric", nk.bfloat16, ("bool", np.dtype(nk.bfloat16))):
        assert nk.isdtype(nk.bfloat16, kind)
    for kind in ("integral", "complex floating", nk.float32, (nk.float16, "bool")):
        assert not nk.isdtype(nk.bfloat16, kind)
    assert not nk.isdtype(nk.float32, nk.bfloat16)
    assert nk.can_cast(nk.bfloat16, nk.float32)
    assert not nk.can_cast(nk.bfloat16, nk.float16)


def test_files_load_in_a_process_that_has_not_imported_it(tmp_path):
    x = values_on("cpu")
    (tmp_path / "x").write_bytes(pickle.dumps(x))
    nk.trace(lambda y, factor: (y * factor + x).astype(np.float32), x, nk.bfloat16(2)).save(
        tmp_path / "g"
    )
    start = "import pickle, sys, numkern as nk; assert 'ml_dtypes' not in sys.modules\n"
    run(f"{start}assert pickle.load(open(sys.argv[1], 'rb')).tolist() == {VALUES}", tmp_path / "x")
    code = (
        f"{start}graph = nk.Graph.load(sys.argv[1]); assert 'bfloat16' in str(graph)\n"
        f"y = graph(nk.asarray({VALUES}, dtype=nk.bfloat16), nk.bfloat16(3))\n"
        f"assert y.tolist() == {[4 * value for value in VALUES]}"
    )
    run(code, tmp_path / "g")


def test_without_ml_dtypes_the_error_names_the_extra():
    run(
        "import sys; sys.modules['ml_dtypes'] = None\n"
        "import numkern as nk\nfrom numkern import *\n"
        "try: nk.bfloat16\n"
        "except ImportError as error: assert 'numkern[bfloat16]' in str(error)\n"
        "else: sys.exit('no error')"
    )
