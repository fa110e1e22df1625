"""Shapes of convolutions and poolings, chosen or drawn from a seed."""

import math
from dataclasses import dataclass

import numpy as np

from .data import sample
from .layers import activation_options, check_layer

PASSES = ("conv2d", "conv2d_backward_data", "conv2d_backward_filter")


def pair(value):
    return value if isinstance(value, tuple) else (value, value)


@dataclass(frozen=True)
class Conv:
    input: tuple
    filters: int
    kernel: int | tuple
    stride: int | tuple = 1
    padding: int | tuple = 0
    dilation: int | tuple = 1
    groups: int = 1

    @property
    def options(self):
        return {key: getattr(self, key) for key in ("stride", "padding", "dilation", "groups")}

    @property
    def filter(self):
        return (self.filters, self.input[1] // self.groups, *pair(self.kernel))

    @property
    def output(self):
        steps = map(pair, (self.kernel, self.stride, self.padding, self.dilation))
        sides = [
            (side + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1
            for side, kernel, stride, padding, dilation in zip(self.input[2:], *steps, strict=True)
        ]
        return (self.input[0], self.filters, *sides)

    def result_shape(self, name):
        return dict(zip(PASSES, (self.output, self.input, self.filter), strict=True))[name]

    def arguments(self, name, dtype="float32", bias=False):
        x, dy = sample(self.input, dtype), sample(self.output, dtype, 1)
        # Scaled so that a sigmoid does not saturate.
        w = (sample(self.filter, "float64", 2) / math.prod(self.filter[1:]) ** 0.5).astype(dtype)
        if name == "conv2d":
            return (x, w, sample(self.filters, dtype, 3)) if bias else (x, w)
        return (dy, w, self.input) if name == "conv2d_backward_data" else (dy, x, self.filter)

    def check(self, name, device, dtype="float32", bias=False, activation=None, **options):
        __tracebackhide__ = True
        if name == "conv2d":
            options["activation"] = activation
        else:
            options |= activation_options(activation, self.output, dtype)
        arguments = self.arguments(name, dtype, bias)
        return check_layer(name, device, *arguments, **self.options, **options)


def chooser(seed):
    rng = np.random.default_rng(seed)
    return lambda *choices: choices[rng.integers(len(choices))]


def random_conv(seed):
    pick = chooser(seed)

    def axis():
        kernel, stride, dilation = pick(1, 2, 3, 3, 4, 5), pick(1, 1, 2, 3), pick(1, 1, 1, 2, 3)
        padding = pick(0, 0, 1, 1, 2, 4)
        smallest = max(1, dilation * (kernel - 1) + 1 - 2 * padding)
        return smallest + pick(0, 1, 2, 5, 8, 13, 18), kernel, stride, padding, dilation

    sides, *window = zip(axis(), axis(), strict=True)
    groups = pick(1, 1, 1, 1, 2, 3, 17)
    widths = (1, 1, 2, 3) if groups > 3 else (1, 2, 3, 5, 8, 13, 16, 33)
    shape = (pick(1, 2, 3, 5), groups * pick(*widths), *sides)
    return Conv(shape, groups * pick(*widths), *window, groups)


def random_pooling(seed):
    """The input's shape, the kernel size and the options."""
    pick = chooser(seed)

    def axis():
        kernel, stride = pick(1, 2, 2, 3, 3, 4, 5), pick(1, 2, 2, 3, 4)
        padding = pick(*range(kernel // 2 + 1))
        return max(1, kernel - 2 * padding) + pick(0, 1, 2, 5, 8, 13, 34), kernel, stride, padding

    sides, kernel, stride, padding = zip(axis(), axis(), strict=True)
    options = {"stride": pick(stride, stride, None), "padding": padding}
    shape = (pick(1, 2, 3), pick(1, 3, 4, 8, 17, 33), *sides)
    return shape, kernel, options | {"ceil_mode": pick(False, True)}
