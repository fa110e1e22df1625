"""The CPU has plain loops for two forms of fused arithmetic. They round as the steps do alone."""

import itertools

import pytest
from support.compare import assert_same
from support.data import sample
from support.graphs import check_compiled

import numkern as nk


def normalize(x, _, centre, scale, shift):
    return (x - centre) * scale + shift


def gradient(dy, x, centre, scale, shift):
    return ((dy - shift) - (x - centre) * scale) * centre


def in_place(x, y, centre, scale, shift):
    x[...] = normalize(x, y, centre, scale, shift)


def gradient_with_its_first_step(dy, x, centre, scale, shift):
    first = dy - shift
    return (first - (x - centre) * scale) * centre, first


def gradient_that_reuses_its_first_step(dy, x, centre, scale, shift):
    first = dy - shift
    return (first - (x - centre) * first) * scale


def between_other_steps(dy, x, *rest):
    return normalize(nk.floor(dy), x, *rest) > gradient(x, nk.floor(x), *rest)


@pytest.mark.parametrize(
    "function",
    [
        *(normalize, gradient, in_place, between_other_steps),
        *(gradient_with_its_first_step, gradient_that_reuses_its_first_step),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_width_and_kind_of_parameter(cpu, function, dtype):
    for width in (3, 7, 16, 41, 49, 64, 1031):
        row, column = (width,), (5, 1)
        for shapes in ([row] * 3, [column] * 3, [row, column, row], [(1,), column, column]):
            all_shapes = [(5, width), (5, width), *shapes]
            arrays = map(sample, all_shapes, itertools.repeat(dtype), itertools.count())
            check_compiled(function, cpu, *arrays)


@pytest.mark.parametrize("function", [normalize, gradient])
@pytest.mark.parametrize("width", [1024, 1029])
def test_results_that_bypass_the_caches(cpu, function, width):
    x = sample((6200, width))
    for shape in [(width,), (len(x), 1)]:
        arguments = x, x[::-1], *(sample(shape, seed=seed) for seed in range(3))
        assert_same(nk.compile(function)(*arguments), function(*arguments))
