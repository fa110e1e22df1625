"""One definition gives the `nk` name, NumPy's spelling and the method, and all agree with NumPy."""

import inspect
import pickle
import sys

import numpy as np
import pytest
from numpy_versions import NEW_IN_NUMPY_2_6
from support.assorted_lines import ASSORTED_READING_VALUES
from support.compare import assert_same
from support.indexing_lines import READING_VALUES
from support.layouts import put
from support.numpy_lines import LINES, OPERANDS, assert_alike, evaluate

import numkern as nk
from numkern._dispatch import registry, ufuncs

# These hand their arguments to NumPy, or may. They have no `nk` name.
LEFT_TO_NUMPY = {np.apply_along_axis, np.array2string, np.array_repr, np.array_str}
LEFT_TO_NUMPY |= {np.save, np.savetxt, np.savez, np.savez_compressed}
SPELLINGS = [
    f
    for f in (*registry.COUNTERPARTS, *registry.FORMULAS)
    if not inspect.isbuiltin(f) and f not in LEFT_TO_NUMPY
]
METHODS = {name for name in registry.MEMBERS if hasattr(np, name) and not name.startswith("_")}
PUBLIC = {
    f"{module}.{name}": function
    for module in registry.PUBLIC
    for name, function in registry.public_functions(module).items()
}


def nk_name_of(spelling):
    if spelling in ufuncs.DIRECT:
        return getattr(nk, ufuncs.DIRECT[spelling].__name__)
    module = getattr(nk, registry.module_of(spelling).removeprefix("numpy."), nk)
    return getattr(module, spelling.__name__)


class Respelled:
    """Stands for `np` in a line, and gives `respell(function)` for each function that we define."""

    def __init__(self, respell, module=np):
        self._respell, self._module = respell, module

    def __getattr__(self, name):
        found = getattr(self._module, name)
        if any(found is module for module in (np.fft, np.linalg, np.lib, np.lib.stride_tricks)):
            return Respelled(self._respell, found)
        if not callable(found) or found not in (*SPELLINGS, *ufuncs.DIRECT):
            return found
        ours = self._respell(found)

        def call(*args, **kwargs):
            # Only NumPy's spellings take these.
            has_positional_out = found in ufuncs.DIRECT and len(args) > found.nin
            if has_positional_out or "a_min" in kwargs or "subok" in kwargs:
                return found(*args, **kwargs)
            if type(kwargs.get("out")) is tuple and found.nout == 1:
                (kwargs["out"],) = kwargs["out"]
            return ours(*args, **kwargs)

        for method in ("reduce", "accumulate", "outer", "at", "reduceat"):
            setattr(call, method, getattr(found, method, None))
        return call


def by_nk_name(spelling):
    # nk.trace is another function, and nk.linspace always gives an nk.Array.
    return spelling if spelling in (np.trace, np.linspace) else nk_name_of(spelling)


def by_method(spelling):
    name = spelling.__name__
    # The methods of these names work in place, or have their operands in another order.
    is_unlike = name in ("sort", "partition", "compress")
    if is_unlike or name not in METHODS or spelling is not getattr(np, name):
        return spelling
    if name in ("real", "imag"):
        return lambda x: getattr(x, name)
    if name == "reshape":
        return lambda x, shape, **options: x.reshape(shape, **options)
    return lambda x, *args, **kwargs: getattr(x, name)(*args, **kwargs)


def test_every_function_has_a_line():
    used = set()
    for line in LINES:
        evaluate(line, np.copy, Respelled(lambda spelling: used.add(spelling) or spelling))
    # Those two need a factorisation, which wgpu lacks. test_assorted_names.py has them.
    elsewhere = {np.polyfit, np.roots}
    # These have no nk name, and test_later_numpys.py has them.
    elsewhere |= {getattr(np, name) for name in NEW_IN_NUMPY_2_6 if hasattr(np, name)}
    assert set(SPELLINGS) - used == elsewhere


@pytest.mark.parametrize("line", LINES)
@pytest.mark.parametrize("respell", [by_nk_name, by_method])
def test_names_and_methods_as_numpy(cpu, respell, line):
    got = evaluate(line, lambda x: put(x, cpu), Respelled(respell))
    assert_alike(got, evaluate(line, np.copy), cpu, "result")


def assert_numpys(got, expected):
    if isinstance(expected, tuple | list):
        assert type(got) is type(expected)
        for pair in zip(got, expected, strict=True):
            assert_numpys(*pair)
    elif isinstance(expected, np.ndarray | np.generic):
        # A compiled function gives a scalar for a 0-d array too.
        assert isinstance(got, type(expected) if expected.ndim else type(expected) | np.generic)
        assert_alike(nk.asarray(got), expected, "cpu", "result")
    else:
        assert got == expected


@pytest.mark.parametrize("line", LINES)
def test_numpy_in_numpy_out(line):
    assert_numpys(evaluate(line, np.copy, Respelled(by_nk_name)), evaluate(line, np.copy))


@pytest.mark.parametrize(
    ("line", "is_live"),
    [
        (line, is_live)
        for line in LINES
        for is_live in (False, True)
        if "tolist" not in line
        and (is_live or line not in READING_VALUES + ASSORTED_READING_VALUES)
    ],
)
def test_names_under_compile(cpu, line, is_live):
    code, namespace = compile(line, "line", "eval"), Respelled(by_nk_name)

    def function(*operands):
        return eval(code, {"np": namespace, **dict(zip(OPERANDS, operands, strict=True))})

    operands = [np.copy(x) for x in OPERANDS.values()]
    # `eval` keeps a call from being replayed, so the line is traced by nk.trace instead.
    if is_live:
        got = nk.compile(function, device=cpu)(*operands)
    else:
        got = nk.trace(function, *operands)(*operands)
    assert_numpys(got, evaluate(line, np.copy))


def test_a_composite_is_replayed(device):
    def function(x):
        return nk.linalg.norm(nk.diff(x)) + nk.fmax(x, 1).max(initial=0) + nk.tile([1, 2], 2).size

    compiled = nk.compile(function, device=device, strict=True)
    for x in (OPERANDS["a"], OPERANDS["b"]):
        assert_numpys(compiled(x), function(x))


@pytest.mark.parametrize(
    "spelling", [f for f in SPELLINGS if not isinstance(f, np.ufunc)], ids=registry.function_name
)
def test_parameters_are_in_numpys_order(spelling):
    ours = inspect.signature(registry.COUNTERPARTS[spelling]).parameters.values()
    try:
        numpys = inspect.signature(spelling).parameters.values()
    except ValueError:
        pytest.skip("This NumPy gives no signature for its C functions")
    positional = [p for p in numpys if p.kind <= p.POSITIONAL_OR_KEYWORD]
    assert len(ours) >= len(positional)
    for our, their in zip(ours, positional, strict=False):
        assert our.kind is our.POSITIONAL_ONLY or (our.kind, our.name) == (
            our.POSITIONAL_OR_KEYWORD,
            their.name,
        )


def test_numpys_spelling_takes_operands_by_keyword(cpu):
    line = "np.sum(a=a, axis=0), np.append(a, values=v), np.isclose(b=b, a=a), np.tril(m=m, k=1)"
    assert_alike(evaluate(line, lambda x: put(x, cpu)), evaluate(line, np.copy), cpu, "result")


@pytest.mark.parametrize(
    "line",
    [
        *("diff(a)", "isclose(a, b)", "allclose(a, b)", "array_equal(a, v)", "nan_to_num(n)"),
        *("vstack([a, v])", "hstack([a, b])", "dstack([a, b])", "column_stack([v, m])"),
        *(
            "append(a, v)",
            "repeat(a, 2)",
            "tile(a, 2)",
            "diag(v)",
            "diag(m)",
            "count_nonzero(a, 0)",
        ),
        *("tensordot(a, m, 1)", "vdot(a, b)", "inner(a, m)", "linalg.outer(v, v)"),
        *("linalg.norm(a, axis=0)", "linalg.vector_norm(a)", "linalg.matrix_norm(t, ord=1)"),
        "linalg.trace(t)",
    ],
)
def test_out_where_numpy_has_none(device, line):
    expected = np.asarray(evaluate(f"np.{line}", np.copy))
    out = put(np.ones_like(expected), device)
    names = {name: put(x, device) for name, x in OPERANDS.items()}
    assert eval(f"nk.{line[:-1]}, out=out)", {"nk": nk, "out": out, **names}) is out
    assert_alike(out, expected, device, line)


def test_var_takes_none_for_correction(cpu):
    x = put(OPERANDS["a"], cpu)
    assert x.var(correction=None) == x.var(ddof=0, correction=None) == x.var() < x.var(correction=1)


def test_out_alone_keeps_its_released_rules(cpu):
    x, wide = put(OPERANDS["a"] / 3 + 2**22, cpu), put(OPERANDS["w"], cpu)
    for reduce in (nk.sum, nk.mean, nk.Array.sum, nk.Array.mean):
        assert_same(reduce(x, 0, out=wide), reduce(x, 0).numpy().astype(np.float64))
    with pytest.raises(ValueError, match="out has shape"):
        nk.add(x[0], 1, out=x)


def test_any_nk_array_makes_the_result_one(cpu):
    a, v = OPERANDS["a"], put(OPERANDS["v"], cpu)
    results = [*nk.broadcast_arrays(a, v), *nk.meshgrid(a[0], v), nk.fmax(a, v), nk.dot(a, v)]
    results += [nk.sum(a, where=v > 0), nk.zeros_like(a, order="F", device=cpu)]
    assert {type(x) for x in results} == {nk.Array}


def test_lists_and_numbers_are_operands():
    line = "np.rot90([[1, 2]]), np.ptp([1, 5]), np.deg2rad(180), np.dot(2, 3), np.shape([[1]]), "
    line += "np.linalg.norm([3, 4]), np.atleast_2d(1), np.iscomplexobj(1j), np.iscomplexobj([1j])"
    assert_numpys(evaluate(line, np.copy, Respelled(by_nk_name)), evaluate(line, np.copy))


def test_an_option_with_no_kernel_runs_in_numpy_only_on_the_cpu(device):
    v = OPERANDS["v"]
    for call in (lambda x: nk.ravel(x, "A"), lambda x: x.ravel("A")):
        if device == "cpu":
            assert_same(call(put(v, device)), call(v))
        else:
            with pytest.raises(TypeError, match="no kernel"):
                call(put(v, device))


def test_a_plain_call_of_a_primitive_runs_no_python(cpu):
    x, entered = put(OPERANDS["a"], cpu), []
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code.co_name))
    try:
        nk.add(x + x, x, out=x), nk.sum(x, axis=0), x.sum(0, keepdims=True), x.reshape(4, 3)
        nk.reshape(x, -1), x.copy(), x.astype(int), nk.concat([x, x]), nk.round(x), x[0].T
        plain = list(entered)
        x.max(initial=0)
    finally:
        sys.setprofile(None)
    assert plain == []
    assert "max" in entered


def test_functions_pickle_by_name():
    assert [n for n, f in PUBLIC.items() if pickle.loads(pickle.dumps(f)) is not f] == []
