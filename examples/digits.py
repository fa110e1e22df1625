"""Train a two-layer network on scikit-learn's handwritten digits, on every device and in NumPy."""

import argparse
import functools
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import numkern as nk

HIDDEN = 512
BATCH = 256
EPOCHS = 40
LEARNING_RATE = 0.4
REQUIRED_ACCURACY = 0.95

# NumPy's arrays or numkern's.
Array = Any
Step = Callable[[list[Array], Array, Array], None]


class Digits(NamedTuple):
    images: NDArray[np.float32]
    one_hot_labels: NDArray[np.float32]
    held_out_images: NDArray[np.float32]
    held_out_labels: NDArray[np.int64]


def load() -> Digits:
    pixels, labels = load_digits(return_X_y=True)
    images, held_out_images, labels, held_out_labels = train_test_split(
        (pixels / 16).astype(np.float32), labels, test_size=0.25, random_state=0, stratify=labels
    )
    return Digits(images, np.eye(10, dtype=np.float32)[labels], held_out_images, held_out_labels)


def initial_parameters() -> list[NDArray[np.float32]]:
    rng = np.random.default_rng(0)
    parameters = []
    for inputs, outputs in (64, HIDDEN), (HIDDEN, 10):
        parameters.append(rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32))
        parameters.append(np.zeros(outputs, np.float32))
    return parameters


def numkern_step(parameters: list[Array], x: Array, target: Array) -> None:
    w1, b1, w2, b2 = parameters
    hidden = nk.relu(x @ w1 + b1)
    d_logits = nk.softmax(hidden @ w2 + b2) - target
    d_hidden = (d_logits @ w2.T) * nk.relu_mask(hidden)
    rate = -LEARNING_RATE / len(x)
    for w, b, inputs, gradient in (w1, b1, x, d_hidden), (w2, b2, hidden, d_logits):
        nk.blas.gemm(inputs, gradient, trans_a=True, alpha=rate, beta=1, out=w)
        nk.blas.axpy(rate, nk.sum(gradient, axis=0), b)


def numpy_step(parameters: list[Array], x: Array, target: Array) -> None:
    w1, b1, w2, b2 = parameters
    hidden = np.maximum(x @ w1 + b1, 0)
    logits = hidden @ w2 + b2
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    d_logits = odds / odds.sum(axis=1, keepdims=True) - target
    d_hidden = (d_logits @ w2.T) * (hidden > 0)
    rate = -LEARNING_RATE / len(x)
    for w, b, inputs, gradient in (w1, b1, x, d_hidden), (w2, b2, hidden, d_logits):
        w += rate * (inputs.T @ gradient)
        b += rate * gradient.sum(axis=0)


def train(step: Step, place: Callable[[Array], Array], digits: Digits, epochs: int) -> float:
    """Returns the accuracy on the held-out images."""
    parameters = [place(parameter) for parameter in initial_parameters()]
    images, targets = place(digits.images), place(digits.one_hot_labels)
    for _ in range(epochs):
        for start in range(0, len(images), BATCH):
            step(parameters, images[start : start + BATCH], targets[start : start + BATCH])

    w1, b1, w2, b2 = parameters
    hidden = place(digits.held_out_images) @ w1 + b1
    guesses = ((hidden * (hidden > 0)) @ w2 + b2).argmax(axis=1)
    return int((guesses == place(digits.held_out_labels)).sum()) / len(guesses)


def report(name: str, step: Step, place: Callable[[Array], Array], digits: Digits) -> bool:
    # One epoch first, so that the time leaves out compiling a GPU's kernels.
    train(step, place, digits, epochs=1)
    start = time.perf_counter()
    accuracy = train(step, place, digits, EPOCHS)
    print(f"{accuracy:8.1%} {time.perf_counter() - start:7.3f} s  {name}")
    return accuracy >= REQUIRED_ACCURACY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="only this device, such as cpu, cuda or wgpu")
    requested = parser.parse_args().device
    try:
        devices = [nk.Device(requested)] if requested else nk.devices()
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))

    digits = load()
    print(f"{len(digits.images)} images, {EPOCHS} epochs; {len(digits.held_out_images)} held out")
    print("accuracy      time")
    learned = [
        report(
            f"numkern on {device} ({device.name})",
            numkern_step,
            functools.partial(nk.asarray, device=device),
            digits,
        )
        for device in devices
    ]
    # Last, because its BLAS threads keep spinning for a while afterwards.
    report("NumPy", numpy_step, np.asarray, digits)
    if not all(learned):
        sys.exit(f"accuracy fell short of {REQUIRED_ACCURACY:.0%}")


if __name__ == "__main__":
    main()
