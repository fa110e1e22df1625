"""CUDA with a cuDNN that does not load."""

import shutil
from pathlib import Path

import pytest
from support.process import run_python

import numkern as nk

pytestmark = pytest.mark.parametrize("gpu", ["cuda"], indirect=True)

USE_THE_DEVICE = """
x = nk.ones((2, 3, 8, 8), dtype=nk.float32, device="cuda")
for attempt in range(2):
    try:
        nk.nn.conv2d(x, x)
    except nk.DeviceError as error:
        print(error)
print((x @ x).sum().item(), nk.nn.max_pool2d(x, 2).sum().item())
x = nk.ones((512, 64), dtype=nk.float16, device="cuda")
y, pullback = nk.vjp(lambda v: nk.nn.attention(x, x, v), x)
print(y.min().item(), pullback(x)[0].max().item())
"""


def assert_only_convolution_fails(output, culprit):
    first, second, others, attention = output.splitlines()
    assert first == second
    assert "needs cuDNN 9" in first
    assert str(culprit) in first
    assert "run `pip install" in first
    assert others == "3072.0 96.0"
    assert attention == "1.0 1.0"


@pytest.fixture
def partial_copy(gpu, tmp_path):
    """cuDNN's main file in a wheel's folder, beside an empty file in place of its first part."""
    x = nk.ones((2, 3, 8, 8), dtype=nk.float32, device=gpu)
    nk.nn.conv2d(x, x)
    mapped = Path("/proc/self/maps").read_text().splitlines()
    original = next(line.split(maxsplit=5)[5] for line in mapped if "/libcudnn.so.9" in line)
    folder = tmp_path / "nvidia/cudnn/lib"
    folder.mkdir(parents=True)
    shutil.copy(original, folder / "libcudnn.so.9")
    (folder / "libcudnn_graph.so.9").touch()
    return folder


@pytest.mark.parametrize("culprit", ["libcudnn.so.9", "libcudnn_graph.so.9"])
def test_wheel_that_does_not_load(gpu, partial_copy, tmp_path, culprit, monkeypatch):
    if (Path(nk._core.__file__).parents[1] / "nvidia/cudnn").exists():
        pytest.skip("the cuDNN that is installed beside numkern comes before any other")
    (partial_copy / culprit).write_bytes(b"")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert_only_convolution_fails(run_python(USE_THE_DEVICE), partial_copy / culprit)


def test_broken_copy_that_another_library_loaded(gpu, partial_copy):
    load = f"import ctypes; ctypes.CDLL({str(partial_copy / 'libcudnn.so.9')!r})"
    output = run_python(load + USE_THE_DEVICE)
    assert_only_convolution_fails(output, partial_copy / "libcudnn_graph.so.9")
