"""Signal processing, with SciPy and with complex numbers."""

import numpy as np
from scipy import signal

from corpus.program import Array, Program


def fir_decimate(x: Array, taps: int, factor: int) -> Array:
    t = np.arange(taps) - (taps - 1) / 2
    h = np.sinc(t / factor) * np.hamming(taps)
    h /= h.sum()
    n = x.shape[1] - taps + 1
    y = np.zeros((x.shape[0], n), dtype=x.dtype)
    for k in range(taps):
        y += h[k] * x[:, k : k + n]
    return y[:, ::factor]


def band_envelope(x: Array, rate: float) -> tuple[Array, Array]:
    x = (x - x.mean(axis=-1, keepdims=True)) / x.std(axis=-1, keepdims=True)
    sos = signal.butter(4, [8, 30], btype="bandpass", fs=rate, output="sos")
    envelope = np.abs(signal.hilbert(signal.sosfiltfilt(sos, x)))
    return envelope, np.sqrt(np.mean(envelope**2, axis=-1))


def fm_demodulate(iq: Array, offset: float) -> Array:
    baseband = iq * np.exp(-2j * np.pi * offset * np.arange(len(iq)))
    frequency = np.angle(baseband[1:] * np.conj(baseband[:-1]))
    return frequency.reshape(-1, 8).mean(axis=1)


def beamform(snapshots: Array, angles: Array) -> Array:
    """Capon's spectrum, for a line of sensors half a wavelength apart."""
    sensors, n = snapshots.shape
    covariance = snapshots @ snapshots.conj().T / n + 0.01 * np.eye(sensors)
    steering = np.exp(1j * np.pi * np.outer(np.arange(sensors), np.sin(angles)))
    power = 1 / np.real(np.sum(steering.conj() * np.linalg.solve(covariance, steering), axis=0))
    return 10 * np.log10(power / power.max())


def haar_denoise(x: Array, levels: int, threshold: float) -> Array:
    details = []
    for _ in range(levels):
        detail = (x[0::2] - x[1::2]) / np.sqrt(2)
        details.append(np.sign(detail) * np.maximum(np.abs(detail) - threshold, 0))
        x = (x[0::2] + x[1::2]) / np.sqrt(2)
    while details:
        detail = details.pop()
        finer = np.empty(2 * len(x))
        finer[0::2] = (x + detail) / np.sqrt(2)
        finer[1::2] = (x - detail) / np.sqrt(2)
        x = finer
    return x


PROGRAMS = [
    Program(
        fir_decimate,
        lambda r, n, taps: (r.standard_normal((8, n), np.float32), taps, 4),
        [(40, 5), (100_000, 63), (1_000_000, 63)],
    ),
    Program(
        band_envelope,
        lambda r, m, n: (r.normal(size=(m, n)), 250.0),
        [(2, 100), (32, 32_768), (64, 131_072)],
    ),
    Program(
        fm_demodulate,
        lambda r, n: (np.exp(1j * np.cumsum(r.uniform(0, 1, 8 * n + 1))), 0.05),
        [(12,), (150_000,), (1_500_000,)],
    ),
    Program(
        beamform,
        lambda r, m, n, k: (
            r.normal(size=(m, n)) + 1j * r.normal(size=(m, n)),
            np.linspace(-1.5, 1.5, k),
        ),
        [(4, 20, 9), (64, 20_000, 7200), (128, 100_000, 14_400)],
    ),
    Program(
        haar_denoise,
        lambda r, n, levels: (np.cumsum(r.normal(size=n)), levels, 0.5),
        [(64, 2), (2**22, 8), (2**24, 10)],
    ),
]
