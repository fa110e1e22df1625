"""einsum against NumPy's. The operands are whole numbers, so every order of summation is exact."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from support.agreement import agrees, examples
from support.compare import assert_same
from support.data import DTYPES, sample, whole_numbers
from support.layouts import LAYOUTS, WRITABLE_LAYOUTS, Placed, put

import numkern as nk

LABELS = "abcdZ"


@st.composite
def equations(draw):
    """Subscripts and shapes, with diagonals, ellipses, broadcasting and empty axes."""
    extents = {label: draw(st.sampled_from([2, 3, 4, 2, 3, 5, 2, 3, 1, 0])) for label in LABELS}
    hidden = draw(st.lists(st.integers(1, 3), max_size=2))
    terms, shapes = [], []
    for _ in range(draw(st.sampled_from([2, 3, 2, 1, 4, 5]))):
        labels = draw(st.lists(st.sampled_from(LABELS), max_size=4))
        own = {x: extents[x] if draw(st.integers(0, 9)) < 9 else 1 for x in dict.fromkeys(labels)}
        shape = [own[label] for label in labels]
        if draw(st.integers(0, 3)) == 3:
            at = draw(st.integers(0, len(labels)))
            labels.insert(at, "...")
            shape[at:at] = [
                draw(st.sampled_from([n, 1])) for n in hidden[draw(st.integers(0, 1)) :]
            ]
        terms.append("".join(labels))
        shapes.append(tuple(shape))
    subscripts = ",".join(terms)
    if draw(st.integers(0, 3)) < 3:
        output = [x for x in LABELS if x in subscripts and draw(st.booleans())]
        output += ["..."] * ("..." in subscripts)
        subscripts += "->" + "".join(draw(st.permutations(output)))
    return subscripts, shapes


def operands_of(shapes, dtype="float32"):
    return [whole_numbers(shape, dtype, seed) for seed, shape in enumerate(shapes)]


def as_sublists(subscripts, operands):
    def numbers(term):
        letters = term.replace("...", ".")
        return [... if x == "." else ord(x) - (65 if x < "a" else 71) for x in letters]

    inputs, arrow, output = subscripts.partition("->")
    pairs = zip(operands, map(numbers, inputs.split(",")), strict=True)
    return [x for pair in pairs for x in pair] + [numbers(output)] * bool(arrow)


def test_any_equation(device):
    @settings(max_examples=examples(device, 500))
    @given(equations(), st.data())
    def run(equation, data):
        subscripts, shapes = equation
        placed = [
            Placed(x, device, data.draw(st.sampled_from(LAYOUTS)))
            for x in operands_of(shapes, data.draw(st.sampled_from(["float32", "int32"])))
        ]
        expected = np.einsum(subscripts, *(x.values for x in placed))
        arguments = [subscripts, *(x.array for x in placed)]
        if data.draw(st.booleans()):
            arguments = as_sublists(subscripts, arguments[1:])
        optimize = data.draw(st.sampled_from([False, True, "greedy", ("optimal", 4)]))
        assert_same(np.einsum(*arguments, optimize=optimize), expected)
        if layout := data.draw(st.sampled_from([None, *WRITABLE_LAYOUTS])):
            out = Placed(np.ones_like(expected), device, layout)
            assert np.einsum(*arguments, out=out.array) is out.array
            assert_same(out.read(), expected)
            out.assert_guard_intact(subscripts)
        for x in placed:
            x.assert_unchanged(subscripts)

    run()


def test_any_equation_compiled(device):
    @settings(max_examples=examples(device, 150))
    @given(equations())
    def run(equation):
        subscripts, shapes = equation
        agrees(device, lambda *x: np.einsum(subscripts, *x), *operands_of(shapes))

    run()


def test_any_dtypes(device):
    """Integers wrap, and bool is `or` of `and`."""

    @settings(max_examples=examples(device, 200))
    @given(equations(), st.data())
    def run(equation, data):
        subscripts, shapes = equation
        exact = [dtype for dtype in DTYPES if dtype not in ("uint64", "float16")]
        dtypes = [data.draw(st.sampled_from(exact)) for _ in shapes]
        dtypes = dtypes if data.draw(st.booleans()) else dtypes[:1] * len(shapes)
        make = whole_numbers if np.result_type(*dtypes).kind == "f" else sample
        operands = [make(*form, seed) for seed, form in enumerate(zip(shapes, dtypes, strict=True))]
        got = np.einsum(subscripts, *(put(x, device) for x in operands))
        assert_same(got, np.einsum(subscripts, *operands))

    run()


# The subscripts, the extents, and the kernels that it should take.
EXTENTS = {"i": 70, "j": 65, "k": 66, "l": 3, "b": 2, "h": 4}
KERNELS = {
    "ij->ji": [],
    "iij->ij": [],
    "ii": ["sum"],
    "ij,ij->j": ["sum"],
    "ij,ji": ["sum"],
    "ij,ij,i->j": ["sum"],
    "ijl,ij,j->il": ["sum"],
    "i,j,l->ijl": ["map"],
    "ihl,il->ih": ["sum"],
    "hli,lbi->hbi": ["sum"],
    "ij,j": ["gemm"],
    "ij,kj->ki": ["gemm"],
    "bij,jk->bik": ["gemm"],
    "bji,jk->bki": ["gemm"],
    "bihl,bjhl->bhij": ["gemm"],
    "ijl,kjl->ik": ["gemm"],
    "ij,jk,k->i": ["gemm", "gemm"],
    "ij,jl,il->l": ["gemm", "sum"],
    "ijl,jk->ik": ["gemm", "sum"],
}


def kernels_of(call):
    with nk.profile() as profile:
        result = call()
    names = [row.kernel for row in profile.rows for _ in range(row.calls)]
    return result, sorted(x if x == "gemm" else "sum" if "sum" in x else "map" for x in names)


@pytest.mark.parametrize("subscripts", KERNELS)
def test_no_needless_kernel(device, subscripts):
    terms = subscripts.partition("->")[0].split(",")
    operands = operands_of([[EXTENTS[label] for label in term] for term in terms])
    placed = [put(x, device) for x in operands]
    expected = np.einsum(subscripts, *operands)
    result, kernels = kernels_of(lambda: np.einsum(subscripts, *placed))
    assert kernels == KERNELS[subscripts]
    assert_same(result, expected)
    if kernels:
        out = put(np.zeros_like(expected), device)
        assert kernels_of(lambda: np.einsum(subscripts, *placed, out=out))[1] == kernels
        assert_same(out, expected)


def test_long_dot_products_use_matmul_only_on_the_cpu(device):
    a, b = operands_of([(3, 8, 9)] * 2)
    x, y = put(a, device), put(b, device)
    for subscripts in ("ijk,ijk->i", "ijk,ijk"):
        result, kernels = kernels_of(partial(np.einsum, subscripts, x, y))
        assert kernels == ["gemm" if device == "cpu" else "sum"]
        assert_same(result, np.einsum(subscripts, a, b))


def test_a_chain_is_contracted_from_its_cheap_end(cpu):
    a, b, v = (put(x, cpu) for x in operands_of([(30, 40), (40, 50), (50, 2)]))

    def first_operands(**options):
        with nk.profile() as profile:
            np.einsum("ij,jk,kl", a, b, v, **options)
        return " ".join(row.operands for row in profile.rows)

    assert "30,50" not in first_operands().replace(" ", "")
    assert "30,50" in first_operands(optimize=["einsum_path", (0, 1), (0, 1)]).replace(" ", "")


def test_a_path(device):
    operands = operands_of([(3, 4), (4, 5), (5, 2)])
    placed = [put(x, device) for x in operands]
    path, report = np.einsum_path("ij,jk,kl", *placed)
    assert (path, report) == np.einsum_path("ij,jk,kl", *operands)
    for optimize in (path, ["einsum_path", (0, 1, 2)], ["einsum_path", [0], [0, 2], [0, 1]]):
        got = np.einsum("ij,jk,kl", *placed, optimize=optimize)
        assert_same(got, np.einsum("ij,jk,kl", *operands))


def test_more_operands_than_a_kernel_reads(device):
    subscripts = ",".join(["i", "ij"] * 8) + "->j"
    operands = operands_of([(3,), (3, 2)] * 8, "int32")
    agrees(device, lambda *x: np.einsum(subscripts, *x), *operands)


def test_a_diagonal_is_a_view(device):
    agrees(
        device,
        lambda x: np.einsum("aab->ab", x),
        np.arange(12, dtype=np.float32).reshape(2, 2, 3),
        expected=np.float32([[0, 1, 2], [9, 10, 11]]),
    )

    def written(x):
        y = x * 1
        np.einsum("ii->i", y)[...] = 9
        # Nothing is summed over an axis of length 1, but the result is still a copy.
        np.einsum("ij->j", y[:1])[...] = 7
        return y

    agrees(device, written, whole_numbers((3, 3)))
    assert not np.einsum("ij->ji", nk.broadcast_to(put([1], device), (2, 2))).flags.writeable


@pytest.mark.parametrize(
    "line",
    [
        "np.einsum('ij,jk', i, i, dtype='int32'), np.einsum('ij,ij', i, i, dtype='f4')",
        "np.einsum('ij,jk', x / 2, x, dtype='int32', casting='unsafe')",
        "np.einsum('ij,ij->i', x / 2, x, dtype='int32', casting='unsafe')",
        "np.einsum('ij,jk', i, i, out=np.zeros_like(x))",
        "np.einsum('ij,jk', x, x / 2, out=np.zeros_like(i), casting='unsafe')",
        "np.einsum('ij,jk', (y := x * 1), y, out=y), np.einsum('ij->ji', y, out=y)",
        "np.einsum('ij,ij->i', (y := x * 1), y, out=y[0]), y",
        "np.einsum('ij,,j', x, 2.0, [1, 2, 3]), np.einsum(b' i j , j -> i ', x, x[0])",
        "np.einsum('ij,jk', x[:, :0], x[:0], out=np.ones_like(x))",
        "np.einsum('...j->j', x, optimize=True), np.einsum('ij->ji', i, dtype='f4')",
        "np.einsum('ij,jk', x, x, order='F').ravel('F'), np.einsum('i,i', x[0], x[1], order='C')",
        "np.einsum('ij,jk', z := x + 1j * x.T, z), np.einsum('ij,ij,j->i', z, z, x[0])",
        "np.einsum('ij,j', z := x + 1j * x.T, z[0]), np.einsum('i,j', z[0], i[0])",
    ],
)
def test_options(device, line):
    function = eval(f"lambda x, i: ({line})", {"__name__": "program", "np": np})
    agrees(device, function, whole_numbers((3, 3)), 37 * whole_numbers((3, 3), "int8"))


@pytest.mark.parametrize("order", "CFA")
def test_order(device, order):
    x = whole_numbers((4, 4))
    for subscripts in ("ij,jk->ki", "ij,jk->ik", "ij,ij->ji"):
        got = np.einsum(subscripts, *[put(x, device).T] * 2, order=order)
        expected = np.einsum(subscripts, x.T, x.T, order=order)
        assert_same(got, expected)
        assert got.strides == expected.strides


def test_no_partial_result_overflows_float16(device):
    big, small = np.full((4, 4), 256, np.float16), np.full((4, 4), 2**-10, np.float16)
    function = lambda a, b: np.einsum("ij,jk,ik->", a, a, b)  # noqa: E731
    agrees(device, function, big, small, expected=np.float16(4096))


def test_a_sum_of_no_terms_is_zero_beside_infinity(device):
    agrees(device, lambda a, b: np.einsum("i,j->j", a, b), np.float32([]), np.float32([np.inf]))


def test_numpy_in_numpy_out():
    x, out = whole_numbers((3, 3)), np.zeros((3, 3), ">f4")
    assert type(nk.einsum("ij,ij", x, x)) is np.float32
    assert np.shares_memory(nk.einsum("ii->i", x), x)
    assert nk.einsum("ij,jk->ki", x, x, out=out) is out
    assert_same(out.astype("f4"), (x @ x).T)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("'ij,jk', x", ValueError, "2 operands, not 1"),
        ("'i', x", ValueError, r"'i' does not fit shape \(2, 3\)"),
        ("'ijk...', x", ValueError, "does not fit"),
        ("'i1', x", ValueError, "'1'"),
        ("'i..', x", ValueError, "'.'"),
        ("'...i...', x", ValueError, "at most one"),
        ("'ij->i->', x", ValueError, "'-'"),
        ("'ii', x", ValueError, "diagonal"),
        ("'ii', x[:1]", ValueError, "diagonal"),
        ("'ij,jk', x, x", ValueError, "'j' has the lengths 3 and 2"),
        ("'...,...', x, x.T", ValueError, "broadcast"),
        ("'ij->k', x", ValueError, "'k'"),
        ("'ij->ii', x", ValueError, "'i' only once"),
        ("'...j->j', x", ValueError, "needs a '...'"),
        ("x, [0, 52]", ValueError, "52"),
        ("x, [0, 'j']", TypeError, "'j'"),
        ("x", ValueError, "sublist"),
        ("'ij->j', x, out=x", ValueError, r"out has shape \(2, 3\), not \(3,\)"),
        ("'ij->j', x, out=[0, 0, 0]", TypeError, "list"),
        ("'ij->j', x, dtype='int32'", TypeError, "'safe'"),
        ("'ij->j', x, out=x[0].astype('f2')", TypeError, "float16"),
        ("'ij->j', x, order='Z'", ValueError, "'Z'"),
    ],
)
def test_what_numpy_refuses(device, call, error, words):
    values = whole_numbers((2, 3))
    with pytest.raises(error):
        eval(f"np.einsum({call})", {"np": np, "x": values})
    with pytest.raises(error, match=f"einsum.*{words}"):
        eval(f"np.einsum({call})", {"np": np, "x": (x := put(values, device))})
    assert_same(x, values)
