"""nk.profile."""

import json
import threading
import time

import numpy as np
import pytest
from support.compare import assert_same
from support.data import sample
from support.layouts import put
from support.process import run_python

import numkern as nk

X = sample((8, 16))
IMAGE = sample((1, 2, 4, 4))


def counts(profile):
    return {row.kernel: (row.calls, row.bytes) for row in profile.rows}


@pytest.mark.parametrize(
    ("call", "kernel", "operands", "elements"),
    [
        (lambda x, _: nk.exp(x), "map(exp)", "float32[8, 16]", 2 * 128),
        (lambda x, _: x + x[0], "map(add)", "float32[8, 16]", 2 * 128 + 16),
        (lambda x, _: x.copy(), "copy", "float32[8, 16]", 2 * 128),
        (lambda x, _: x.astype(nk.int32), "cast", "int32[8, 16]", 2 * 128),
        (lambda x, _: nk.ones_like(x), "fill", "float32[8, 16]", 128),
        (lambda x, _: x.sum(axis=1), "sum", "float32[8, 16]", 128 + 8),
        (lambda x, _: nk.softmax(x, beta=1, out=x), "softmax", "float32[8, 16]", 3 * 128),
        (lambda x, _: x @ x.T, "gemm", "float32[8, 16] float32[16, 8]", 2 * 128 + 64),
        (lambda _, i: nk.nn.max_pool2d(i, 2), "max_pool2d", "float32[1, 2, 4, 4]", 32 + 8),
        (lambda _, i: nk.nn.conv2d(i, i), "conv2d", "float32[1, 2, 4, 4] float32[1, 2, 4, 4]", 65),
    ],
)
def test_kernel_is_named_and_its_bytes_counted(device, call, kernel, operands, elements):
    arrays = put(X, device), put(IMAGE, device)
    with nk.profile() as profile:
        call(*arrays)
        call(*arrays)
    (row,) = profile.rows
    assert row._replace(seconds=0) == (kernel, operands, str(nk.Device(device)), 2, 0, 8 * elements)
    assert row.seconds > 0


def test_take_counts_only_what_it_picks(device):
    x, indices = put(X, device), put(np.int32([1, 5]), device)
    with nk.profile() as profile:
        nk.take(x, indices, axis=0)
    assert counts(profile)["take"] == (1, 2 * 2 * 16 * 4 + 2 * 4)


def test_transfers(gpu):
    with nk.profile() as profile:
        assert_same(nk.asarray(X, device=gpu)[:4], X[:4])
    assert counts(profile) == {"upload": (1, 512), "download": (1, 256)}
    assert {row.device for row in profile.rows} == {f"{gpu}:0"}


def test_replay_shows_each_kernel_and_gives_the_same_results(device):
    def function(x):
        for _ in range(3):
            x = nk.softmax(nk.tanh(x) * 2)
        return x

    x = put(X, device)
    graph = nk.trace(function, x)
    # Often enough for a device that records to have done so.
    expected = [graph(x).numpy() for _ in range(3)][-1]
    with nk.profile() as profile:
        results = [graph(x), graph(x)]
    assert counts(profile) == {"map(tanh, multiply)": (6, 6 * 1024), "softmax": (6, 6 * 1024)}
    assert sum(row.calls for row in profile.rows) == 2 * graph.kernel_count
    for result in *results, graph(x):
        assert_same(result, expected)


def test_compiled_function_shows_its_transfers_and_not_its_tracing(gpu):
    with nk.profile() as profile:
        nk.compile(lambda x: nk.exp(x) + 1, device=gpu)(X)
    assert counts(profile) == {"upload": (1, 512), "map(exp, add)": (1, 1024), "download": (1, 512)}


def test_profiles_nest_and_end_with_their_block():
    with nk.profile() as outer:
        nk.exp(X)
        with pytest.raises(ValueError, match="shapes"), nk.profile() as inner:
            nk.add(nk.sin(X), X.T)
        nk.cos(X)
    nk.tan(X)
    assert counts(inner).keys() == {"map(sin)"}
    assert counts(outer).keys() == {"map(exp)", "map(sin)", "map(cos)"}


def test_trace_has_a_track_for_each_thread(device, tmp_path):
    x, together = put(X, device), threading.Barrier(3)

    def work():
        for _ in range(20):
            nk.exp(x)
        together.wait()

    threads = [threading.Thread(target=work) for _ in range(3)]
    start = time.perf_counter()
    with nk.profile() as profile:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    microseconds = 1e6 * (time.perf_counter() - start)

    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    tracks = [event["tid"] for event in events if event["ph"] == "M"]
    spans = [event for event in events if event["ph"] == "X"]
    assert [sum(span["tid"] == track for span in spans) for track in tracks] == [20] * 3
    assert all(0 <= span["ts"] <= microseconds - span["dur"] for span in spans)
    assert sum(span["dur"] for span in spans) == pytest.approx(1e6 * profile.rows[0].seconds)
    assert spans[0]["name"] == "map(exp)"
    assert spans[0]["args"] == {"operands": "float32[8, 16]", "bytes": 1024}


def test_table():
    with nk.profile() as profile:
        nk.exp(np.ones(250_000, np.float32))
    header, row, total = map(str.split, str(profile).splitlines())
    assert header == ["kernel", "operands", "device", "calls", "ms", "share", "MB", "GB/s"]
    assert row[:4] + row[5:7] == ["map(exp)", "float32[250000]", "cpu", "1", "100%", "2.00"]
    assert total[:2] == ["total", "1"]
    with nk.profile() as idle:
        pass
    assert str(idle).splitlines()[1].split()[:2] == ["total", "0"]


def test_misuse_is_refused(tmp_path):
    with nk.profile() as profile:
        assert "not finished" in repr(profile)
        with pytest.raises(RuntimeError, match="after its `with` block"):
            profile.save_trace(tmp_path / "trace.json")
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(RuntimeError, match="make another"), profile:
        pass


@pytest.mark.linux
def test_forked_child_profiles_only_for_itself():
    code = """
        import os

        with nk.profile() as parents:
            if (child := os.fork()) == 0:
                with nk.profile() as own:
                    nk.sin(1.0)
        if child == 0:
            print(len(own.rows), len(parents.rows), flush=True)
            os._exit(0)
        os.waitpid(child, 0)
    """
    assert run_python(code) == "1 0"
