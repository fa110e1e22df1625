"""Import, exit, the environment and `python -m numkern`."""

import os
import subprocess
import sys

import pytest
from support.process import SECONDS_UNTIL_HUNG, run_interpreter, run_python

import numkern as nk

NO_THREAD_SETTING = {"NUMKERN_NUM_THREADS": None, "OMP_NUM_THREADS": None}


@pytest.mark.linux
def test_cpu_work_loads_no_gpu_library():
    code = """
        nk.matmul(nk.ones((3, 3)), nk.exp(np.ones(3)))
        nk.synchronize()
        nk.memory.empty_cache()
        print(*{line.split("/")[-1] for line in open("/proc/self/maps") if ".so" in line})
    """
    libraries = run_python(code)
    assert "numkern" in libraries
    assert [n for n in ("libcuda", "nvrtc", "cublas", "wgpu", "vulkan") if n in libraries] == []


def test_exit_with_live_arrays_and_running_threads(device):
    code = f"""
        import threading

        x = nk.ones((300, 300), dtype=nk.float32, device="{device}")
        cycle = [x @ x, nk.exp(np.ones(1 << 18)), nk.asarray(np.ones(3))]
        cycle.append(cycle)
        started = threading.Event()

        def compute_for_ever():
            while True:
                nk.sum(x + 1).item()
                started.set()

        threading.Thread(target=compute_for_ever, daemon=True).start()
        started.wait()
        queued = x @ x
    """
    assert run_python(code) == ""


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"NUMKERN_NUM_THREADS": "3", "OMP_NUM_THREADS": "5"}, "3"),
        ({"OMP_NUM_THREADS": "5"}, "5"),
        ({"NUMKERN_NUM_THREADS": "2147483647"}, "1024"),
    ],
    ids=["ours_first", "else_openmp", "at_most"],
)
def test_thread_count_from_the_environment(environment, expected):
    assert run_python("print(nk.get_num_threads())", **NO_THREAD_SETTING | environment) == expected


@pytest.mark.linux
def test_default_thread_count_follows_affinity():
    core = min(os.sched_getaffinity(0))
    code = f"import os; os.sched_setaffinity(0, [{core}]); import numkern as nk"
    done = run_interpreter("-c", f"{code}; print(nk.get_num_threads())", **NO_THREAD_SETTING)
    assert done.stdout.strip() == "1", done.stderr


@pytest.mark.parametrize(
    "variable", ["NUMKERN_NUM_THREADS", "NUMKERN_CPU_ISA", "NUMKERN_CPU_CODEGEN"]
)
def test_bad_setting_is_named(variable):
    done = run_interpreter("-c", "import numkern as nk; nk.exp(1.0)", **{variable: "plenty"})
    assert done.returncode == 1
    assert variable in done.stderr
    assert "plenty" in done.stderr


def test_report_names_the_version_instruction_set_and_back_ends():
    done = run_interpreter("-m", "numkern", NUMKERN_CPU_ISA="baseline")
    assert done.returncode == 0, done.stderr
    names = [device.name for device in nk.devices()]
    for word in (nk.__version__, "baseline", "cpu", "cuda", "wgpu", *names):
        assert word in done.stdout


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_report_is_silent_when_its_reader_has_gone(unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        done = subprocess.run(
            [sys.executable, "-m", "numkern"],
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            stdout=pipe,
            stderr=subprocess.PIPE,
            text=True,
            timeout=SECONDS_UNTIL_HUNG,
            check=False,
        )
    assert done.returncode == 0, done.stderr
    # A graphics driver may have something of its own to say.
    assert "BrokenPipeError" not in done.stderr


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
def test_kernel_cache_is_reused_and_survives_damage(gpu, tmp_path):
    def compute():
        code = f"print(nk.sum(nk.arange(5, device='{gpu}')).item())"
        assert run_python(code, NUMKERN_CACHE_DIR=str(tmp_path)) == "10"
        return {path for path in tmp_path.rglob("*") if path.is_file()}

    files = compute()
    assert files
    assert compute() == files
    for path in files:
        path.write_bytes(path.read_bytes()[:100])
    compute()
