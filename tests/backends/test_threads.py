"""The CPU's threads, Python's threads, and fork."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.compare import assert_same
from support.data import sample, whole_numbers
from support.layouts import put
from support.process import run_python

import numkern as nk


@pytest.fixture
def _restore_thread_count():
    count = nk.get_num_threads()
    yield
    nk.set_num_threads(count)


@pytest.mark.usefixtures("_restore_thread_count")
def test_thread_count():
    nk.set_num_threads(3)
    for bad in (0, -1):
        with pytest.raises(ValueError, match=str(bad)):
            nk.set_num_threads(bad)
    assert nk.get_num_threads() == 3


@pytest.mark.usefixtures("_restore_thread_count")
@pytest.mark.parametrize(
    "call",
    [
        *("nk.tanh(x)", "nk.sin(x[:, ::3])", "nk.sum(x)", "nk.sum(x, 0)", "nk.sum(x, 1)"),
        *("nk.sum(x.reshape(-1, 3), 0)", "nk.var(x.reshape(3, -1), 1)", "nk.logsumexp(x)"),
        *("nk.var(x)", "nk.var(x, 0)", "nk.var(x.reshape(-1, 3), 0)"),
        *("nk.var(x.reshape(201, -1), 0)", "nk.sum(x.reshape(201, -1), 0)"),
        *("nk.argmax(x.reshape(201, -1), 0)", "nk.sum(x.reshape(9, -1), 0)"),
        *("nk.cumulative_sum(x, 0)", "nk.cumulative_sum(x, 1)", "nk.cumulative_sum(x.ravel())"),
        *("nk.softmax(x)", "nk.softmax(x, 0)", "nk.softmax(x.ravel())"),
        *("nk.matmul(x[:200], x.T)", "nk.matmul(x, x[0])", "nk.matmul(x[:, 0], x)"),
        *("nk.matmul(x.reshape(3, -1), x.reshape(-1, 3))", "nk.matmul(x.ravel(), x.ravel())"),
    ],
)
def test_same_bits_at_every_thread_count(cpu, call):
    names = {"nk": nk, "x": sample((603, 1001))}
    code = compile(call, "call", "eval")
    nk.set_num_threads(1)
    expected = eval(code, names)
    for count in (2, 3, 8):
        nk.set_num_threads(count)
        # A short call is shared out only once others have woken the threads.
        for result in [eval(code, names) for _ in range(4)]:
            assert_same(result, expected, f"with {count} threads")


@pytest.mark.usefixtures("_restore_thread_count")
@pytest.mark.parametrize(
    "call",
    [
        *("nk.exp(x)", "nk.var(x, 0)", "nk.matmul(x[:70], x[:60].T)", "nk.matmul(x[:3], x.T)"),
        "nk.nn.conv2d(x[:16].reshape(1, 32, 10, 15), x[:, :36].reshape(32, 32, 3, 3), padding=1)",
        "nk.nn.conv2d(x.reshape(1, 48, 50, 32).transpose(0, 3, 1, 2), w, groups=32)",
    ],
)
def test_same_bits_whether_the_threads_sleep_or_not(cpu, call):
    code = compile(call, "call", "eval")
    names = {"nk": nk, "x": sample((256, 300)), "w": sample((32, 1, 3, 3))}
    nk.set_num_threads(4)
    time.sleep(0.01)
    first, *others = [eval(code, names) for _ in range(30)]
    for result in others:
        assert_same(result, first)


def test_same_bits_on_every_run(device):
    x = put(sample((301, 1001)), device)
    for call in (nk.sum, lambda x: nk.sum(x, 0), lambda x: x.ravel() @ x.ravel()):
        assert len({call(x).numpy().tobytes() for _ in range(5)}) == 1


def test_gil_is_released(device):
    x = put(sample((500, 500)), device)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    # So long that the other thread runs only if this one gives the GIL up.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert not ran
        for _ in range(2000):
            nk.tanh(x)
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_several_python_threads(device):
    def work(seed):
        values = whole_numbers((150 + seed, 300), seed=seed)
        for _ in range(5):
            x = put(values, device)
            assert_same(nk.sum((x + seed) @ x[:9].T, 1), ((values + seed) @ values[:9].T).sum(1))
            nk.memory.empty_cache(device)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(8)))


@pytest.mark.linux
def test_child_computes_after_a_fork_at_any_moment():
    code = """
        import os, signal, threading

        nk.set_num_threads(3)
        x = np.ones(1 << 19, np.float32)
        done = threading.Event()

        def compute_until_done():
            while not done.is_set():
                nk.sum(nk.add(x, x))

        busy = threading.Thread(target=compute_until_done)
        busy.start()
        for _ in range(10):
            nk.sum(x)
            if (child := os.fork()) == 0:
                signal.alarm(120)
                os._exit(int(nk.sum(nk.add(x, x)) != 2 * x.size))
            print(os.waitpid(child, 0)[1])
        done.set()
    """
    assert run_python(code).split() == ["0"] * 10


@pytest.mark.linux
def test_child_is_refused_its_parents_gpu(gpu):
    code = f"""
        import os, signal, sys

        x = nk.ones(4, dtype=nk.float32, device="{gpu}")
        if (child := os.fork()) == 0:
            signal.alarm(120)
            try:
                (x + 1).numpy()
            except nk.DeviceError as error:
                del x
                print("spawn" in str(error), nk.sum([1, 2]), flush=True)
            os._exit(0)
        print(os.waitpid(child, 0)[1], nk.sum(x).item())
    """
    assert run_python(code).split() == ["True", "3", "0", "4.0"]
