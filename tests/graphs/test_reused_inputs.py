"""An elementwise kernel writes over an input that nothing needs afterwards."""

import numpy as np
import pytest
from support.data import whole_numbers
from support.graphs import bytes_taken, check_compiled

X = whole_numbers((512, 512))


def centred(x):
    x = x * 2
    for axis in (0, 1, 0):
        x = abs(x - x.max(axis=axis, keepdims=True))
    return x


def test_a_chain_takes_one_array(device):
    check_compiled(centred, device, X)
    # There the result has memory of its own.
    arrays = 2 if device == "cuda" else 1
    assert bytes_taken(centred, device, X) < (arrays + 0.5) * X.nbytes


def test_outputs_that_replace_inputs_wait_for_every_load(device):
    def function(a, b, c):
        doubled = b * 2
        b[...] = (c - 1) * a
        a[...] = doubled + c

    check_compiled(function, device, X[:40], X[40:80], X[80:120], kernels=1)


@pytest.mark.parametrize(
    "reader",
    [
        lambda t: t + t[::-1],
        lambda t: t.T + t,
        lambda t: t - t[0],
        lambda t: t + np.roll(t, 1, 1),
        lambda t: (t + 1, t * 2),
        lambda t: t.view(np.int32) + 1,
    ],
)
def test_an_input_that_is_read_at_other_indices_stays(device, reader):
    check_compiled(lambda x: reader(np.cumsum(x, axis=0)), device, X[:128, :128])


def test_a_small_value_leaves_a_large_slot_free(device):
    def function(x):
        for _ in range(3):
            row = np.cumsum(np.cumsum(x, axis=0).max(axis=0))
            x = np.cumsum(x, axis=1)[0] + row + x[:1]
            x = np.broadcast_to(x, X.shape)
        return x[0]

    assert bytes_taken(function, device, X) < 1.5 * X.nbytes


def test_late_small_values_take_the_slots_of_early_large_ones(device):
    def function(x):
        stages = [x]
        for _ in range(6):
            stages.append(np.cumsum(stages[-1], axis=0))
        parts = [np.cumsum(stage[:48], axis=1) for stage in stages[::-1]]
        return sum(parts).max()

    # It would be 6.6 if each of the parts had a slot of its own.
    assert bytes_taken(function, device, X) < 6.4 * X.nbytes
