"""One call of each operation that the table in cases.py lacks: a function, then its arguments."""

import numpy as np

import numkern as nk
from numkern import nn

from .data import sample, uniform

IMAGES, FILTERS, GRADIENT = sample((2, 4, 6, 6)), sample((6, 2, 3, 3)), sample((2, 6, 3, 3))
POOLED, CHANNELS = sample((2, 4, 3, 3)), [uniform(0.5, 2, 4, seed=seed) for seed in range(4)]
MATRIX, WEIGHT, ROWS_OUT = sample((5, 8)), sample((3, 8), seed=1), sample((5, 3), seed=2)
LABELS = np.array([0, 7, 3, 3, 1])
WINDOW = {"stride": 2, "padding": 1, "groups": 2}
MASK = nn.dropout(MATRIX, 0.5, rng=nk.random.default_rng(0))[1]


def quantized(x, **options):
    q = nk.quantize(x, **options)
    return q.values, q.scale, q.zero_point, nk.dequantize(q)


def through_masks(x):
    signs = np.empty_like(x)
    signs[x > 0] = 1
    signs[x <= 0] = -1
    return signs


OTHERS = {
    "linear": (lambda x, w: nn.linear(x, w, w[:, 0], activation="sigmoid"), MATRIX, WEIGHT),
    "linear_backward_input": (nn.linear_backward_input, ROWS_OUT, WEIGHT),
    "linear_backward_weight": (
        lambda dy, x, w, rate: nn.linear_backward_weight(dy, x, alpha=-rate, beta=1, out=w),
        *(ROWS_OUT, MATRIX, WEIGHT, 0.25),
    ),
    "linear_backward_bias": (
        lambda dy: nn.linear_backward_bias(dy, y=dy, activation="relu"),
        ROWS_OUT,
    ),
    "conv2d": (lambda x, w: nn.conv2d(x, w, w[:, 0, 0, 0], **WINDOW), IMAGES, FILTERS),
    "conv1d": (
        lambda x, w: nn.conv1d(x, w, padding="same", groups=2),
        IMAGES[:, :, 0],
        FILTERS[..., 0, 1:],
    ),
    "conv2d_backward_data": (
        lambda dy, w: nn.conv2d_backward_data(dy, w, IMAGES.shape, **WINDOW),
        *(GRADIENT, FILTERS),
    ),
    "conv2d_backward_filter": (
        lambda dy, x, w: nn.conv2d_backward_filter(dy, x, w.shape, beta=1, out=w, **WINDOW),
        *(GRADIENT, IMAGES, FILTERS),
    ),
    "conv2d_backward_bias": (nn.conv2d_backward_bias, GRADIENT),
    "add_bias": (lambda x, b: nn.add_bias(x, b, axis=1), IMAGES, CHANNELS[0]),
    "attention": (
        lambda q, kv: nn.attention(q, kv, kv, mask=kv[0, 0] > 0, causal=True),
        *(IMAGES, IMAGES[:, :2] * 0.5),
    ),
    "max_pool2d": (lambda x: nn.max_pool2d(x, 3, stride=2, ceil_mode=True), IMAGES),
    "max_pool2d_backward": (lambda dy, x: nn.max_pool2d_backward(dy, x, 2), POOLED, IMAGES),
    "avg_pool2d": (lambda x: nn.avg_pool2d(x, 3, padding=1, count_include_pad=False), IMAGES),
    "avg_pool2d_backward": (lambda dy: nn.avg_pool2d_backward(dy, IMAGES.shape, 2), POOLED),
    "batch_norm_train": (nn.batch_norm_train, IMAGES, *CHANNELS),
    "batch_norm_inference": (nn.batch_norm_inference, IMAGES, *CHANNELS),
    "batch_norm_backward": (nn.batch_norm_backward, IMAGES[::-1], IMAGES, CHANNELS[0]),
    "layer_norm": (nn.layer_norm, MATRIX, *WEIGHT[:2]),
    "rms_norm": (nn.rms_norm, MATRIX, WEIGHT[0]),
    "dropout_backward": (lambda dy: nn.dropout_backward(dy, MASK), MATRIX),
    "cross_entropy": (nn.cross_entropy, MATRIX, LABELS),
    "cross_entropy-options": (
        lambda x, labels, w: nn.cross_entropy(
            x, labels, weight=w * w, ignore_index=3, label_smoothing=0.1
        ),
        *(MATRIX, LABELS, WEIGHT[0]),
    ),
    "cross_entropy_backward": (lambda *given: nn.cross_entropy_backward(1, *given), MATRIX, LABELS),
    "quantize": (quantized, MATRIX),
    "quantize-rows": (lambda x: quantized(x, scheme="symmetric", axis=0), MATRIX),
    "axpy": (nk.blas.axpy, 0.5, MATRIX[0], MATRIX[1]),
    "scal": (nk.blas.scal, np.float32(3), MATRIX[0]),
    "copy": (nk.blas.copy, MATRIX[0], MATRIX[1]),
    "tf32": (lambda a, b: nk.matmul(a, b.T, precision="tf32"), MATRIX, WEIGHT),
    "pad": (lambda x: [nk.pad(x, 2, mode=m) for m in ("constant", "edge", "wrap")], MATRIX),
    "pad-reflect": (lambda x: nk.pad(x, 6, mode="reflect"), MATRIX),
    "roll": (lambda x: nk.roll(x, 3), MATRIX),
    "triangles": (lambda x: (nk.tril(x), nk.triu(x, k=1)), MATRIX),
    "split": (lambda x: nk.split(x, 2, axis=1), MATRIX),
    "cumulative_sum": (lambda x: nk.cumulative_sum(x), sample(5000)),
    "arange": (lambda x: x + nk.arange(8, dtype=nk.float32, device=x.device), MATRIX),
    "empty_like": (through_masks, MATRIX),
    "full": (lambda x: nk.full((2, 3), 7, dtype=nk.int8, device=x.device), MATRIX),
}
