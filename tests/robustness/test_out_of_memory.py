"""A training step that runs out of memory at any call says so, and harms nothing."""

import contextlib
import gc
import itertools
import re

import numpy as np
import pytest
from support.data import sample
from support.graphs import assert_all_match, on
from support.layouts import fetch

import numkern as nk
from numkern import nn
from numkern._core.memory import fail_allocation_after

IMAGES, LABELS = sample((4, 2, 8, 8)), np.array([0, 2, 1, 2])
# Filters, batch norm's scale, bias and running statistics, and the last layer's weights.
STATE = [sample((3, 2, 3, 3)), *(np.full(3, v, "f") for v in (1, 0, 0, 1)), sample((3, 48)) / 9]
FIGURES = re.compile(r"cannot allocate [\d.]+ \w+ on .*: .* in use, .* cached, (no )?limit")
SMALLEST_BLOCK = 64


def train(x, labels, state, rng, run=lambda function, *a, **k: function(*a, **k)):
    filters, scale, bias, running_mean, running_var, weights = state
    convolved = run(nn.conv2d, x, filters, padding=1, activation="relu")
    normal, *saved = run(nn.batch_norm_train, convolved, scale, bias, running_mean, running_var)
    pooled = run(nn.max_pool2d, normal, 2)
    features, mask = run(nn.dropout, pooled.reshape(4, -1), 0.25, rng=rng)
    logits = run(nn.linear, features, weights)
    loss = run(nn.cross_entropy, logits, labels)

    descend = {"alpha": -0.1, "beta": 1}
    dlogits = run(nn.cross_entropy_backward, 1, logits, labels)
    dy = run(nn.linear_backward_input, dlogits, weights)
    run(nn.linear_backward_weight, dlogits, features, **descend, out=weights)
    dy = run(nn.dropout_backward, dy, mask)
    dy = run(nn.max_pool2d_backward, dy.reshape(pooled.shape), normal, 2)
    dy, dscale, dbias = run(nn.batch_norm_backward, dy, convolved, scale, *saved)
    run(nk.blas.axpy, -0.1, dscale, scale)
    run(nk.blas.axpy, -0.1, dbias, bias)
    relu = {"y": convolved, "activation": "relu"}
    run(nn.conv2d_backward_filter, dy, x, filters.shape, padding=1, **relu, **descend, out=filters)
    return loss


@contextlib.contextmanager
def one_failure(device, attempt):
    """The request of this number fails, and no other."""
    fail_allocation_after(attempt)
    try:
        yield
    finally:
        fail_allocation_after(-1)


@contextlib.contextmanager
def rising_limit(device, attempt):
    """From no room at all, in steps of a block or of a few percent."""
    room = max(attempt * SMALLEST_BLOCK, int(1.03**attempt) - 1)
    nk.memory.set_limit(nk.memory.stats(device).in_use + room, device)
    try:
        yield
    finally:
        nk.memory.set_limit(None, device)


class Starver:
    """Attempts a call under each shortage in turn, until it succeeds."""

    def __init__(self, device, state, shortage):
        self.device, self.state, self.shortage, self.failures = device, state, shortage, 0

    def __call__(self, function, *arguments, **options):
        before = [fetch(x).copy() for x in self.state]
        in_use = nk.memory.stats(self.device).in_use
        for attempt in itertools.count():
            try:
                with self.shortage(self.device, attempt):
                    return function(*arguments, **options)
            except MemoryError as error:
                message = str(error)
            self.failures += 1
            assert FIGURES.search(message), message
            assert nk.memory.stats(self.device).in_use == in_use, f"{function} leaked"
            assert_all_match(self.state, before, f"after {function} failed, state")


@pytest.mark.parametrize("shortage", [one_failure, rising_limit])
@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_every_call_of_a_training_step(device, compiled, shortage):
    batch, state, twin = on(device, [(IMAGES, LABELS), STATE, STATE])
    expected = train(*batch, twin, nk.random.default_rng(0))
    rng, starve = nk.random.default_rng(0), Starver(device, state, shortage)
    gc.collect()
    if compiled:
        loss = starve(nk.trace(lambda *given: train(*given, rng), *batch, state), *batch, state)
    else:
        loss = train(*batch, state, rng, starve)
    assert starve.failures > (5 if compiled and shortage is one_failure else 15)
    # The same mask, too: no failed call used up random numbers.
    assert_all_match([loss, state], [expected, twin], "result", 1e-5)
