"""Train a small transformer to predict the next character of a text."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tqdm import trange

import numkern as nk
from numkern import nn

LAYERS = 4
WIDTH = 128
HEADS = 4
CONTEXT = 64
BATCH = 32
LEARNING_RATE = 3e-3
BETAS = 0.9, 0.99
WEIGHT_DECAY = 0.1
EPSILON = 1e-8
# Reading a loss makes the CPU wait for a GPU, so the progress bar does that only this often.
STEPS_PER_REPORT = 10

# NumPy's arrays or numkern's.
Array = Any
Parameters = dict[str, Array]


def initial_parameters(alphabet: int, rng: nk.random.Generator, device: nk.Device) -> Parameters:
    p = {
        "characters": rng.normal(0, 0.02, (alphabet, WIDTH)),
        "positions": rng.normal(0, 0.02, (CONTEXT, WIDTH)),
    }

    def add_layer(name: str, inputs: int, outputs: int) -> None:
        p[f"{name}.weight"] = rng.normal(0, 0.02, (outputs, inputs))
        p[f"{name}.bias"] = nk.zeros(outputs, dtype=nk.float32, device=device)

    def add_norm(name: str) -> None:
        p[f"{name}.weight"] = nk.ones(WIDTH, dtype=nk.float32, device=device)
        p[f"{name}.bias"] = nk.zeros(WIDTH, dtype=nk.float32, device=device)

    for layer in range(LAYERS):
        add_norm(f"{layer}.attention_norm")
        add_layer(f"{layer}.qkv", WIDTH, 3 * WIDTH)
        add_layer(f"{layer}.mix", WIDTH, WIDTH)
        add_norm(f"{layer}.mlp_norm")
        add_layer(f"{layer}.up", WIDTH, 4 * WIDTH)
        add_layer(f"{layer}.down", 4 * WIDTH, WIDTH)
    add_norm("norm")
    add_layer("head", WIDTH, alphabet)
    return p


def gelu(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))


def loss_of(p: Parameters, windows: Array) -> Array:
    """The mean cross-entropy of each character of (batch, length + 1), given those before it."""

    def dense(name: str, x: Array) -> Array:
        return nn.linear(x, p[f"{name}.weight"], p[f"{name}.bias"])

    def norm(name: str, x: Array) -> Array:
        return nn.layer_norm(x, p[f"{name}.weight"], p[f"{name}.bias"])

    x = p["characters"][windows[:, :-1]] + p["positions"]
    for layer in range(LAYERS):
        qkv = dense(f"{layer}.qkv", norm(f"{layer}.attention_norm", x))
        q, k, v = qkv.reshape(*x.shape[:2], 3, HEADS, -1).transpose(2, 0, 3, 1, 4)
        attended = nn.attention(q, k, v, causal=True)
        x = x + dense(f"{layer}.mix", attended.swapaxes(1, 2).reshape(x.shape))
        x = x + dense(f"{layer}.down", gelu(dense(f"{layer}.up", norm(f"{layer}.mlp_norm", x))))
    return nn.cross_entropy(dense("head", norm("norm", x)), windows[:, 1:], axis=-1)


@dataclass
class AdamW:
    parameters: Parameters

    def __post_init__(self) -> None:
        self.means = {name: np.zeros_like(w) for name, w in self.parameters.items()}
        self.squares = {name: np.zeros_like(w) for name, w in self.parameters.items()}
        # An array, since a change to a Python number would stop the step from being replayed.
        self.steps = np.zeros_like(self.parameters["norm.bias"], shape=())

    def update(self, gradients: Parameters, rate: float) -> None:
        self.steps[...] += 1
        mean_weight, square_weight = (1 - beta**self.steps for beta in BETAS)
        for name, w in self.parameters.items():
            g, mean, square = gradients[name], self.means[name], self.squares[name]
            mean += (1 - BETAS[0]) * (g - mean)
            square += (1 - BETAS[1]) * (g * g - square)
            if w.ndim == 2:
                w *= 1 - rate * WEIGHT_DECAY
            w -= rate / mean_weight * mean / (np.sqrt(square / square_weight) + EPSILON)


# Forward, backward and update are one graph, which takes the rate as an input.
@nk.compile(strict=True)
def step(optimizer: AdamW, windows: Array, rate: float) -> Array:
    """Changes the parameters in place, and returns the loss that they had."""
    loss, gradients = nk.value_and_grad(loss_of)(optimizer.parameters, windows)
    optimizer.update(gradients, rate)
    return loss


def train(optimizer: AdamW, text: Array, steps: int, rng: nk.random.Generator) -> list[float]:
    """Returns each step's loss."""
    offsets = nk.arange(CONTEXT + 1, device=text.device)
    losses = []
    progress = trange(steps, unit="step")
    for number in progress:
        windows = text[rng.integers(len(text) - CONTEXT, size=(BATCH, 1)) + offsets]
        # It rises for the first twentieth of the steps, and falls to 0 at the end.
        rate = LEARNING_RATE * min(20 * (number + 1) / steps, 1 - number / steps)
        losses.append(step(optimizer, windows, rate))
        if number % STEPS_PER_REPORT == 0:
            progress.set_postfix(loss=float(losses[-1]))
    return [float(loss) for loss in losses]


def save_plot(losses: list[float], baseline: float, path: Path) -> None:
    figure = Figure(layout="constrained")
    axes = figure.add_subplot(xlabel="step", ylabel="cross-entropy of a character")
    axes.plot(losses, linewidth=1, label="the transformer")
    axes.axhline(baseline, color="gray", linestyle="--", label="frequencies alone")
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", type=Path, help="UTF-8; by default, Python's own help")
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, gpu, cuda:1, ...")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--plot", type=Path, default="loss.png", help="by default, loss.png")
    arguments = parser.parse_args()
    if arguments.steps < 1:
        parser.error("--steps must be at least 1")
    try:
        device = nk.Device(arguments.device)
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))
    try:
        text = arguments.text.read_text("utf-8") if arguments.text else "\n".join(topics.values())
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"cannot read the text {arguments.text}: {error}")
    if len(text) <= CONTEXT:
        sys.exit(f"{arguments.text} has {len(text)} characters, and needs more than {CONTEXT}")

    alphabet, codes, counts = np.unique(list(text), return_inverse=True, return_counts=True)
    baseline = float(-np.log(counts / len(text)) @ counts) / len(text)
    rng = nk.random.default_rng(0, device=device)
    optimizer = AdamW(initial_parameters(len(alphabet), rng, device))
    losses = train(optimizer, nk.asarray(codes, device=device), arguments.steps, rng)
    print(
        f"The loss went from {losses[0]:.3f} to {losses[-1]:.3f} on {device} ({device.name}). "
        f"The characters' frequencies alone give {baseline:.3f}."
    )
    try:
        save_plot(losses, baseline, arguments.plot)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot save the plot to {arguments.plot}: {error}")
    print(f"The loss is plotted in {arguments.plot}")


if __name__ == "__main__":
    main()
