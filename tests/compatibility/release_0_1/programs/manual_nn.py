"""The examples of release 0.1's docs/nn.md."""

import numpy as np

import numkern as nk
from numkern import nn

rng = nk.random.default_rng(0)
x, w = rng.normal(size=(8, 3, 32, 32)), rng.normal(0, 0.1, (16, 3, 3, 3))

y = nn.conv2d(x, w, padding=1, activation="relu")
pooled = nn.max_pool2d(y, 2)

dy = nn.max_pool2d_backward(np.ones_like(pooled), y, 2)
# A step of gradient descent on w, merged into its gradient's kernel.
nn.conv2d_backward_filter(
    dy, x, w.shape, padding=1, y=y, activation="relu", alpha=-1e-4, beta=1, out=w
)
assert nn.max_pool2d(nn.conv2d(x, w, padding=1, activation="relu"), 2).sum() < pooled.sum()

w = nk.random.default_rng(0).normal(size=(16, 64))
q = nk.quantize(w, scheme="symmetric", axis=0)  # one scale for each row
assert q.values.dtype == np.int8
assert q.scale.shape == (16,)
assert (np.abs(nk.dequantize(q) - w) <= 0.501 * q.scale[:, None]).all()
