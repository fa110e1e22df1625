"""Making and processing images."""

import numpy as np
from scipy import ndimage

from corpus.program import Array, Program


def mandelbrot(width: int, height: int, iterations: int) -> Array:
    c = np.linspace(-2.01, 0.6, width) + 1j * np.linspace(-1.2, 1.21, height)[:, None]
    z = np.zeros_like(c)
    counts = np.zeros(c.shape, dtype=int)
    for _ in range(iterations):
        inside = np.abs(z) < 2
        z[inside] = z[inside] ** 2 + c[inside]
        counts += inside
    return counts


def equalize(image: Array) -> Array:
    cumulative = np.bincount(image.ravel(), minlength=256).cumsum()
    table = (255 * cumulative // cumulative[-1]).astype(np.uint8)
    return table[image]


def bilateral(image: Array, radius: int, sigma_space: float, sigma_value: float) -> Array:
    h, w = image.shape
    padded = np.pad(image, radius, mode="reflect")
    total, weights = np.zeros_like(image), np.zeros_like(image)
    for dy in range(-radius, radius + 1):
        for dx in range(-radius, radius + 1):
            shifted = padded[radius + dy : radius + dy + h, radius + dx : radius + dx + w]
            weight = np.exp(
                -(dx * dx + dy * dy) / (2 * sigma_space**2)
                - (shifted - image) ** 2 / (2 * sigma_value**2)
            )
            total += weight * shifted
            weights += weight
    return total / weights


def harris_corners(image: Array, sigma: float) -> tuple[Array, Array]:
    gy, gx = np.gradient(image)
    xx, yy, xy = (ndimage.gaussian_filter(p, sigma) for p in (gx * gx, gy * gy, gx * gy))
    response = xx * yy - xy**2 - 0.05 * (xx + yy) ** 2
    peaks = (response == ndimage.maximum_filter(response, 5)) & (response > 0.1 * response.max())
    return response, np.argwhere(peaks)


def rotate(image: Array, degrees: float) -> Array:
    """Bilinear, about the centre, repeating the edges."""
    h, w = image.shape[:2]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    y, x = np.mgrid[:h, :w]
    sx = np.clip(cos * (x - w / 2) + sin * (y - h / 2) + w / 2, 0, w - 1.001)
    sy = np.clip(cos * (y - h / 2) - sin * (x - w / 2) + h / 2, 0, h - 1.001)
    x0, y0 = sx.astype(int), sy.astype(int)
    fx, fy = (sx - x0)[..., None], (sy - y0)[..., None]
    top = (1 - fx) * image[y0, x0] + fx * image[y0, x0 + 1]
    bottom = (1 - fx) * image[y0 + 1, x0] + fx * image[y0 + 1, x0 + 1]
    return ((1 - fy) * top + fy * bottom).astype(image.dtype)


PROGRAMS = [
    Program(
        mandelbrot,
        lambda r, n, iterations: (4 * n, 3 * n, iterations),
        [(4, 4), (150, 40), (400, 40)],
    ),
    Program(
        equalize,
        lambda r, h, w: (r.integers(60, 180, (h, w), dtype=np.uint8),),
        [(11, 13), (3000, 4000), (6000, 8000)],
    ),
    Program(
        bilateral,
        lambda r, n, radius: (r.random((n, n), np.float32), radius, 2.0, 0.2),
        [(12, 1), (768, 3), (2048, 3)],
    ),
    Program(harris_corners, lambda r, n: (r.random((n, n)), 1.5), [(16,), (1024,), (3000,)]),
    Program(
        rotate,
        lambda r, h, w: (r.random((h, w, 3), np.float32), r.uniform(10, 40)),
        [(9, 12), (600, 800), (2000, 3000)],
    ),
]
