"""What NumPy 2.5 and 2.6 added or changed. The installed version is the oracle."""

import functools

import numpy as np
import pytest
from support.compare import assert_same
from support.graphs import call_on
from support.layouts import fetch, put
from support.numpy_lines import assert_alike

import numkern as nk

NAN = np.nan
VALUES = {
    "float32": np.float32([[3, NAN, -0.0, 2, -NAN, 5, 0, -np.inf], [1, 1, 2, 8, 7, 6, NAN, 4]]),
    "int8": np.int8([[4, -128, 127, 0, 9, -7, 1, 2], [1, 3, 2, 8, 7, 6, 5, 4]]),
    "uint32": np.uint32([[4, 0, 2**32 - 1, 3, 9, 7, 1, 2], [1, 3, 2, 8, 7, 6, 5, 4]]),
}


def since(version):
    is_earlier = np.lib.NumpyVersion(np.__version__) < version
    return pytest.mark.skipif(is_earlier, reason=f"they need NumPy {version}")


@pytest.fixture(params=["eager", "compiled"])
def run(request, device):
    return functools.partial(call_on, device, request.param)


def sorted_in_place(x):
    x.sort(descending=True)
    return x


def partitioned_in_place(x):
    x.partition(2, descending=True)
    return x[..., 2]


def test_methods_keep_nan_last_when_descending(device):
    def fresh():
        return put(VALUES["float32"][0].copy(), device)

    assert_same(fresh().argsort(descending=True), [5, 0, 3, 2, 6, 7, 1, 4])
    assert_same(sorted_in_place(fresh()), np.float32([5, 3, 2, -0.0, 0, -np.inf, NAN, NAN]))
    assert fetch(partitioned_in_place(fresh())) == 2
    assert fetch(fresh().argpartition(2, descending=True))[2] == 3
    assert_same(nk.argsort(fresh(), descending=True), [1, 4, 5, 0, 3, 2, 6, 7])


@pytest.mark.parametrize("dtype", VALUES)
@pytest.mark.parametrize(
    "line",
    [
        *(
            pytest.param(line, marks=since("2.5.0"))
            for line in (
                "np.sort(x, descending=True, stable=True)",
                "np.sort(x * np.complex64(1 - 2j), None, descending=True)[:8]",
                "np.argsort(x, 0, descending=True, stable=True)",
                "x.argsort(descending=True, stable=True)",
                "sorted_in_place(x.copy())",
            )
        ),
        *(
            pytest.param(line, marks=since("2.6.0"))
            for line in (
                "np.partition(x, [1, 6], descending=True)[:, [1, 6]]",
                "np.partition(x > 2, 1, None, descending=True)[1]",
                "np.argpartition(x, 1, descending=True)[:, 1]",
                "partitioned_in_place(x.copy())",
                "np.top_k(x, 3), np.top_k(x, 0), np.top_k(x, 2, axis=None)",
                "np.top_k(x, 8, mode='smallest')[0], np.top_k(x, 1, axis=0)[0]",
                "np.minmax(x), np.minmax(x, 0, keepdims=True)",
                "np.minmax(x, 1, initial=(2, 5), where=x > 3)",
            )
        ),
        "np.multiply.outer(2, x), np.add.outer(x, 0.5).dtype.itemsize > 4",
        "np.einsum('ij->ji', x, dtype='f4', casting='unsafe')",
        "np.einsum('ij->ji', x, dtype='i1')",
    ],
)
def test_as_numpy(run, device, line, dtype):
    function = eval(f"lambda x: ({line})")
    with np.errstate(all="ignore"):
        assert_alike(run(function, VALUES[dtype]), function(VALUES[dtype]), device, line)


@since("2.6.0")
def test_at_refuses_a_number_that_does_not_fit(device):
    x = put(np.int8([1, 2]), device)
    with pytest.raises(OverflowError):
        np.add.at(x, [0], 300)
    assert_same(x, np.int8([1, 2]))
