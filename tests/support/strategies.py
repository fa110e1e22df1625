"""What Hypothesis draws for several tests."""

import numpy as np
from hypothesis import strategies as st

from .data import whole_numbers
from .layouts import Placed


def draw_view(data, device, shape, dtype="float32"):
    """A view of that shape with any axis order, steps and start, on the device and on the host."""
    order = data.draw(st.permutations(range(len(shape))), label="order")
    steps = [data.draw(st.sampled_from([1, 1, -1, 2, -3]), label="step") for _ in shape]
    start = data.draw(st.integers(0, 2), label="start")
    stored = tuple(start + shape[axis] * abs(steps[axis]) for axis in order)

    def view(x):
        x = x.transpose(tuple(np.argsort(order).tolist()))
        return x[(*[slice(start, None)] * len(shape), ...)][(*(np.s_[::s] for s in steps), ...)]

    base = Placed(whole_numbers(stored, dtype, seed=sum(stored)), device)
    host = base.values.copy()
    return view(base.array), view(host), base, host
