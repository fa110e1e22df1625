"""The function in compatibility/release_0_1/graphs/model.nkgraph. Never change it."""

import numpy as np

import numkern as nk
from numkern import nn


def ramp(*shape):
    return np.cos(np.arange(np.prod(shape))).astype(np.float32).reshape(shape)


FILTERS, WEIGHT = ramp(3, 2, 3, 3), ramp(4, 12)
MASK = nn.dropout(ramp(2, 4), 0.25, rng=nk.random.default_rng(0))[1]
ARGUMENTS = (ramp(2, 2, 4, 4), np.int32([3, 0]), ramp(4), 0.5)


def model(images, columns, totals, rate):
    features = nn.max_pool2d(nn.conv2d(images, FILTERS, padding=1, activation="relu"), 2)
    odds = nk.softmax(nn.linear(features.reshape(2, -1), WEIGHT) * (1 - rate / 4))
    totals += nn.dropout_backward(odds, MASK).sum(axis=0)
    return nk.take(odds, columns, axis=1), np.where(odds > 0.25, odds**2, 0).argmax(axis=1)
