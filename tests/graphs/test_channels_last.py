"""On the CPU, temporary images around convolutions change their memory order, and nothing else."""

import numpy as np
import pytest
from support.data import sample, uniform
from support.graphs import check_compiled, passes

import numkern as nk
from numkern import nn


def conv(x, w):
    return nn.conv2d(x, w, padding=1)


def update_in_place(y, x, w):
    y *= 2
    y[1:, :, ::2] += 1
    return conv(y, w)


def normalize_and_differentiate(y, x, w):
    scale = w[:, 0, 0, 0]
    active, mean, inv_std = nn.batch_norm_train(y, scale, scale)
    dy = nn.max_pool2d_backward(conv(nn.max_pool2d(active, 2), w), active, 2)
    dy, *gradients = nn.batch_norm_backward(dy, y, scale, mean, inv_std)
    dx = nn.conv2d_backward_data(dy, w, x.shape, padding=1)
    return dx, nn.conv2d_backward_filter(dy, x, w.shape, padding=1), gradients[0]


USES = {
    "residual": lambda y, x, w: conv(nk.relu(y + conv(y, w)), w),
    "beside_an_argument": lambda y, x, w: conv(y + x, w),
    "also_a_result": lambda y, x, w: (y, conv(y, w)),
    "pooled": lambda y, x, w: nn.avg_pool2d(y, 2).mean((2, 3)),
    "position": lambda y, x, w: y.reshape(len(y), y.shape[1], -1).argmax(axis=2),
    "flattened": lambda y, x, w: y.reshape(len(y), -1)[:, ::7].sum(axis=0),
    "channels_in_groups": lambda y, x, w: y[:, :14].reshape(len(y), 2, 7, -1).max(axis=2).sum(2),
    "first_rows_and_channels": lambda y, x, w: conv(y[:, :5, :3], w[:, :5]),
    "inner_rows": lambda y, x, w: conv(y[:, :, 1:], w),
    "transposed": lambda y, x, w: conv(y.mT, w),
    "flipped": lambda y, x, w: conv(y[:, ::-1], w),
    "as_a_filter": lambda y, x, w: conv(x, y),
    "softmax": lambda y, x, w: conv(nk.softmax(y, axis=1), w),
    "updated": update_in_place,
    "trained": normalize_and_differentiate,
}


@pytest.mark.parametrize("channels", [15, 16, 20])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_results_are_as_eager(cpu, use, channels):
    x, w = sample((2, channels, 6, 4)), uniform(-0.2, 0.2, (channels, channels, 3, 3), seed=1)
    for images in (x, x.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2)):
        check_compiled(lambda x, w: use(conv(x, w), x, w), cpu, images, w, tolerance=1e-5)


def test_a_result_keeps_its_memory_order():
    x, w = sample((2, 16, 6, 4)), sample((16, 16, 3, 3), seed=1)
    with passes(on=True):
        y = nk.compile(lambda x, w: nn.max_pool2d(conv(conv(x, w), w), 2))(x, w)
    assert isinstance(y, np.ndarray)
    assert y.flags.c_contiguous
