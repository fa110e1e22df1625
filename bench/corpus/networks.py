"""Small neural networks as classes, with their state in `self`.

Those in float32 have smooth activations: a ReLU that rounding switches changes a whole gradient.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from corpus.program import Array, Generator, Program


def softmax(x: Array) -> Array:
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def initial(rng: Generator, inputs: int, outputs: int, dtype: type = np.float32) -> Array:
    return rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(dtype)


class Adam:
    def __init__(self, params: Sequence[Array], lr: float = 1e-3, eps: float = 1e-5) -> None:
        self.params, self.lr, self.eps = params, lr, eps
        self.m = [np.zeros_like(p) for p in params]
        self.v = [np.zeros_like(p) for p in params]
        self.t = 0

    def step(self, grads: Sequence[Array]) -> None:
        self.t += 1
        for i, (p, g) in enumerate(zip(self.params, grads, strict=True)):
            self.m[i] = 0.9 * self.m[i] + 0.1 * g
            self.v[i] = 0.999 * self.v[i] + 0.001 * g**2
            m_hat = self.m[i] / (1 - 0.9**self.t)
            v_hat = self.v[i] / (1 - 0.999**self.t)
            p -= self.lr * m_hat / (np.sqrt(v_hat) + self.eps)


class Dense:
    def __init__(self, rng: Generator, inputs: int, outputs: int) -> None:
        self.w = initial(rng, inputs, outputs)
        self.b = initial(rng, 1, outputs)[0] / 10

    def forward(self, x: Array) -> Array:
        self.x = x
        return x @ self.w + self.b

    def backward(self, grad: Array) -> Array:
        self.dw, self.db = self.x.T @ grad, grad.sum(axis=0)
        return grad @ self.w.T


class Tanh:
    def forward(self, x: Array) -> Array:
        self.y = np.tanh(x)
        return self.y

    def backward(self, grad: Array) -> Array:
        return grad * (1 - self.y**2)


class Classifier:
    def __init__(self, rng: Generator, widths: Sequence[int]) -> None:
        self.dense = [Dense(rng, a, b) for a, b in pairwise(widths)]
        self.layers: list[Dense | Tanh] = [self.dense[0]]
        for layer in self.dense[1:]:
            self.layers += [Tanh(), layer]
        self.optimizer = Adam([p for layer in self.dense for p in (layer.w, layer.b)])

    def train_step(self, x: Array, labels: Array) -> Array:
        for layer in self.layers:
            x = layer.forward(x)
        p = softmax(x)
        target = np.zeros(p.shape, dtype=p.dtype)
        target[np.arange(len(labels)), labels] = 1
        grad = (p - target) / len(labels)
        for layer in reversed(self.layers):
            grad = layer.backward(grad)
        self.optimizer.step([g for layer in self.dense for g in (layer.dw, layer.db)])
        return -np.mean(np.sum(target * np.log(p), axis=1))


def train_classifier(model: Classifier, X: Array, y: Array, batch: int) -> list[float]:
    return [
        float(model.train_step(X[i : i + batch], y[i : i + batch])) for i in range(0, len(X), batch)
    ]


class Autoencoder:
    """With dropout, from a generator of its own."""

    def __init__(self, rng: Generator, width: int, hidden: int) -> None:
        self.rng = rng
        self.encoder = initial(rng, width, hidden, float)
        self.decoder = initial(rng, hidden, width, float)
        self.optimizer = Adam([self.encoder, self.decoder])
        self.losses: list[float] = []

    def autoencoder_step(self, x: Array) -> None:
        h = np.maximum(x @ self.encoder, 0)
        h *= (self.rng.random(h.shape) > 0.2) / 0.8
        error = h @ self.decoder - x
        self.losses.append(np.mean(error**2))
        grad = 2 * error / len(x)
        dh = grad @ self.decoder.T / 0.8
        dh[h <= 0] = 0
        self.optimizer.step([x.T @ dh, h.T @ grad])


class Recurrent:
    def __init__(self, rng: Generator, inputs: int, hidden: int) -> None:
        self.wx = initial(rng, inputs, hidden, float)
        self.wh = 0.5 * initial(rng, hidden, hidden, float)
        self.wy = initial(rng, hidden, 1, float)
        self.optimizer = Adam([self.wx, self.wh, self.wy])

    def recurrent_step(self, xs: Array, target: Array) -> Array:
        """Back-propagation through time, with the gradient's norm clipped."""
        steps, batch, _ = xs.shape
        hs = {-1: np.zeros((batch, len(self.wh)))}
        for t in range(steps):
            hs[t] = np.tanh(xs[t] @ self.wx + hs[t - 1] @ self.wh)
        error = hs[steps - 1] @ self.wy - target
        dwx, dwh = np.zeros(self.wx.shape), np.zeros(self.wh.shape)
        dh = error @ self.wy.T / batch
        for t in reversed(range(steps)):
            dz = dh * (1 - hs[t] ** 2)
            dwx += xs[t].T @ dz
            dwh += hs[t - 1].T @ dz
            dh = dz @ self.wh.T
        grads = [dwx, dwh, hs[steps - 1].T @ error / batch]
        norm = np.sqrt(sum(np.sum(g**2) for g in grads))
        if norm > 1:
            grads = [g / norm for g in grads]
        self.optimizer.step(grads)
        return 0.5 * np.mean(error**2)


class ConvBlock:
    def __init__(self, rng: Generator, channels: int) -> None:
        self.filters = initial(rng, 9 * channels, channels).reshape(3, 3, channels, channels)
        self.running_mean = np.zeros(channels, np.float32)
        self.running_var = np.ones(channels, np.float32)

    def __call__(self, x: Array) -> Array:
        n, h, w, c = x.shape
        padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        y = np.zeros(x.shape, np.float32)
        for i, j in np.ndindex(3, 3):
            y += padded[:, i : i + h, j : j + w] @ self.filters[i, j]
        mean, var = y.mean(axis=(0, 1, 2)), y.var(axis=(0, 1, 2))
        self.running_mean = 0.9 * self.running_mean + 0.1 * mean
        self.running_var = 0.9 * self.running_var + 0.1 * var
        y = np.maximum((y - mean) / np.sqrt(var + 1e-5), 0)
        return y.reshape(n, h // 2, 2, w // 2, 2, c).max(axis=(2, 4))


def conv_features(blocks: Sequence[ConvBlock], images: Array) -> Array:
    for block in blocks:
        images = block(images)
    return images.mean(axis=(1, 2))


def layer_norm(x: Array) -> Array:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def transformer_block(x: Array, params: dict[str, Array], heads: int) -> Array:
    batch, length, width = x.shape
    q, k, v = (
        part.reshape(batch, length, heads, -1).transpose(0, 2, 1, 3)
        for part in np.split(layer_norm(x) @ params["qkv"], 3, axis=-1)
    )
    scores = q @ k.swapaxes(-1, -2) / (width // heads) ** 0.5
    scores = np.where(np.tril(np.ones((length, length), dtype=bool)), scores, -np.inf)
    x = x + (softmax(scores) @ v).transpose(0, 2, 1, 3).reshape(x.shape) @ params["out"]
    h = layer_norm(x) @ params["up"]
    return x + (h / (1 + np.exp(-h))) @ params["down"]


class CachedAttention:
    def __init__(self, rng: Generator, batch: int, width: int, capacity: int) -> None:
        self.wq, self.wk, self.wv = (initial(rng, width, width) for _ in range(3))
        self.keys = np.zeros((batch, capacity, width), np.float32)
        self.values = np.zeros((batch, capacity, width), np.float32)
        self.position = 0

    def attend(self, x: Array) -> Array:
        self.keys[:, self.position] = x @ self.wk
        self.values[:, self.position] = x @ self.wv
        self.position += 1
        scores = np.einsum("bd,btd->bt", x @ self.wq, self.keys[:, : self.position])
        weights = softmax(scores * x.shape[1] ** -0.5)
        return x + (weights[:, None] @ self.values[:, : self.position])[:, 0]


def decode(attention: CachedAttention, embeddings: Array, tokens: Array) -> Array:
    return np.stack([attention.attend(embeddings[column]) for column in tokens.T], axis=1)


def _block_parameters(r: Generator, width: int) -> dict[str, Array]:
    shapes = {"qkv": (1, 3), "out": (1, 1), "up": (1, 4), "down": (4, 1)}
    return {name: initial(r, a * width, b * width) for name, (a, b) in shapes.items()}


PROGRAMS = [
    Program(
        train_classifier,
        lambda r, n, width, batch: (
            Classifier(r, [width, width, width // 2, 10]),
            r.standard_normal((n, width), np.float32),
            r.integers(0, 10, n),
            batch,
        ),
        [(24, 12, 8), (5120, 256, 256), (20_480, 784, 512)],
    ),
    Program(
        Autoencoder.autoencoder_step,
        lambda r, n, width: (Autoencoder(r, width, width // 2), r.normal(size=(n, width))),
        [(10, 8), (2048, 512), (8192, 1024)],
    ),
    Program(
        Recurrent.recurrent_step,
        lambda r, steps, n, hidden: (
            Recurrent(r, 16, hidden),
            r.normal(size=(steps, n, 16)),
            r.normal(size=(n, 1)),
        ),
        [(3, 5, 8), (40, 96, 256), (100, 256, 512)],
    ),
    Program(
        conv_features,
        lambda r, n, side, c: (
            [ConvBlock(r, c), ConvBlock(r, c)],
            r.standard_normal((n, side, side, c), np.float32),
        ),
        [(2, 8, 3), (64, 32, 32), (128, 64, 64)],
    ),
    Program(
        transformer_block,
        lambda r, n, length, width: (
            r.standard_normal((n, length, width), np.float32),
            _block_parameters(r, width),
            4,
        ),
        [(2, 5, 16), (8, 256, 256), (16, 512, 768)],
    ),
    Program(
        decode,
        lambda r, n, width, steps: (
            CachedAttention(r, n, width, 2 * steps),
            r.standard_normal((500, width), np.float32),
            r.integers(0, 500, (n, steps)),
        ),
        [(2, 8, 3), (16, 256, 128), (32, 512, 384)],
    ),
]
