"""The ResNet-18 and training examples, against the same networks in PyTorch."""

import importlib.util
import os
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.numpy import load_file, save_file
from sklearn.datasets import load_sample_image
from support.compare import assert_close
from support.data import uniform
from support.layers import assert_near, to_torch
from support.philox import Stream
from torch.nn import functional

import numkern as nk

EXAMPLES = Path(__file__).parents[2] / "examples"
# Names a local copy of the weights, in any float dtype, for a machine without a network.
WEIGHTS_VARIABLE = "RESNET18_WEIGHTS"
# ImageNet has no class for the pagoda in the default photograph, and this is the nearest.
BELL_COTE = 442
EAGER_AND_COMPILED = pytest.mark.parametrize(
    "flags", [[], ["--compile"]], ids=["eager", "compiled"]
)


def load_example(name):
    spec = importlib.util.spec_from_file_location(name, EXAMPLES / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def resnet():
    return load_example("resnet18")


@pytest.fixture(scope="module")
def cnn():
    return load_example("train_cnn")


@pytest.fixture(scope="module")
def weights_file(resnet):
    if local := os.environ.get(WEIGHTS_VARIABLE):
        return local
    if os.environ.get("HF_HUB_OFFLINE") == "1":
        pytest.skip(f"the weights need a download; set {WEIGHTS_VARIABLE} to a local file")
    return resnet.hf_hub_download(resnet.MODEL, "model.safetensors")


class TorchBlock(torch.nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.conv1 = torch.nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = torch.nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = torch.nn.BatchNorm2d(outputs), torch.nn.BatchNorm2d(outputs)
        self.downsample = torch.nn.Sequential()
        if stride > 1:
            self.downsample.append(torch.nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(torch.nn.BatchNorm2d(outputs))

    def forward(self, x):
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


def torch_resnet18(weights_file):
    network = torch.nn.Sequential()
    network.conv1 = torch.nn.Conv2d(3, 64, 7, 2, 3, bias=False)
    network.bn1 = torch.nn.BatchNorm2d(64)
    network.stem = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.MaxPool2d(3, 2, 1))
    for layer, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        blocks = TorchBlock(inputs, outputs), TorchBlock(outputs, outputs)
        network.add_module(f"layer{layer}", torch.nn.Sequential(*blocks))
    network.head = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
    network.fc = torch.nn.Linear(512, 1000)
    network.load_state_dict({name: to_torch(w) for name, w in load_file(weights_file).items()})
    return network.double().eval().requires_grad_(False)


@pytest.fixture(scope="module")
def photographs(resnet, weights_file, tmp_path_factory):
    """scikit-learn's two, and their logits in PyTorch."""
    path = tmp_path_factory.mktemp("photographs") / "flower.png"
    Image.fromarray(load_sample_image("flower.jpg")).save(path, compress_level=0)
    images = np.concatenate([resnet.load_image(None), resnet.load_image(path)])
    return images, torch_resnet18(weights_file)(to_torch(images)).numpy()


def test_resnet_logits(device, resnet, weights_file, photographs):
    images, expected = photographs
    weights = resnet.load_weights(weights_file, nk.Device(device))
    images = nk.asarray(np.ascontiguousarray(images), device=device)
    assert_close(resnet.resnet18(weights, images), expected, atol=1e-3)
    channels_last = nk.asarray(resnet.load_image(None), device=device)
    assert_close(resnet.resnet18(weights, channels_last), expected[:1], atol=1e-3)
    frozen = nk.compile(lambda images: resnet.resnet18(weights, images), freeze=True)
    assert_close(frozen(channels_last), expected[:1], atol=1e-3, what="compiled")


@EAGER_AND_COMPILED
@pytest.mark.usefixtures("weights_file")
def test_resnet_classifies_the_default_photograph(device, resnet, run, flags):
    local = os.environ.get(WEIGHTS_VARIABLE)
    printed = run(resnet, "--device", device, *flags, *(["--weights", local] if local else []))
    timing, best, *others = printed.out.splitlines()
    assert f"ms on {device}" in timing
    assert f"class {BELL_COTE}" in best
    assert local or "bell cote" in best
    assert len(others) == 4


def test_resnet_names_a_file_that_it_cannot_use(resnet, run, tmp_path):
    missing, text, other = tmp_path / "missing", tmp_path / "text", tmp_path / "other"
    text.write_text("neither an image nor weights")
    save_file({"w": np.ones(3)}, other)
    for arguments, message in [
        ([missing], "cannot read the image .*missing"),
        ([text], "cannot read the image .*text"),
        (["--weights", missing], "cannot read the weights .*missing"),
        (["--weights", text], "cannot read the weights .*text"),
        (["--weights", other], "other is not a ResNet-18.*conv1.weight"),
    ]:
        with pytest.raises(SystemExit, match=message):
            run(resnet, *arguments)


def test_unknown_device(resnet, cnn, run, capsys):
    for example in (resnet, cnn):
        with pytest.raises(SystemExit, match="2"):
            run(example, "--device", "abacus")
        assert "abacus" in capsys.readouterr().err


def test_training_step_follows_autograd(device, cnn):
    network = cnn.initial_network(nk.random.default_rng(0, device=device), nk.Device(device))
    arrays = [*network[0][0], *network[0][1], *network[1:]]
    before = [to_torch(x.numpy()) for x in arrays]
    images, labels = uniform(0, 1, (cnn.BATCH, 1, 8, 8)), np.arange(cnn.BATCH) % 10
    placed = [nk.asarray(x, device=device) for x in (images, labels)]
    # A long step, so that an error in a gradient is not lost beside its parameter.
    loss = cnn.step(network, *placed, 100.0, nk.random.default_rng(1))

    learned = [before[index].requires_grad_() for index in (0, 1, 2, 5, 6, 7, 10, 11)]
    x = to_torch(images)
    for w, scale, bias, mean, var in (before[:5], before[5:10]):
        x = functional.batch_norm(functional.conv2d(x, w, padding=1), mean, var, scale, bias, True)
        x = functional.max_pool2d(x.relu(), 2)
    kept = torch.from_numpy(~Stream(1).bernoulli(cnn.DROPOUT, tuple(x.shape)))
    logits = functional.linear((x * kept / (1 - cnn.DROPOUT)).flatten(1), *before[10:])
    expected_loss = functional.cross_entropy(logits, to_torch(labels))
    expected_loss.backward()
    for parameter in learned:
        parameter.detach().sub_(100 * parameter.grad)

    assert_near(loss, expected_loss.detach().numpy(), "loss")
    for index, (got, expected) in enumerate(zip(arrays, before, strict=True)):
        assert_near(got, expected.detach().numpy(), f"array {index}")


@EAGER_AND_COMPILED
def test_training_reaches_98_percent(device, cnn, run, tmp_path, flags):
    printed = run(cnn, "--device", device, "--plot", tmp_path / "loss.png", *flags)
    assert float(re.match(rf"([\d.]+)% of 450 held-out images, on {device}", printed.out)[1]) >= 98
    assert "100%" in printed.err
    with Image.open(tmp_path / "loss.png") as plot:
        assert len(plot.getcolors(1 << 24)) > 2
