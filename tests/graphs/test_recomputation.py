"""Cheap values are computed again, where that spares memory that they would hold for long."""

import numpy as np
import pytest
from support.data import uniform, whole_numbers
from support.graphs import assert_all_match, bytes_taken, check_compiled, on, passes

import numkern as nk

X = uniform(-1, 1, (2048, 128))
A, B = whole_numbers((24, 24)), whole_numbers((24, 24), seed=1)
LAYERS = 10


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.79788456 * (x + 0.044715 * x**3)))


def silu(x):
    return x / (1 + np.exp(-x))


# With every step kept, each layer would hold 4 arrays, or 3. SiLU's gradient reads its result.
@pytest.mark.parametrize(("activation", "arrays"), [(gelu, 1), (silu, 2)])
def test_a_gradient_keeps_few_arrays_for_each_activation(device, activation, arrays):
    def loss(weights, x):
        for w in weights:
            x = activation(x @ w)
        return (x * x).mean()

    weights = [uniform(-0.3, 0.3, (128, 128), seed=seed) for seed in range(LAYERS)]
    # The last layers' results do not wait for long enough, and a device may need scratch memory.
    assert bytes_taken(nk.grad(loss), device, weights, X) < (arrays * LAYERS + 8) * X.nbytes
    placed = on(device, (weights, X))
    with passes(on=False):
        expected = nk.compile(nk.grad(loss))(*placed)
    assert_all_match(nk.compile(nk.grad(loss))(*placed), expected, "gradient", 1e-4)


def test_steps_are_computed_again_from_their_input(device):
    def function(a, b):
        t = np.cumsum(a, axis=0)
        low, high = t - 1, t * 3
        return np.cumsum(low + high, axis=1) * low + high

    text = str(check_compiled(function, device, A, B, kernels=4))
    assert all(line.split("=")[0].count(":") < 2 for line in text.splitlines()[1:]), text


@pytest.mark.parametrize("when", ["between", "by_the_producer", "by_the_reader"])
def test_an_input_that_changes_is_not_read_again(device, when):
    def function(a, b):
        low, high = a - 1, a * 3
        if when == "by_the_producer":
            a += 2
        middle = np.cumsum(low + high, axis=1)
        if when == "between":
            a[...] = np.cumsum(b, axis=0)
        if when == "by_the_reader":
            a[::-1] = middle * low + high
        return middle * low + high

    check_compiled(function, device, A, B)


@pytest.mark.parametrize("obstacle", ["none", "changed_input", "needed_reader", "middle_reader"])
def test_a_value_that_waits_is_made_again_only_where_that_is_safe(device, obstacle):
    def function(x, small):
        value = abs(x) * 2
        first = np.cumsum(value, axis=1).max()
        for turn in range(30):
            small = np.cumsum(small[::-1]) % 7
            if obstacle == "middle_reader" and turn == 15:
                first = first + np.cumsum(value, axis=0).max()
        if obstacle == "changed_input":
            x[0] += 1
        reader = np.cumsum(value, axis=0)
        factor = reader if obstacle == "needed_reader" else small[0]
        return first, reader, abs(x) * factor

    check_compiled(function, device, whole_numbers((512, 512)), whole_numbers(5))
