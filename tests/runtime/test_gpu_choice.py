"""What "gpu" means, and what `python -m numkern` advises, on machines with a stand-in driver."""

import ctypes.util
import functools
import re
import sys
from pathlib import Path

import pytest
from support import stand_ins

CUDA_13 = "nvrtc13 cublas13"
CUDA_12 = "nvrtc12 cublas12"
REPORT = "runpy.run_module('numkern', run_name='__main__')"
CHOOSE = """
try:
    print(nk.Device("gpu"))
except nk.DeviceError as error:
    print(error)
print([str(device) for device in nk.devices() if device.kind == "cuda"])
"""

IN_TOOLKIT = any(Path("/usr/local/cuda/lib64").glob("libnvrtc*"))
HAS_NVRTC = IN_TOOLKIT or bool(ctypes.util.find_library("nvrtc"))
pytestmark = [
    pytest.mark.linux,
    pytest.mark.skipif(HAS_NVRTC, reason="the system's CUDA libraries cannot be hidden"),
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return stand_ins.build(tmp_path_factory.mktemp("stand_ins"))


@pytest.fixture
def machine(built, tmp_path):
    return functools.partial(stand_ins.Machine, built, tmp_path)


@pytest.mark.parametrize(
    ("driver", "cards", "wheels", "chosen", "usable"),
    [
        (13, [90], CUDA_13, 0, [0]),
        (12, [86], CUDA_12, 0, [0]),
        (13, [61, 86], CUDA_13, 1, [1]),
        (13, [35, 61], f"{CUDA_13} {CUDA_12}", 1, [1]),
        (13, [61, 86], CUDA_12, 0, [0, 1]),
        (14, [130], CUDA_13, 0, [0]),
        (13, [90], "nvrtc13", 0, [0]),
    ],
    ids=["13", "12", "old_and_good", "too_old_and_old", "both_on_12", "too_new", "no_products"],
)
def test_gpu_is_the_first_card_that_works(machine, driver, cards, wheels, chosen, usable):
    lines = machine(driver, cards, wheels).run(CHOOSE).splitlines()
    assert lines == [f"cuda:{chosen}", str([f"cuda:{index}" for index in usable])]


@pytest.mark.parametrize("status", ["2", "46"], ids=["full", "busy"])
def test_card_that_does_not_open_is_passed_over(machine, status):
    output = machine(13, [90, 90], CUDA_13).run(CHOOSE + REPORT, OPEN_STATUS=status)
    assert output.startswith("cuda:1\n")
    assert re.findall(r"^(cuda:\d).*\n +unusable", output, re.MULTILINE) == ["cuda:0"]


def test_advice_keeps_to_the_version_that_is_installed(machine):
    extras = re.findall(r"numkern\[(\w+)\]", machine(13, [90], CUDA_12).run(REPORT))
    assert extras == ["cuda12", "cuda12", "cusolver12"]


@pytest.mark.parametrize(
    ("driver", "cards", "wheels", "advice"),
    [
        (13, [90], "", 'libnvrtc.so.13 was not found; run `pip install "numkern[cuda]"`'),
        (12, [90], CUDA_13, 'libnvrtc.so.12 was not found; run `pip install "numkern[cuda12]"`'),
        (13, [61], CUDA_13, 'libnvrtc.so.12 was not found; run `pip install "numkern[cuda12]"`'),
        (12, [35], CUDA_12, 'the oldest that works is 5.0; use device="wgpu"'),
        (11, [75], CUDA_12, "supports only CUDA 11; update it"),
    ],
    ids=["no_wheels", "old_driver", "old_card", "too_old_card", "too_old_driver"],
)
def test_remedy_fits_the_driver_and_the_card(machine, driver, cards, wheels, advice):
    choice, report = machine(driver, cards, wheels).run(CHOOSE + REPORT).split("\n[]\n")
    assert choice.startswith("no GPU is available")
    assert advice in choice
    assert advice in report
    assert "gpu     unavailable" in report


@pytest.mark.parametrize(
    ("wheels", "expected"), [("", "wgpu:0"), ("nvrtc13", "wgpu:0"), (CUDA_13, "cuda:0")]
)
def test_wgpu_serves_until_the_libraries_are_installed(wgpu, machine, wheels, expected):
    output = machine(13, [90], wheels, has_adapter=True).run(CHOOSE)
    assert output.splitlines()[0] == expected


def test_report_gives_each_card_and_library(machine):
    mixed = machine(13, [61, 86], CUDA_13)
    report = mixed.run(REPORT)
    old, good = re.findall(r"^cuda:\d.*\n(?: +unusable.*\n)?", report, re.MULTILINE)
    assert "capability 6.1" in old
    assert "numkern[cuda12]" in old
    assert "CUDA_VISIBLE_DEVICES" in old
    assert "unusable" not in good
    states = dict(re.findall(r"^ +(NVRTC|cu[A-Z]\w+) +(.*)", report, re.MULTILINE))
    assert states.pop("NVRTC") == str(mixed.wheels / stand_ins.WHEELS["nvrtc13"])
    assert states.pop("cuBLASLt") == str(mixed.wheels / stand_ins.WHEELS["cublas13"])
    extras = {name: re.findall(r"numkern\[(\w+)\]", state) for name, state in states.items()}
    assert extras == {"cuDNN": ["cuda"], "cuFFT": ["cuda"], "cuSOLVER": ["cusolver"]}
    assert "gpu     means cuda:1" in report


@pytest.mark.parametrize(
    ("card", "installed", "advice"),
    [
        (61, "91002 12090", "libcudnn.so.9"),
        (61, "91100 12090", '`pip install "nvidia-cudnn-cu12<9.11"`'),
        (86, "91100 12090", "libcudnn.so.9"),
        (86, "91200 13000", '-cu13 nvidia-cudnn-cu12` first; run `pip install "numkern[cuda12]"`'),
    ],
)
def test_cudnn_must_fit_the_driver_and_the_card(machine, card, installed, advice):
    old = machine(12, [card], f"{CUDA_12} cudnn")
    main = old.wheels / stand_ins.WHEELS["cudnn"]
    for part in (
        "graph",
        "ops",
        "cnn",
        "heuristic",
        "engines_precompiled",
        "engines_runtime_compiled",
    ):
        main.with_name(f"libcudnn_{part}.so.9").symlink_to(main)
    assert old.run("print(nk._core.cuda_libraries()['cuDNN'])", CUDNN=installed).endswith(advice)


@pytest.mark.parametrize(("card", "code"), [(80, "ELF"), (990, r"PTX \.target sm_\d+")])
def test_card_newer_than_the_compiler_gets_ptx(machine, card, code):
    real = [path for root in sys.path for path in Path(root).glob("nvidia/cu13/lib/libnvrtc.so*")]
    if not real:
        pytest.skip("NVRTC's wheel is not installed")
    future = machine(13, [card])
    future.wheels.symlink_to(real[0].parents[2])
    assert re.fullmatch(code, future.run("nk.ones(5, device='cuda')"))
