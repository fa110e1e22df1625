"""What release 0.1 pickled still loads. Its graphs are in test_released_graphs.py."""

import pickle
from pathlib import Path

import numpy as np
from support.compare import assert_same

import numkern as nk

RELEASE = Path(__file__).with_name("release_0_1")


def test_an_object_of_every_kind():
    stored = pickle.loads((RELEASE / "objects.pickle").read_bytes())
    values = np.arange(24, dtype=np.float32).reshape(2, 3, 4).transpose(1, 2, 0)
    assert_same(stored["array"], values)
    assert stored["array"].strides == values.strides

    rng = nk.random.default_rng(2**100 + 7)
    y, _ = nk.nn.dropout(np.ones(50), 0.25, rng=rng)
    assert_same(nk.nn.dropout_backward(np.ones(50), stored["dropout_state"]), y)
    assert_same(stored["generator"].random(8), rng.random(8))
    assert_same(nk.dequantize(stored["quantized"]), np.float32([[-1, 0], [1, 4]]))
    assert_same(stored["compiled"](values), -values)
    assert_same(stored["graph"](values), -values)


def test_arrays_of_every_dtype_in_every_protocol():
    with (RELEASE / "arrays.pickle").open("rb") as file:
        for _ in range(6):
            for array, code in zip(pickle.load(file), "?BHIQbhiqefd", strict=True):
                expected = np.arange(6).reshape(2, 3).astype(code).T
                assert_same(array, expected)
                assert (type(array), array.strides) == (nk.Array, expected.strides)


def test_objects_that_are_pickled_by_their_names():
    stored = pickle.loads((RELEASE / "named.pickle").read_bytes())
    assert stored["device"] == nk.Device("cpu")
    assert stored["functions"] == [nk.exp, nk.sum, nk.quantize, nk.blas.gemm, nk.nn.conv2d]
    assert stored["classes"] == [nk.Array, nk.Graph, nk.Quantized, nk.random.Generator]
    assert stored["stats"] == nk.memory.Stats(in_use=1, cached=2, peak=3, system_allocations=4)
    assert [(type(error), str(error)) for error in stored["errors"]] == [
        (nk.DeviceError, "a"),
        (nk.UnsupportedError, "b"),
    ]
