"""The shared fixtures, and the rules for what a device may leave undone."""

import collections
import functools
import os
import re
import sys

import pytest
from hypothesis import HealthCheck, settings
from numpy_versions import why_no_oracle

import numkern as nk

DEVICES = ("cpu", "cuda", "wgpu")
ADAPTERS_WITH_64_BIT_TYPES = ("llvmpipe", "nvidia")
LACKS_64_BIT_TYPES = re.compile("this wgpu adapter cannot compute in (float|int)64")

# JAX would else take most of a GPU's memory at its first use, and keep it from the other tests.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

pytest.register_assert_rewrite("support")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--require-devices",
        default="",
        metavar="cpu,wgpu",
        help="fail the tests of these devices if they are absent, where they would be skipped",
    )


def required_devices(config):
    return set(filter(None, config.getoption("--require-devices").split(",")))


def pytest_configure(config):
    if unknown := required_devices(config) - set(DEVICES):
        raise pytest.UsageError(f"--require-devices takes {DEVICES}, not {sorted(unknown)}")


def pytest_runtest_setup(item):
    if sys.platform != "linux" and item.get_closest_marker("linux"):
        pytest.skip("they need Linux")
    if reason := why_no_oracle(item.nodeid):
        pytest.skip(reason)


@functools.cache
def why_absent(device):
    try:
        nk.zeros(1, device=device)
    except nk.DeviceError as error:
        return str(error)
    return None


def present_device(request):
    if (reason := why_absent(request.param)) is None:
        return request.param
    if request.param in required_devices(request.config):
        pytest.fail(f"{request.param} is required: {reason}", pytrace=False)
    pytest.skip(reason)


def pytest_terminal_summary(terminalreporter):
    """Gives each reason for skipping once, where `-rs` would repeat it for every test."""
    skipped = terminalreporter.stats.get("skipped", [])
    for reason, count in collections.Counter(report.longrepr[2] for report in skipped).items():
        terminalreporter.write_line(f"{count} tests {reason[0].lower()}{reason[1:]}")


@pytest.fixture(scope="session", params=DEVICES)
def device(request):
    return present_device(request)


@pytest.fixture(scope="session", params=DEVICES[1:])
def gpu(request):
    return present_device(request)


@pytest.fixture(scope="session", params=DEVICES[:1])
def cpu(request):
    """For tests of the CPU alone that `-k cpu` must select, to run under each instruction set."""
    return request.param


@pytest.fixture(scope="session", params=["wgpu"])
def wgpu(request):
    return present_device(request)


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Skips a test that needs 64-bit types on a wgpu adapter that is not known to have them."""
    try:
        return (yield)
    except nk.UnsupportedError as error:
        on_wgpu = "wgpu" in map(pyfuncitem.funcargs.get, ("device", "gpu", "wgpu"))
        if not on_wgpu or not LACKS_64_BIT_TYPES.search(str(error)):
            raise
        adapter = nk.zeros(1, device="wgpu").device.name.lower()
        if any(name in adapter for name in ADAPTERS_WITH_64_BIT_TYPES):
            raise
        pytest.skip("the wgpu adapter lacks 64-bit arithmetic")


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs an example's `main` in this process, and gives what it printed."""

    def run_main(example, *arguments):
        monkeypatch.setattr(sys, "argv", [example.__file__, *map(str, arguments)])
        example.main()
        return capsys.readouterr()

    return run_main
