"""Naming and listing devices."""

import pickle

import pytest
from support.process import run_python

import numkern as nk

HIDE_GPUS = {"CUDA_VISIBLE_DEVICES": "", "VK_DRIVER_FILES": "none", "VK_ICD_FILENAMES": "none"}


def test_device_object(device):
    found = nk.zeros(1, device=device).device
    assert (found.kind, found.index) == (device, 0)
    assert str(found) == ("cpu" if device == "cpu" else f"{device}:0")
    assert found.name
    assert found in set(nk.devices())
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        assert pickle.loads(pickle.dumps(found, protocol)) == found
    for spelling in (found, str(found)):
        assert nk.zeros(1, device=spelling).device == found
        assert nk.synchronize(spelling) is None


def test_listed_devices_are_distinct_and_usable():
    devices = nk.devices()
    assert devices[0].kind == "cpu"
    assert len(set(devices)) == len(devices)
    for device in devices:
        assert nk.ones(1, dtype=nk.float32, device=device).item() == 1


def test_gpu_means_the_best_hardware():
    software = ("llvmpipe", "swiftshader")
    hardware = [d for d in nk.devices()[1:] if not d.name.lower().startswith(software)]
    if hardware:
        assert nk.zeros(1, device="gpu").device == min(hardware, key=lambda d: (d.kind, d.index))
    else:
        with pytest.raises(nk.DeviceError, match="gpu"):
            nk.zeros(1, device="gpu")


@pytest.mark.parametrize("name", ["", "tpu", "CUDA", "cuda:", "cuda:-1", "wgpu:x", "wgpu:0:0"])
def test_unknown_name(name):
    with pytest.raises(ValueError, match="cuda"):
        nk.zeros(1, device=name)


def test_device_must_be_a_name_or_a_device():
    with pytest.raises(TypeError, match="device"):
        nk.zeros(1, device=0)


@pytest.mark.parametrize("kind", ["cuda", "wgpu"])
def test_index_past_the_last_device(kind):
    with pytest.raises(nk.DeviceError, match=kind):
        nk.zeros(1, device=f"{kind}:99")


@pytest.mark.linux
def test_absent_devices_raise_and_the_rest_works():
    code = """
        for name in ("cuda", "wgpu", "gpu"):
            for use in (nk.ones(1).to_device, nk.synchronize, nk.memory.stats):
                try:
                    use(name)
                except nk.DeviceError as error:
                    print(name in str(error))
        print(*nk.devices())
    """
    assert run_python(code, **HIDE_GPUS).split() == ["True"] * 9 + ["cpu"]
