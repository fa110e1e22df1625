"""The CPU runs the steps of Horner's rule as one loop, which rounds as the steps do."""

import pytest
from support.compare import assert_same
from support.data import sample

import numkern as nk


def horner(x, start, coefficients):
    for coefficient in coefficients:
        start = start * x + coefficient
    return start


def with_a_step_kept(x, y):
    middle = horner(x, y, [0.3, -1.7, 0.9])
    return horner(x, middle, [2.1, 0.7]) / middle


FORMULAS = {
    "plain": lambda x, y: horner(x, y, [0.3, -1.7, 0.9, 2.1, 0.7]),
    "two variables": lambda x, y: horner(y, horner(x, x, [0.3, -1.7, 0.9]), [2.1, 0.7]) * y - 1,
    "an array among the coefficients": lambda x, y: horner(x, 1.5, [0.3, -1.7, y, 2.1, 0.7, y]),
    "a uniform variable": lambda x, y: horner(0.7, x + y, [0.3, -1.7, 0.9]),
    "a step kept": with_a_step_kept,
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FORMULAS)
def test_as_numpy_bit_for_bit(cpu, name, dtype):
    compiled = nk.compile(FORMULAS[name], strict=True)
    for shape, other in [(3, 3), (37, 37), (4111, 4111), ((5, 203), (5, 1)), ((5, 203), 203)]:
        x, y = sample(shape, dtype), sample(other, dtype, seed=1)
        assert_same(compiled(x, y), FORMULAS[name](x, y), f"shape {shape}")
