"""A pytest plugin that runs SciPy's own array API tests with numkern as their `xp`.

PYTHONPATH=tests pytest -c /dev/null -p support.scipy_backend --device cuda --pyargs scipy.stats
"""

import importlib
import os
import sys

import numpy as np
import pytest

import numkern as nk

# SciPy's assertions end in these for a namespace that it does not know.
ASSERTIONS = ("assert_allclose", "assert_array_equal", "assert_array_less")


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="numkern's default device in these tests")


def downloading(assertion):
    def download(x):
        return x.numpy() if isinstance(x, nk.Array) else x

    return lambda *args, **kwargs: assertion(*map(download, args), **kwargs)


def import_scipys_conftest():
    """Without the other back ends, which it would take seconds to import."""
    os.environ["SCIPY_ARRAY_API"] = "1"
    others = {"array_api_strict", "cupy", "dask", "jax", "torch"} - set(sys.modules)
    sys.modules.update(dict.fromkeys(others))
    importlib.import_module("scipy.conftest")
    for name in others:
        del sys.modules[name]


def pytest_configure(config):
    import_scipys_conftest()
    nk.set_default_device(config.getoption("--device"))
    for name in ASSERTIONS:
        setattr(np.testing, name, downloading(getattr(np.testing, name)))


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    if "xp" not in metafunc.fixturenames:
        return
    scipys = sys.modules["scipy.conftest"]
    scipys.xp_known_backends.add("numkern")
    if nk.empty(0).device.kind != "cpu":
        scipys.xp_skip_cpu_only_backends.add("numkern")
    metafunc.definition.add_marker(pytest.mark.parametrize("xp", [nk], ids=["nk"], indirect=True))
    if "devices" in metafunc.fixturenames:
        # SciPy's fixture takes them for a list, as they were until 2025.12.
        devices = [*nk.devices(), None]
        metafunc.definition.add_marker(pytest.mark.parametrize("devices", [devices], ids=["all"]))


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if "xp" not in item.fixturenames])
    items[:] = [item for item in items if "xp" in item.fixturenames]
