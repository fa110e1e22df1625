"""A trace is replayed only while all that the function reads is as it was."""

import dataclasses
import functools
import gc
import logging
import types
import warnings
import weakref

import numpy as np
import pytest
from support.compare import assert_close, assert_same
from support.twins import as_plain, calls, check_scenario, outcome, play, traces, ways

import numkern as nk

X = np.float32([1, -2, 3, 4])
LOG = logging.getLogger(__name__)

# Each defines f, and then changes something that f reads.
CHANGES = {
    "global": ("g = 2\ndef f(x): return x * g", "g = 3"),
    "global float": ("g = 0.5\ndef f(x): return x * g", "g = 0.25"),
    "global NumPy scalar": ("g = np.float32(2)\ndef f(x): return x * g", "g = np.float32(3)"),
    "global in a comprehension": ("g = 2\ndef f(x): return [x * g for _ in 'ab']", "g = 3"),
    "global in a generator": ("g = 2\ndef f(x): return sum(x * g for _ in 'ab')", "g = 3"),
    "global in a lambda": ("g = 2\ndef f(x): return (lambda: x * g)()", "g = 3"),
    "global of a helper": ("g = 2\ndef h(x): return x * g\ndef f(x): return h(x)", "g = 3"),
    "shadowed builtin": ("def f(x): return abs(x)", "abs = np.negative"),
    "cell": (
        "def make(c): return lambda x: x * c\nf = make(2)",
        "f.__closure__[0].cell_contents = 3",
    ),
    "default": ("def f(x, k=2): return x * k", "f.__defaults__ = (3,)"),
    "keyword default": ("def f(x, *, k=2): return x * k", "f.__kwdefaults__['k'] = 3"),
    "mutable default": ("def f(x, k=[2]): return x * k[0]", "f.__defaults__[0][0] = 3"),
    "helper's default": (
        "def h(x, k=2): return x * k\ndef f(x): return h(x)",
        "h.__defaults__ = (3,)",
    ),
    "rebound helper": ("def h(x): return x + 1\ndef f(x): return h(x)", "def h(x): return x - 1"),
    "helper's code": (
        "def h(x): return x + 1\ndef f(x): return h(x)",
        "h.__code__ = (lambda x: x - 1).__code__",
    ),
    "rebound ufunc": ("h = np.abs\ndef f(x): return h(x)", "h = np.negative"),
    "function attribute": ("def f(x): return x * f.k\nf.k = 2", "f.k = 3"),
    "partial": (
        "h = functools.partial(lambda x, k: x * k, k=2)\ndef f(x): return h(x)",
        "h.keywords['k'] = 3",
    ),
    "attribute": ("o = Box(); o.k = 2\ndef f(x): return x * o.k", "o.k = 3"),
    "nested attribute": ("o = Box(); o.p = Box(); o.p.k = 2\nf = lambda x: x * o.p.k", "o.p.k = 3"),
    "getattr": ("o = Box(); o.k = 2\ndef f(x): return x * getattr(o, 'k')", "o.k = 3"),
    "vars": ("o = Box(); o.k = 2\ndef f(x): return x * vars(o)['k']", "o.k = 3"),
    "absent attribute": ("o = Box()\ndef f(x): return x * getattr(o, 'k', 2)", "o.k = 3"),
    "hasattr": ("o = Box(); o.k = 2\ndef f(x): return x * hasattr(o, 'k')", "del o.k"),
    "namespace": ("o = types.SimpleNamespace(k=2)\ndef f(x): return x * o.k", "o.k = 3"),
    "module attribute": ("m = types.ModuleType('m'); m.k = 2\nf = lambda x: x * m.k", "m.k = 3"),
    "slot": ("class S: __slots__ = ('k',)\no = S(); o.k = 2\nf = lambda x: x * o.k", "o.k = 3"),
    "class attribute": ("Box.k = 2\ndef f(x): return x * Box.k", "Box.k = 3"),
    "class attribute of an instance": ("Box.k = 2; o = Box()\nf = lambda x: x * o.k", "Box.k = 3"),
    "shadowed class attribute": ("Box.k = 2; o = Box()\nf = lambda x: x * o.k", "o.k = 3"),
    "inherited": ("class S(Box): pass\nBox.k = 2; o = S()\nf = lambda x: x * o.k", "S.k = 3"),
    "class attribute by type": ("Box.k = 2; o = Box()\nf = lambda x: x * type(o).k", "Box.k = 3"),
    "replaced method": (
        "Box.m = lambda s, x: x + 1; o = Box()\ndef f(x): return o.m(x)",
        "Box.m = lambda s, x: x - 1",
    ),
    "item of a deque": ("q = collections.deque([2, 3], 2)\nf = lambda x: x * q[0]", "q[0] = 5"),
    "rotated deque": ("q = collections.deque([2, 3], 2)\nf = lambda x: x * q[0]", "q.rotate()"),
    "full deque": ("q = collections.deque([2, 3], 2)\nf = lambda x: x * sum(q)", "q.append(5)"),
    "length of a deque": ("q = collections.deque([2, 3], 2)\nf = lambda x: x * len(q)", "q.pop()"),
    "count in a Counter": (
        "c = collections.Counter('aab')\nf = lambda x: x * c['a']",
        "c.update('a')",
    ),
    "absent from a Counter": (
        "c = collections.Counter('aab')\nf = lambda x: x * c['z']",
        "c['z'] += 1",
    ),
    "total of a Counter": (
        "c = collections.Counter('aab')\nf = lambda x: x * c.total()",
        "del c['b']",
    ),
    "most common in a Counter": (
        "c = collections.Counter('aab')\nf = lambda x: x * c.most_common(1)[0][1]",
        "c['b'] = 5",
    ),
    "replaced member of a set": ("s = {1, 2}\nf = lambda x: x * sum(s)", "s ^= {2, 5}"),
    "bound method": ("Box.m = lambda s, x: x * s.k; o = Box(); o.k = 2; f = o.m", "o.k = 3"),
    "callable object": ("Box.__call__ = lambda s, x: x * s.k; f = Box(); f.k = 2", "f.k = 3"),
    "property": (
        "Box.p = property(lambda s: s.k + 1); o = Box(); o.k = 2\nf = lambda x: x * o.p",
        "o.k = 3",
    ),
    "super": (
        "Box.m = lambda s: s.k\nclass S(Box):\n  def m(s): return super().m() + 1\n"
        "o = S(); o.k = 2\nf = lambda x: x * o.m()",
        "o.k = 3",
    ),
    "list item": ("c = [1, 2]\ndef f(x): return x * c[-1]", "c[1] = 3"),
    "list length": ("c = [1, 2]\ndef f(x): return x * len(c)", "c.append(0)"),
    "list iterated": ("c = [1, 2]\ndef f(x): return x * sum(c)", "c.append(4)"),
    "list as an operand": ("c = [1, 2, 3, 4]\ndef f(x): return x * c", "c[2] = 9"),
    "empty list": ("c = []\ndef f(x): return -x if c else x", "c.append(0)"),
    "list in a tuple": ("c = ([2],)\ndef f(x): return x * c[0][0]", "c[0][0] = 3"),
    "dict item": ("c = {'k': 2}\ndef f(x): return x * c['k']", "c['k'] = 3"),
    "absent key": ("c = {}\ndef f(x): return x * c.get('k', 2)", "c['k'] = 3"),
    "key test": ("c = {'k': 2}\ndef f(x): return x * ('k' in c)", "del c['k']"),
    "dict order": (
        "c = {'a': 2, 'b': 3}\ndef f(x): return [x * k for k in c.values()]",
        "c['a'] = c.pop('a')",
    ),
    "set member": ("c = {1}\ndef f(x): return x * (2 in c)", "c.add(2)"),
    "rebound array": ("w = X + 1\ndef f(x): return x * w", "w = X + 2"),
    "array of another shape": ("w = X + 1\ndef f(x): return x * w", "w = np.stack([X, X])"),
    "array of another dtype": ("w = X + 1\ndef f(x): return x * w", "w = w.astype('f8')"),
    "array for a number": ("w = 2\ndef f(x): return x * w", "w = X + 2"),
    "array in an object": ("o = Box(); o.w = X + 1\ndef f(x): return x * o.w", "o.w = X + 2"),
    "mutated array": ("w = X + 1\ndef f(x): return x * w", "w *= 10"),
    "array's sum": ("w = X + 1\ndef f(x): return x * w.sum()", "w *= 10"),
    "array's element": ("w = X + 1\ndef f(x): return x * w[0]", "w[0] = 7"),
    "array's own arithmetic": ("w = X + 1\ndef f(x): return x + (w * 2)[::-1]", "w[0] = 7"),
    "array through a view": ("b = X + 1; w = b[::-1]\ndef f(x): return x * w", "b[0] = 7"),
    "0-d array": ("w = np.array(2, 'f4')\ndef f(x): return x * w", "w[...] = 3"),
    "index array": ("i = np.array([0, 1])\ndef f(x): return x[i]", "i[0] = 3"),
    "negative zero": ("g = 0.0\ndef f(x): return 1 / (x * g) > 0", "g = -0.0"),
    "1 for True": ("g = True\ndef f(x): return (x > 0) + g", "g = 1"),
    "1.0 for 1": ("g = 1\ndef f(x): return (x > 0) + g", "g = 1.0"),
    "None": ("g = None\ndef f(x): return x.reshape(2, 2).sum(g)", "g = 0"),
    "string": ("g = 'sum'\ndef f(x): return getattr(x, g)()", "g = 'max'"),
}

# These may run in any way.
OTHER_CHANGES = {
    "deleted global": ("g = 2\ndef f(x): return x * g", "del g"),
    "globals()": ("g = 2\ndef f(x): return x * globals()['g']", "g = 3"),
    "eval": ("g = 2\ndef f(x): return x * eval('g')", "g = 3"),
    "array's value": ("w = X + 1\ndef f(x): return x * float(w[0])", "w[0] = 7"),
    "array's list": ("w = X + 1\ndef f(x): return x * max(w.tolist())", "w[0] = 7"),
    "array as a branch": ("w = X + 1\ndef f(x): return x if w[0] > 0 else -x", "w[0] = -7"),
    "array as padding": (
        "w = X + 1\ndef f(x): return np.pad(x, 1, constant_values=w[0])",
        "w[0] = 7",
    ),
    "complex array": ("w = X * 1j\ndef f(x): return x * w.imag.sum()", "w[0] = 7j"),
    "bytearray": ("c = bytearray([2])\ndef f(x): return x * c[0]", "c[0] = 3"),
    "deque": ("c = collections.deque([2])\ndef f(x): return x * c[0]", "c.appendleft(3)"),
    "defaultdict": ("c = collections.defaultdict(int)\nf = lambda x: x * c['k']", "c['k'] = 3"),
    "dict view": ("c = {'k': 2}; v = c.values()\nf = lambda x: x * sum(v)", "c['k'] = 3"),
    "bound get": ("c = {'k': 2}; get = c.get\nf = lambda x: x * get('k')", "c['k'] = 3"),
    "weak reference": (
        "import weakref\no = Box(); o.k = 2; r = weakref.ref(o)\nf = lambda x: x * r().k",
        "o.k = 3",
    ),
    "__getattr__": (
        "c = {'k': 2}; Box.__getattr__ = lambda s, n: c[n]; o = Box()\nf = lambda x: x * o.k",
        "c['k'] = 3",
    ),
    "changed class": (
        "class A: k = 2\nclass B: k = 3\no = A()\nf = lambda x: x * o.k",
        "o.__class__ = B",
    ),
    "context variable": (
        "import contextvars\nv = contextvars.ContextVar('v', default=2)\nf = lambda x: x * v.get()",
        "v.set(3)",
    ),
    "thread-local": (
        "import threading\no = threading.local(); o.k = 2\nf = lambda x: x * o.k",
        "o.k = 3",
    ),
    "attrgetter": (
        "import operator\no = Box(); o.k = 2; h = operator.attrgetter('k')\nf = lambda x: x * h(o)",
        "o.k = 3",
    ),
    "copied object": (
        "import copy\no = Box(); o.k = [2]\nf = lambda x: x * copy.deepcopy(o).k[0]",
        "o.k[0] = 3",
    ),
    "format": ("o = Box(); o.k = 2\nf = lambda x: x * int('{0.k}'.format(o))", "o.k = 3"),
    "match": (
        "o = Box(); o.k = 2\ndef f(x):\n  match o:\n    case Box(k=k): return x * k",
        "o.k = 3",
    ),
    "unpacked dict": ("c = {'axis': 0}\nf = lambda x: x.reshape(2, 2).sum(**c)", "c['axis'] = 1"),
    "singledispatch": (
        "h = functools.singledispatch(lambda k: 2)\nf = lambda x: x * h(1)",
        "h.register(int, lambda k: 3)",
    ),
    "reshaped array": ("w = X + 1\nf = lambda x: x * w", "w.resize((4, 1), refcheck=False)"),
    "cleared lru_cache": (
        "g = 2\n@functools.lru_cache\ndef h(): return g\nf = lambda x: x * h()",
        "g = 3; h.cache_clear()",
    ),
    "array in an lru_cache": (
        "@functools.lru_cache\ndef h(n): return np.ones(n, 'f4')\nf = lambda x: x * h(4)",
        "h(4)[0] = 7",
    ),
}


def changing(setup, change):
    def scenario(jit):
        names = {"__name__": "program", "np": np, "X": X.copy()}
        exec(f"import collections, functools, types\nclass Box: pass\n{setup}", names)
        f = jit(names["f"])
        yield f(X), f(X + 1)
        exec(change, names)
        yield outcome(f, X), outcome(f, X + 1)

    return scenario


@pytest.mark.parametrize("name", CHANGES | OTHER_CHANGES)
def test_each_change_alters_the_plain_result(name):
    before, after = play(changing(*(CHANGES | OTHER_CHANGES)[name]), lambda function: function)
    assert before != after


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_seen_and_replayed(device, name):
    check_scenario(changing(*CHANGES[name]), "replayed", device=device)


@pytest.mark.parametrize("name", OTHER_CHANGES)
def test_a_change_is_seen(device, name):
    check_scenario(changing(*OTHER_CHANGES[name]), device=device)


def test_weights_divided_by_their_sum(device):
    w = np.float32([1, 1, 2, 4])
    f = nk.compile(lambda x: x * w / w.sum(), device=device, strict=True)
    for _ in range(3):
        assert_close(f(X), [0.125, -0.25, 0.75, 2], rtol=1e-6)
        w *= 10


@as_plain("replayed")
def test_a_method_reads_its_own_instance(jit):
    class Amplifier:
        def __init__(self, gain):
            self.gain = gain

        @jit
        def apply(self, x):
            return x * self.gain

    first, second = Amplifier(2), Amplifier(5)
    yield first.apply(X), second.apply(X), first.apply(X)
    first.gain = 3
    yield first.apply(X), second.apply(X)


@as_plain()
def test_arguments_that_are_equal_but_not_alike(jit):
    f = jit(lambda x, k: ((x > 0) + k, 1 / (x * k) > 0))
    for k in (1, True, 1.0, np.float32(1), np.int8(1), 0, False, 0.0, -0.0):
        yield f(X, k)


@as_plain()
def test_two_names_become_one_object_and_part_again(jit):
    box = types.SimpleNamespace(a=[1], b=[1])
    f = jit(lambda x: x if box.a is box.b else -x)
    yield f(X)
    box.b = box.a
    yield f(X)
    box.b = [1]
    yield f(X)


@as_plain()
def test_an_lru_cache_filled_inside_holds_a_real_array(jit):
    @functools.lru_cache
    def window(n):
        return np.arange(n, dtype=np.float32) * 2

    f = jit(lambda x: x * window(len(x)))
    yield f(X), f(X + 1), window(4), window.cache_info().currsize


@as_plain()
def test_a_cached_property_is_stored(jit):
    class Filter:
        @functools.cached_property
        def taps(self):
            return np.ones(4, np.float32) * 2

    model = Filter()
    f = jit(lambda x: x * model.taps)
    yield f(X), f(X), model


@pytest.mark.parametrize("frozen", [False, True])
def test_equal_fresh_objects_share_a_trace(device, frozen):
    @dataclasses.dataclass(frozen=frozen)
    class Config:
        gain: int
        axes: tuple

    f = nk.compile(lambda x, c: (x * c.gain).sum(c.axes), device=device)
    for _ in range(6):
        assert f(X, Config(2, (0,))) == 12
    assert (ways(f), traces(f)) == ({"replayed"}, 1)
    assert f(X, Config(3, (0,))) == 18


def test_what_is_not_read_and_new_contents_cost_no_trace(device):
    box = types.SimpleNamespace(w=X.copy(), unread=0)
    f = nk.compile(lambda x: x * box.w, device=device)
    for step in range(6):
        box.unread = step
        box.w += 1
        assert_same(f(X), X * box.w)
    assert (ways(f), traces(f)) == ({"replayed"}, 1)


def test_a_state_that_comes_back_finds_its_trace(device):
    box = types.SimpleNamespace(training=False)
    f = nk.compile(lambda x: x * 2 if box.training else x + 1, device=device)
    for step in range(10):
        box.training = step % 2 == 1
        assert_same(f(X), X * 2 if box.training else X + 1)
    assert (ways(f), traces(f)) == ({"replayed"}, 2)


@pytest.mark.parametrize("way", ["replayed", "live"])
def test_a_deleted_instance_is_let_go(device, way):
    class Model:
        def __init__(self):
            self.w = X + 1

        @nk.compile(device=device)
        def apply(self, x):
            return x * self.w if way == "replayed" or x[0] > 0 else x

    model = Model()
    for _ in range(2):
        assert_same(model.apply(X), X * (X + 1))
    assert ways(Model.apply) == {way}
    instance, weights = weakref.ref(model), weakref.ref(model.w)
    del model
    gc.collect()
    assert (instance(), weights()) == (None, None)


@pytest.mark.parametrize("way", ["replayed", "live"])
def test_output_happens_once_in_each_call_that_runs_python(device, way, capsys, caplog):
    notes = []

    def function(x):
        print("printed", x.shape)
        LOG.warning("logged %d", len(x))
        notes.append("noted")
        return x + 1 if way == "replayed" or x[0] > 0 else x

    f = nk.compile(function, device=device)
    for _ in range(3):
        assert_same(f(X), X + 1)
    times = 1 if way == "replayed" else 3
    assert ways(f) == {way}
    assert capsys.readouterr().out == "printed (4,)\n" * times
    assert caplog.messages == ["logged 4"] * times
    assert notes == ["noted"] * times


@pytest.mark.parametrize("way", ["replayed", "live"])
def test_a_warning_is_given_at_every_call(device, way):
    def function(x):
        warnings.warn("careful", UserWarning, stacklevel=1)
        return x + 1 if way == "replayed" or x[0] > 0 else x

    f = nk.compile(function, device=device)
    for step in range(3):
        with pytest.warns(UserWarning, match="careful") as caught:
            assert_same(f(X + step), X + step + 1)
        places = [(w.filename, w.lineno) for w in caught]
        assert places == [(__file__, function.__code__.co_firstlineno + 1)]
    assert ways(f) == {way}
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match="careful"):
        f(X)


def filters_warnings(x):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return x * 2


def silences_its_warning(x):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.warn("careful", UserWarning, stacklevel=1)
        return x * 2


def records_its_warning(x):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.warn("careful", UserWarning, stacklevel=1)
    return x * 2, [str(w.message) for w in caught]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("function", "way"),
    [(filters_warnings, "replayed"), (silences_its_warning, "live"), (records_its_warning, "live")],
)
def test_warnings_are_caught_inside(device, function, way):
    check_scenario(calls(function, X), way, device=device)


@as_plain("live")
def test_a_list_that_is_read_is_appended_to_at_every_call(jit):
    notes = []

    @jit
    def f(x):
        notes.append(1)
        return x * len(notes)

    for _ in range(3):
        yield f(X), notes
