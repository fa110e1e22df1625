"""Train a small convolutional network on scikit-learn's handwritten digits."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import numkern as nk
from numkern import nn

WIDTH = 16
BATCH = 32
EPOCHS = 12
LEARNING_RATE = 0.15
DROPOUT = 0.2
REQUIRED_ACCURACY = 0.98

# NumPy's arrays or numkern's.
Array = Any
# The network is two blocks of convolution, batch norm, ReLU and pooling, then dropout and a linear
# layer. A block holds its filter, then batch norm's scale, bias, running mean and running variance.
Network = tuple[list[list[Array]], Array, Array]


def initial_network(rng: nk.random.Generator, device: nk.Device) -> Network:
    def filled(size: int, value: float) -> Array:
        return nk.full(size, value, dtype=nk.float32, device=device)

    blocks = [
        [rng.normal(0, (9 * inputs) ** -0.5, (outputs, inputs, 3, 3))]
        + [filled(outputs, value) for value in (1, 0, 0, 1)]
        for inputs, outputs in [(1, WIDTH), (WIDTH, 2 * WIDTH)]
    ]
    # Two poolings leave 2x2 of the 8x8 pixels.
    return blocks, rng.normal(0, 0.01, (10, 2 * WIDTH * 4)), filled(10, 0)


def predict(network: Network, x: Array) -> Array:
    blocks, weight, bias = network
    for w, *norm in blocks:
        x = nn.max_pool2d(nk.relu(nn.batch_norm_inference(nn.conv2d(x, w, padding=1), *norm)), 2)
    return nk.argmax(nn.linear(x.reshape(len(x), -1), weight, bias), axis=1)


def loss(
    learned: Network, running: list[list[Array]], x: Array, labels: Array, rng: nk.random.Generator
) -> Array:
    """Also updates batch norm's running statistics."""
    blocks, weight, bias = learned
    for (w, scale, shift), statistics in zip(blocks, running, strict=True):
        normalized = nn.batch_norm_train(nn.conv2d(x, w, padding=1), scale, shift, *statistics)[0]
        x = nn.max_pool2d(nk.relu(normalized), 2)
    features = nn.dropout(x.reshape(len(x), -1), DROPOUT, rng=rng)[0]
    return nn.cross_entropy(nn.linear(features, weight, bias), labels)


def arrays_of(network: Network) -> list[Array]:
    blocks, weight, bias = network
    return [*(array for block in blocks for array in block), weight, bias]


def step(network: Network, x: Array, labels: Array, rate: float, rng: nk.random.Generator) -> Array:
    """One step of gradient descent, which changes the network in place. Returns the loss."""
    blocks, weight, bias = network
    learned, running = ([block[:3] for block in blocks], weight, bias), [b[3:] for b in blocks]
    value, gradients = nk.value_and_grad(loss)(learned, running, x, labels, rng)
    for array, gradient in zip(arrays_of(learned), arrays_of(gradients), strict=True):
        array -= rate * gradient
    return value


def train(
    step: Callable[..., Array],
    network: Network,
    images: Array,
    labels: Array,
    rng: nk.random.Generator,
) -> list[float]:
    """Returns each step's loss."""
    losses: list[float] = []
    progress = trange(EPOCHS, unit="epoch")
    for epoch in progress:
        rate = LEARNING_RATE * (1 - epoch / EPOCHS)
        shuffled = np.random.default_rng(epoch).permutation(len(images))
        order = nk.asarray(shuffled, device=images.device)
        batches = order[: len(order) // BATCH * BATCH].reshape(-1, BATCH)
        queued = [step(network, images[batch], labels[batch], rate, rng) for batch in batches]
        # Read once an epoch, because reading makes the CPU wait for a GPU.
        losses += nk.stack(queued).numpy().tolist()
        progress.set_postfix(loss=np.mean(losses[-len(batches) :]))
    return losses


def save_plot(losses: list[float], path: Path) -> None:
    figure = Figure(layout="constrained")
    axes = figure.add_subplot(xlabel="epoch", ylabel="cross-entropy of a batch", yscale="log")
    axes.plot(np.linspace(0, EPOCHS, len(losses)), losses, linewidth=1)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, gpu, cuda:1, ...")
    parser.add_argument("--plot", type=Path, default="loss.png", help="by default, loss.png")
    parser.add_argument("--compile", action="store_true", help="run each step as one graph")
    arguments = parser.parse_args()
    try:
        device = nk.Device(arguments.device)
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))

    pixels, digits = load_digits(return_X_y=True)
    pixels = (pixels / 16).astype(np.float32).reshape(-1, 1, 8, 8)
    parts = train_test_split(pixels, digits, test_size=0.25, random_state=0, stratify=digits)
    images, held_out_images, labels, held_out_labels = (nk.asarray(x, device=device) for x in parts)

    rng = nk.random.default_rng(0, device=device)
    network = initial_network(rng, device)
    # One trace serves every step: the rate is an input, and dropout's generator advances.
    losses = train(nk.compile(step) if arguments.compile else step, network, images, labels, rng)
    accuracy = (predict(network, held_out_images) == held_out_labels).numpy().mean()
    print(f"{accuracy:.1%} of {len(held_out_images)} held-out images, on {device} ({device.name})")
    try:
        save_plot(losses, arguments.plot)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot save the plot to {arguments.plot}: {error}")
    print(f"The loss is plotted in {arguments.plot}")
    if accuracy < REQUIRED_ACCURACY:
        sys.exit(f"accuracy fell short of {REQUIRED_ACCURACY:.0%}")


if __name__ == "__main__":
    main()
