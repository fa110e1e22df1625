"""Arrays that a compiled function makes are traced, and lie on its device."""

import numpy as np
import pytest
from numpy import zeros
from support.compare import assert_same
from support.layouts import put
from support.process import run_python
from support.twins import as_plain, calls, check_scenario

import numkern as nk

X = np.float32([1, -2, 3, 4])

MAKERS = [
    "np.zeros(4)",
    "np.zeros((2, 4), np.float32, order='F')",
    "np.zeros(shape=[30, 4], dtype='int32')",
    "np.ones(x.shape, x.dtype)",
    "np.full(4, 2.5)",
    "np.full((2, 4), x[1])",
    "np.empty(4).clip(0, 0).astype(bool) * 0",
    "np.eye(4)",
    "np.eye(3, 4, k=-1, dtype='f4')",
    "np.eye(2, 4, 5)",
    "np.identity(4)",
    "np.arange(4)",
    "np.arange(9, 1, -2, dtype='f4')",
    "np.arange(0, 2, 0.5)",
    "np.linspace(0, 3, 4)",
    "np.linspace(x[0], x[0] + 4, 4, endpoint=False)",
    "np.array([1, 2, 3, 4])",
    "np.array([x[3], x[0] * 2, 1, 0.5])",
    "np.array([x, x * 2])",
    "np.array(x, ndmin=2)",
    "np.asarray([1.0, 2, 3, 4], 'f4')",
    "np.ascontiguousarray(x[::-1])",
    "np.zeros_like(x)",
    "np.zeros(4, like=x)",
    "np.tri(4)",
    "np.diag([1.0, 2, 3, 4])",
    "np.tile([1.0, 2], 2)",
    "np.concatenate([np.zeros(2), np.ones(2)])",
    "np.meshgrid(np.arange(4.0), np.arange(2.0))[0]",
]


@pytest.mark.parametrize("way", ["replayed", "live"])
@pytest.mark.parametrize("maker", MAKERS)
def test_made_and_written(device, maker, way):
    names = {"__name__": "program", "np": np}
    source = f"""def f(x):
        made = {maker}
        made[..., 1] = {"x[2]" if way == "replayed" else "float(x[2])"}
        return made"""
    exec(source, names)
    check_scenario(calls(names["f"], X), way, device=device)


def directly(x):
    o = np.zeros(4)
    o[:] = x
    return o


def in_a_helper(x):
    return directly(x) + 1


class Maker:
    def method(self, x):
        o = np.empty(4, np.float32)
        o[:2], o[2:] = x[2:], x[:2]
        return o

    @staticmethod
    def static(x):
        return directly(x)


def in_methods(x):
    return Maker().method(x), Maker.static(x)


def by_an_imported_name(x):
    o = zeros(4)
    o += x
    return o


def by_a_default(x, make=np.ones):
    o = make(4)
    o *= x
    return o


def after_an_import(x):
    import numpy

    o = numpy.zeros(4)
    o[:] = x
    return o


def after_an_import_from(x):
    from numpy import ones

    o = ones(4)
    o[1:] = x[1:]
    return o


def in_a_loop(x):
    path = np.zeros((3, 4), np.float32)
    for step in range(1, 3):
        path[step] = path[step - 1] * 2 + x
    return path


def as_out(x):
    o = np.empty(4, np.float32)
    np.multiply(x, 2, out=o)
    return o


def copied_then_written(x):
    c = np.array(x)
    c[0] = 99
    return c


def not_copied_then_written(x):
    np.asarray(x)[0] = 99
    return np.asarray(x) is x, np.asarray(x, np.float32) is x, np.asarray(x, np.float64) is x


def written_through_a_transposed_copy(x):
    c = x.reshape(2, 2).T.copy()
    c.ravel()[0] = 99
    return c


@pytest.mark.parametrize(
    "function",
    [
        directly,
        in_a_helper,
        in_methods,
        by_an_imported_name,
        by_a_default,
        after_an_import,
        after_an_import_from,
        in_a_loop,
        as_out,
        copied_then_written,
        not_copied_then_written,
        written_through_a_transposed_copy,
    ],
)
def test_replayed_and_live(device, function):
    check_scenario(calls(function, X), "replayed", device=device, strict=True)
    check_scenario(calls(lambda x: function(x) if x[0] else None, X), "live", device=device)


@as_plain("replayed")
def test_a_table_takes_a_traced_index(jit):
    table = np.float32([10, 20, 30])
    f = jit(lambda i: (table[i], table[i[0]], np.array([5, 6, 7])[i], np.eye(3)[i]))
    yield f(np.array([2, 0]))
    table[1] = 7
    yield f(np.array([1, -1]))


@as_plain("replayed")
def test_each_call_makes_a_fresh_array(jit):
    f = jit(lambda: np.zeros(3))
    first, second = f(), f()
    first += 1
    yield first, second, f()


@pytest.mark.parametrize("function", [directly, lambda x: directly(x) if x[0] else None])
def test_it_lies_on_the_device_of_the_arguments(device, function):
    f = nk.compile(function)
    for step in range(2):
        made = f(put(X + step, device))
        assert (type(made), made.device.kind) == (nk.Array, device)
        assert_same(made, function(X + step))


def test_comparing_numpy_by_identity_affects_no_other_function(cpu):
    code = """
        x = np.ones(100)
        same = lambda x: bool(x[0]) and np.asarray(x) is x
        before = nk.compile(same, device="cpu")(x)
        nk.compile(lambda x, xp: bool(x[0]) and xp is np, device="cpu")(x, np)
        print(before, nk.compile(same, device="cpu")(x))
    """
    assert run_python(code) == "True True"
