"""Classify a photograph with a pretrained ResNet-18."""

import argparse
import functools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageOps
from safetensors import SafetensorError
from safetensors.numpy import load_file
from sklearn.datasets import load_sample_image

import numkern as nk
from numkern import nn

MODEL = "timm/resnet18.a1_in1k"
# That model comes without the names of ImageNet's classes, and this one lists them.
MODEL_WITH_CLASS_NAMES = "microsoft/resnet-50"

# How the model's own training data was prepared.
SIDE, SIDE_BEFORE_CROPPING = 224, 235
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

# NumPy's arrays or numkern's.
Array = Any
Weights = dict[str, Array]


def resnet18(weights: Weights, images: Array) -> Array:
    """The logits (N, 1000) of images (N, 3, H, W)."""

    def conv_norm(x: Array, conv: str, norm: str, stride: int) -> Array:
        w = weights[f"{conv}.weight"]
        x = nn.conv2d(x, w, stride=stride, padding=w.shape[-1] // 2)
        parts = ("weight", "bias", "running_mean", "running_var")
        return nn.batch_norm_inference(x, *(weights[f"{norm}.{part}"] for part in parts))

    def block(x: Array, name: str, stride: int) -> Array:
        y = nk.relu(conv_norm(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = conv_norm(y, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return nk.relu(nk.add(x, y))

    x = nk.relu(conv_norm(images, "conv1", "bn1", stride=2))
    x = nn.max_pool2d(x, 3, stride=2, padding=1)
    for layer, stride in ("layer1", 1), ("layer2", 2), ("layer3", 2), ("layer4", 2):
        x = block(block(x, f"{layer}.0", stride), f"{layer}.1", 1)
    return nn.linear(nk.mean(x, axis=(2, 3)), weights["fc.weight"], weights["fc.bias"])


def load_image(path: Path | None) -> NDArray[np.float32]:
    """A batch of one image, channels-last as it was decoded."""
    image = Image.open(path) if path else Image.fromarray(load_sample_image("china.jpg"))
    upright = ImageOps.exif_transpose(image).convert("RGB")
    square = ImageOps.fit(upright, (SIDE_BEFORE_CROPPING,) * 2, Image.Resampling.BICUBIC)
    margin = (SIDE_BEFORE_CROPPING - SIDE) // 2
    pixels = np.asarray(square)[None, margin : margin + SIDE, margin : margin + SIDE]
    return np.transpose((pixels / 255 - MEAN) / DEVIATION, (0, 3, 1, 2)).astype(np.float32)


def load_weights(path: Path | None, device: nk.Device) -> Weights:
    stored = load_file(path or hf_hub_download(MODEL, "model.safetensors"))
    return {name: nk.asarray(w.astype(np.float32), device=device) for name, w in stored.items()}


def class_names(download: bool) -> dict[str, str]:
    """By class number. Empty if they are out of reach."""
    try:
        path = hf_hub_download(MODEL_WITH_CLASS_NAMES, "config.json", local_files_only=not download)
    except OSError:
        return {}
    return dict(json.loads(Path(path).read_text())["id2label"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="by default, scikit-learn's pagoda")
    parser.add_argument("--device", default="cpu", help="cpu, cuda, wgpu, gpu, cuda:1, ...")
    parser.add_argument("--weights", type=Path, help=f"a safetensors file, in place of {MODEL}")
    parser.add_argument("--compile", action="store_true", help="run the network as one graph")
    arguments = parser.parse_args()
    try:
        device = nk.Device(arguments.device)
    except (nk.DeviceError, ValueError) as error:
        parser.error(str(error))
    try:
        images = nk.asarray(load_image(arguments.image), device=device)
    except OSError as error:
        sys.exit(f"cannot read the image {arguments.image}: {error}")
    try:
        weights = load_weights(arguments.weights, device)
    except (OSError, SafetensorError) as error:
        source = arguments.weights or f"{MODEL} (--weights takes a local copy)"
        sys.exit(f"cannot read the weights {source}: {error}")
    network: Callable[[Array], Array] = functools.partial(resnet18, weights)
    if arguments.compile:
        # With the weights frozen, each batch norm folds into the filters before it.
        network = nk.compile(network, freeze=True)
    try:
        # This first pass compiles a GPU's kernels, and the second is timed.
        network(images).numpy()
    except KeyError as name:
        sys.exit(f"{arguments.weights} is not a ResNet-18: it lacks {name}")

    start = time.perf_counter()
    probabilities = nk.softmax(network(images)).numpy()[0]
    print(f"{1000 * (time.perf_counter() - start):.1f} ms on {device} ({device.name})")
    names = class_names(download=arguments.weights is None)
    for number in np.argsort(-probabilities)[:5]:
        print(f"{probabilities[number]:6.1%}  class {number:3}  {names.get(str(number), '')}")


if __name__ == "__main__":
    main()
