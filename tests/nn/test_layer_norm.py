"""Layer norm and RMS norm."""

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.data import FLOATS, sample
from support.layers import assert_near, check_layer, reference
from support.layouts import LAYOUTS, put

import numkern as nk

each_norm = pytest.mark.parametrize("name", ["layer_norm", "rms_norm"])


def problem(name, shape, axis=-1, dtype="float32", parameter_dtype=None):
    extents = tuple(np.take(shape, np.atleast_1d(axis)))
    seeds = (1, 2) if name == "layer_norm" else (1,)
    parameters = (sample(extents, parameter_dtype or dtype, seed) for seed in seeds)
    return np.asarray(sample(shape, dtype) + 1), *parameters


@each_norm
@pytest.mark.parametrize("dtype", FLOATS)
def test_norm(device, name, dtype):
    for home in (device, None) if device == "cpu" else (device,):
        check_layer(name, home, *problem(name, (3, 5, 37), dtype=dtype))


@each_norm
@pytest.mark.parametrize("shape", [(7,), (300, 3), (9, 64), (5, 1025), (2, 40001), (0, 4)], ids=str)
def test_shape(device, name, shape):
    check_layer(name, device, *problem(name, shape), eps=0.25)


@each_norm
@pytest.mark.parametrize("axis", [0, 1, (-2, -1), (3, 1)], ids=str)
def test_axis(device, name, axis):
    check_layer(name, device, *problem(name, (3, 4, 5, 6), axis), axis=axis)


@pytest.mark.parametrize("layout", LAYOUTS[1:-1])
def test_strides_and_out(device, layout):
    x, *parameters = problem("layer_norm", (9, 21))
    out = np.ones_like(x)
    check_layer("layer_norm", device, x, *parameters, layout=layout, out=out, out_layout="sliced")


def test_parameters_are_optional(device):
    x, _, bias = problem("layer_norm", (4, 9))
    check_layer("layer_norm", device, x)
    check_layer("layer_norm", device, x, bias=bias)
    check_layer("rms_norm", device, x)


@each_norm
def test_float32_parameters_beside_float16_data(device, name):
    check_layer(name, device, *problem(name, (4, 9), dtype="float16", parameter_dtype="float32"))


@each_norm
@pytest.mark.parametrize("compiles", [False, True])
def test_in_place(device, name, compiles):
    def in_place(x, *parameters):
        getattr(nk.nn, name)(x, *parameters, out=x)

    arguments = problem(name, (70, 130))
    x, *parameters = (put(values, device) for values in arguments)
    (nk.compile(in_place, strict=True) if compiles else in_place)(x, *parameters)
    assert_near(x, *reference(name, *arguments))


@each_norm
@pytest.mark.parametrize("compiles", [False, True])
@pytest.mark.parametrize("length", [2, 130])
def test_float16_whose_eps_and_squares_leave_its_range(device, name, compiles, length):
    def norm(x):
        return getattr(nk.nn, name)(x, eps=1e-12)

    signs = np.tile(np.float16([[0, 0], [1, -1]]), length // 2)
    assert_same((nk.compile(norm) if compiles else norm)(put(600 * signs, device)), signs)


def test_a_large_mean_does_not_swamp_the_variance(device):
    signs = np.tile(np.float32([1, -1]), (3, 500))
    assert_close(nk.nn.layer_norm(put(signs + 4096, device), eps=0), signs, atol=1e-3)


@each_norm
def test_a_nan_stays_in_its_row(device, name):
    x = sample((3, 40))
    x[1, 7] = np.nan
    check_layer(name, device, x)


@each_norm
def test_empty_rows(device, name):
    assert getattr(nk.nn, name)(nk.ones((3, 0), device=device)).shape == (3, 0)


@each_norm
def test_an_eager_call_on_a_gpu_is_one_kernel_from_the_first(gpu, name):
    arguments = [put(values, gpu) for values in problem(name, (11, 52))]
    with nk.profile() as profile:
        first = getattr(nk.nn, name)(*arguments)
    assert [row.calls for row in profile.rows] == [1]
    assert_same(getattr(nk.nn, name)(*arguments), first.numpy())
