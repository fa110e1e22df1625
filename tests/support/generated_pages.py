"""The pages and the stubs that come from the code. `make docs` writes them; tests check them."""

import collections
import functools
import inspect
import itertools
import re
import textwrap
import warnings
from pathlib import Path

import numpy as np
from numpy_versions import NEW_IN_NUMPY_2_6

import numkern as nk
from numkern._dispatch import registry

from .cases import ROWS
from .complex_data import COMPLEX_DTYPES
from .data import DTYPES as REAL_DTYPES, sample
from .generated_stubs import stubs
from .graphs import on
from .numpy_names import coverage_page
from .other_cases import OTHERS

DOCS = Path(__file__).parents[2] / "docs"
MODULES = {
    "nk": nk,
    "nk.fft": nk.fft,
    "nk.linalg": nk.linalg,
    "nk.blas": nk.blas,
    "nk.nn": nk.nn,
    "nk.random": nk.random,
    "nk.memory": nk.memory,
}
NOTICE = "<!-- Written by `make docs`. -->\n"
DTYPES = (*REAL_DTYPES, np.dtype(nk.bfloat16).name, *COMPLEX_DTYPES)
FAMILIES = {
    "all": set(DTYPES),
    "integers": {dtype for dtype in DTYPES if np.dtype(dtype).kind in "iu"},
    "floats": {dtype for dtype in DTYPES if nk.isdtype(np.dtype(dtype), "real floating")},
    "complex": set(COMPLEX_DTYPES),
}


def entry(name, value):
    summary = " ".join(inspect.getdoc(value).partition("\n\n")[0].split())
    if callable(value) and not inspect.isclass(value):
        signature = str(without_types(inspect.signature(value)))
        name += re.sub(r"<class 'numpy\.(\w+)'>", r"np.\1", signature)
    return "| `{}` | {} |\n".format(*(text.replace("|", "\\|") for text in (name, summary)))


def without_types(signature):
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return inspect.Signature([p for p in parameters if p.name != "self"])


def section(title, members):
    rows = "".join(entry(name, value) for name, value in sorted(members.items()))
    return f"\n## `{title}`\n\n| Name | Meaning |\n|---|---|\n{rows}"


def reference_page():
    page = (
        f"# Reference\n\n{NOTICE}\nEvery public name. `help()` gives the same, with any detail.\n"
    )
    for title, module in MODULES.items():
        members = {name: getattr(module, name) for name in module.__all__}
        ours = {
            name: value
            for name, value in members.items()
            if callable(value) and not (inspect.isclass(value) and issubclass(value, np.generic))
        }
        page += section(title, ours)
        for name, value in sorted(ours.items()):
            if inspect.isclass(value) and (methods := methods_of(value)):
                page += section(f"{title}.{name}", methods)
    return page


def numpy_page():
    """docs/numpy.md, with its table of what dispatches brought up to date."""
    rows = collections.defaultdict(set)
    for spelling, definition in (registry.FORMULAS | registry.COUNTERPARTS).items():
        # The manual names these apart, so that the page is the same with any version.
        if spelling.__name__ in NEW_IN_NUMPY_2_6:
            continue
        if isinstance(owner := getattr(spelling, "__self__", None), np.ufunc):
            rows["Ufunc methods"].add(f"{owner.__name__}.{spelling.__name__}")
        elif (module := registry.module_of(spelling)) != "numpy":
            rows[f"`{module.removeprefix('numpy.')}`"].add(spelling.__name__)
        else:
            family = definition.__module__.rpartition(".")[2].replace("_", " ")
            rows[family.replace("ordering", "sorting").capitalize()].add(spelling.__name__)
    rows["`scipy.special`"] = set(registry.SCIPY_FORMULAS)
    table = "".join(f"| {title} | `{' '.join(sorted(rows[title]))}` |\n" for title in sorted(rows))
    page = (DOCS / "numpy.md").read_text()
    return re.sub(r"(\| Family \| Names \|\n\|---\|---\|\n)(\|.*\n)*", lambda m: m[1] + table, page)


def methods_of(cls):
    # Only xarray sees to_numpy.
    own = [name for name in vars(cls) if not name.startswith("_") and name != "to_numpy"]
    return {name: getattr(cls, name) for name in own if inspect.isroutine(getattr(cls, name))}


def row_call(case):
    def call(dtype, device):
        if dtype in REAL_DTYPES:
            return case.function(*on(device, case.arguments(dtype)), **case.options)
        function = functools.partial(case.function, **case.options)
        with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
            return other_call(function, *case.arguments("float32"))(dtype, device)

    return call


def other_call(function, *arguments):
    def in_dtype(x, dtype):
        return np.abs(x).astype(dtype) if isinstance(x, np.ndarray) and x.dtype.kind == "f" else x

    return lambda dtype, device: function(*on(device, [in_dtype(x, dtype) for x in arguments]))


def dropout(x):
    return nk.nn.dropout(x, 0.5, rng=nk.random.default_rng(0))


def draw(method, *parameters):
    return lambda dtype, device: getattr(nk.random.default_rng(0, device=device), method)(
        *parameters, size=5, dtype=dtype
    )


CALLS = {
    **{case.name: row_call(case) for case in ROWS if "-" not in case.name},
    **{f"nn.{name}": other_call(*OTHERS[name]) for name in nk.nn.__all__ if name in OTHERS},
    "nn.dropout": other_call(dropout, sample(5)),
    "blas.axpy": other_call(lambda x, y: nk.blas.axpy(2, x, y), sample(5), sample(5)),
    "blas.scal": other_call(lambda x: nk.blas.scal(2, x), sample(5)),
    "blas.copy": other_call(nk.blas.copy, sample(5), sample(5)),
    "quantize": other_call(nk.quantize, sample(5)),
    **{f"rng.{name}": draw(name) for name in ("random", "uniform", "normal", "standard_normal")},
    "rng.integers": draw("integers", 2),
    "rng.bernoulli": draw("bernoulli", 0.5),
}


def supported_dtypes(name, device):
    """Those for which the operation is not refused."""
    found = set()
    for dtype in DTYPES:
        try:
            CALLS[name](dtype, device)
        except (TypeError, nk.UnsupportedError):
            continue
        found.add(dtype)
    return found


def describe(dtypes):
    missing = [dtype for dtype in DTYPES if dtype not in dtypes]
    return "all but " + in_words(missing) if 0 < len(missing) <= 3 else in_words(dtypes)


def in_words(dtypes):
    words, left = [], set(dtypes)
    for family, members in FAMILIES.items():
        if members <= left:
            words.append(family)
            left -= members
    return ", ".join(itertools.chain((dtype for dtype in DTYPES if dtype in left), words))


def support_page():
    groups = collections.defaultdict(list)
    for name in CALLS:
        groups[tuple(describe(supported_dtypes(name, kind)) for kind in ("cpu", "wgpu"))].append(
            name
        )
    sections = []
    for (cpu, wgpu), names in groups.items():
        heading = cpu if cpu == wgpu else f"{cpu} on cpu and cuda; {wgpu} on wgpu"
        listed = textwrap.fill(", ".join(f"`{name}`" for name in names), 100)
        sections.append(f"\n## Dtypes: {heading}\n\n{listed}\n")
    return f"""# What each device supports

{NOTICE}
The dtypes of the arrays that each operation takes, found by calling it; for `rng`, a generator,
those of the result. Any other dtype is a `TypeError`. A heading holds for cpu, cuda and wgpu unless
it says otherwise. On a wgpu adapter [without 64-bit types](devices.md#wgpu), 64-bit arithmetic is
an `nk.UnsupportedError`.
{"".join(sections)}"""


if __name__ == "__main__":
    for path, stub in stubs().items():
        (DOCS.parent / "python/numkern" / path).write_text(stub)
    (DOCS / "coverage.md").write_text(coverage_page(NOTICE))
    (DOCS / "numpy.md").write_text(numpy_page())
    (DOCS / "reference.md").write_text(reference_page())
    (DOCS / "support.md").write_text(support_page())
