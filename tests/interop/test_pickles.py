"""Arrays, generators, states and compiled functions go through pickle and cloudpickle."""

import copy
import pickle
import textwrap

import cloudpickle
import numpy as np
import pytest
from support.compare import assert_same
from support.data import sample
from support.layouts import LAYOUTS, Placed, put
from support.process import run_interpreter, run_python

import numkern as nk

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)


def duplicates(value):
    return [*(pickle.loads(pickle.dumps(value, p)) for p in PROTOCOLS), copy.deepcopy(value)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_array_keeps_values_device_and_memory_order(device, layout):
    placed = Placed(sample((2, 3, 4, 5)), device, layout)
    for twin in duplicates(placed.array):
        assert_same(twin, placed.values)
        assert (twin.device, twin.strides) == (placed.array.device, placed.array.copy().strides)
        twin += 1
    placed.assert_unchanged("the original")


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1, 3, 1)], ids=str)
def test_every_dtype_and_degenerate_shapes(device, shape):
    for dtype in "?bhilBHILefd":
        values = np.array(sample(shape, np.dtype(dtype).name))
        for twin in duplicates(put(values, device)):
            assert_same(twin, values)


def test_view_stores_only_its_own_elements():
    assert len(pickle.dumps(nk.ones((1000, 1000))[:, 0])) < 8300


def test_out_of_band_buffer_is_not_copied():
    x, buffers = nk.asarray(sample((100, 200))).T, []
    stream = pickle.dumps(x, 5, buffer_callback=buffers.append)
    assert len(stream) < 200
    assert np.shares_memory(pickle.loads(stream, buffers=buffers).numpy(), x.numpy())

    raw = bytes(buffers[0].raw())
    for received in raw, memoryview(bytearray(b"\0" + raw))[1:]:
        twin = pickle.loads(stream, buffers=[received])
        twin *= 2
        assert_same(twin, x.numpy() * 2)
        assert received == raw


@pytest.mark.parametrize("is_placed", [False, True])
def test_generator_continues_from_its_position(device, is_placed):
    rng = nk.random.default_rng(2**127 + 5, device=device if is_placed else None)
    rng.random(11)
    nk.compile(lambda: rng.random(5))()
    twins = [*duplicates(rng), copy.copy(rng)]
    expected = rng.random(9)
    for twin in twins:
        drawn = twin.random(9)
        assert (type(drawn), drawn.device) == (type(expected), expected.device)
        assert_same(drawn, nk.asarray(expected).numpy())


def test_dropout_state_gives_the_same_mask(device):
    x = nk.ones((5, 40), dtype=nk.float32, device=device)
    y, state = nk.nn.dropout(x, 0.3, rng=nk.random.default_rng(2**100 + 2**63))
    for twin in duplicates(state):
        assert_same(nk.nn.dropout_backward(x, twin), y.numpy())


def test_quantized(device):
    q = nk.quantize(put(sample((4, 6)), device), axis=1)
    for twin in duplicates(q):
        assert_same(nk.dequantize(twin), nk.dequantize(q).numpy())


def test_what_belongs_to_a_trace_is_refused():
    rng = nk.random.default_rng(0)
    for function, words in (
        (lambda x: pickle.dumps(x), "traced array"),
        (lambda x: copy.deepcopy(rng), "closes over"),
        (lambda x: pickle.dumps(nk.nn.dropout(x, 0.5, rng=rng)[1]), "inside a compiled function"),
    ):
        with pytest.raises(TypeError, match=words):
            nk.trace(function, np.ones(3))


def test_a_compiled_function_pickles_and_copies_present_state():
    rng = nk.random.default_rng(0)
    compiled = nk.compile(lambda x: (pickle.dumps(x + 1), copy.deepcopy(rng).random(3)))
    for step in range(3):
        pickled, drawn = compiled(nk.ones(3) + step)
        assert pickle.loads(pickled).tolist() == [step + 2] * 3
        assert drawn.tolist() == rng.random(3).tolist()


def test_pickle_from_a_later_release_says_so():
    with pytest.raises(pickle.UnpicklingError, match=r"format 2; upgrade"):
        pickle.loads(b"cnumkern\n_restore\n(I2\nVarray\ntR.")


class Model:
    @nk.compile
    def apply(self, x):
        return x * 3


def test_compiled_method_goes_by_name():
    assert all(twin is Model.apply for twin in duplicates(Model.apply))


def test_options_travel_and_traces_do_not(device):
    weights = np.ones(3, np.float32)
    function = nk.compile(lambda x: x + weights, device=device, freeze=True)
    function(weights)
    weights += 1
    twin = cloudpickle.loads(cloudpickle.dumps(function))
    assert nk.trace(twin, weights).device == nk.Device(device)
    assert_same(twin(weights), weights * 2)


def test_functions_of_a_script_run_in_another_process(tmp_path):
    script = """
        import pickle, sys
        import cloudpickle, numpy as np, numkern as nk

        WEIGHTS = nk.arange(3.0)

        @nk.compile
        def decorated(x, scale=2, *, shift=1):
            return x * WEIGHTS * scale + shift

        @nk.compile
        def recursive(x, depth=3):
            return recursive(x * 2, depth - 1) if depth else decorated(x)

        class Model:
            @nk.compile
            def apply(self, x):
                return x * 7

        def closure(rng):
            return nk.compile(lambda x: x + rng.integers(100, size=3))

        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            assert pickle.loads(pickle.dumps(decorated, protocol)) is decorated
        functions = [decorated, recursive, Model().apply, closure(nk.random.default_rng(1))]
        open(sys.argv[1], "wb").write(cloudpickle.dumps(functions))
        print([function(np.ones(3)).tolist() for function in functions], decorated.__qualname__)
    """
    path = tmp_path / "functions"
    done = run_interpreter("-c", textwrap.dedent(script), path)
    assert done.stdout.startswith("[[1.0, 3.0, 5.0], [1.0, 17.0, 33.0], [7.0, "), done.stderr
    code = f"""
        import pickle

        functions = pickle.load(open({str(path)!r}, "rb"))
        print([function(np.ones(3)).tolist() for function in functions], functions[0].__qualname__)
    """
    assert run_python(code) == done.stdout.strip()
