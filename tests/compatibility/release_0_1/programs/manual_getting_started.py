"""The examples of release 0.1's docs/getting-started.md."""

import numpy as np

import numkern as nk

points = np.random.default_rng(0).random((2000, 64), np.float32)
weights = nk.softmax(nk.matmul(points, points.T), axis=1)
assert isinstance(weights, np.ndarray)

device = "cpu"  # or "gpu"
x = nk.asarray(points, device=device)
lengths = np.sqrt((x * x).sum(axis=1))
assert np.allclose(lengths.numpy(), np.linalg.norm(points, axis=1))


@nk.compile(device=device)
def distances(a, b):
    return np.sqrt(((a[:, None] - b[None]) ** 2).sum(axis=-1))


nearest = distances(points[:10], points).argmin(axis=1)  # no (10, 2000, 64) array is made
assert nearest.tolist() == list(range(10))
