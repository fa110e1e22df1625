"""Each name that docs/coverage.md counts really works, and each that it excuses really does not."""

import io
import pickle

import numpy as np
import pytest
from support.layouts import put
from support.numpy_names import CALLS, OPERANDS, OUTPUT, all_of_numpys, lacking_on, resolved

import numkern as nk

# A few counts or verdicts may come to the host, but no operand of 16 floats.
MOST_BYTES_READ = 48


def read(file):
    loaded = np.load(io.BytesIO(file.getvalue()))
    arrays = {"": loaded} if isinstance(loaded, np.ndarray) else loaded
    return {name: (x.dtype, x.tolist()) for name, x in arrays.items()}


def evaluate(call, place, path):
    def text_file():
        path.write_text("1 2 3 4\n")
        return path

    names = {"np": np, "file": io.BytesIO(), "read": read, "loads": pickle.loads}
    names |= {"text_file": text_file, "open_bytes": path.read_bytes}
    code = compile(call, "call", "eval")
    names |= {name: place(x) for name, x in OPERANDS.items() if name in code.co_names}
    return eval(code, names)


def assert_numpys_result(got, expected, device):
    if isinstance(expected, tuple | list):
        assert len(got) == len(expected)
        for pair in zip(got, expected, strict=True):
            assert_numpys_result(*pair, device)
    elif isinstance(got, nk.Array):
        expected = np.asarray(expected)
        assert got.device.kind == device
        # How closely each function rounds is for its own tests to say.
        tolerance = 1e-4 if expected.dtype.kind in "fc" else 0
        np.testing.assert_allclose(got.numpy(), expected, tolerance, tolerance / 10, strict=True)
    else:
        assert not isinstance(expected, np.ndarray | np.generic), "it left the device"
        assert got == expected


@pytest.mark.filterwarnings("error::numkern.FallbackWarning")
@pytest.mark.parametrize("name", [name for name in sorted(CALLS) if resolved(name) is not None])
def test_name(device, name, tmp_path_factory):
    call, path = CALLS[name], tmp_path_factory.getbasetemp() / "numbers.txt"
    expected = evaluate(call, np.copy, path)
    if name in lacking_on(device):
        with pytest.raises((AttributeError, TypeError, nk.FallbackWarning)):
            evaluate(call, lambda x: put(x, device), path)
        return
    with nk.profile() as profile:
        got = evaluate(call, lambda x: put(x, device), path)
    assert_numpys_result(got, expected, device)
    if device != "cpu":
        downloaded = sum(row.bytes for row in profile.rows if row.kernel == "download")
        assert (downloaded > MOST_BYTES_READ) == (name in OUTPUT and name != "x.item")
        assert [row for row in profile.rows if row.device == "cpu"] == []


def test_no_name_is_left_out():
    if not np.__version__.startswith("2.4."):
        pytest.skip("The manual counts the names of NumPy 2.4")
    assert set(map(resolved, CALLS)) == all_of_numpys()
    assert len(CALLS) == len(all_of_numpys())
