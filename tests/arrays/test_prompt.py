"""help() and repr()."""

import inspect
import pydoc
import re
import sys

import numpy as np
import pytest
from support.layouts import put

import numkern as nk

# Only the library makes their instances.
WITHOUT_CONSTRUCTOR = (nk.Array, nk.random.Generator, nk.nn.DropoutState)


def public_objects(name, value):
    yield name, value
    if inspect.ismodule(value):
        members = [n for n in value.__all__ if n not in ("__version__", "newaxis")]
    elif inspect.isclass(value):
        fields = getattr(value, "__dataclass_fields__", ())
        members = [n for n in vars(value) if not n.startswith("_") and n not in fields]
    else:
        return
    for member in members:
        found = getattr(value, member)
        if not (inspect.isclass(found) and issubclass(found, np.generic)):
            yield from public_objects(f"{name}.{member}", found)


PUBLIC = dict(public_objects("nk", nk))


def test_the_walk_reaches_every_kind_of_name():
    expected = {"nk.exp", "nk.Array.shape", "nk.nn.conv2d", "nk.random.Generator.normal"}
    assert expected <= PUBLIC.keys()
    for module in filter(inspect.ismodule, PUBLIC.values()):
        # `import *` must work without ml_dtypes, so it leaves out bfloat16.
        listed = {*module.__all__, *["bfloat16"] * (module is nk)}
        assert {n for n in vars(module) if not n.startswith("_")} <= listed


def test_every_public_name_has_a_docstring():
    assert [name for name, value in PUBLIC.items() if not (value.__doc__ or "").strip()] == []


def test_help_shows_a_real_signature_for_every_callable():
    as_written = {}
    if sys.version_info >= (3, 14):
        import annotationlib

        as_written = {"annotation_format": annotationlib.Format.STRING}

    def is_shown(value):
        try:
            signature = inspect.signature(value, **as_written)
        except ValueError:
            return False
        text = pydoc.render_doc(value, renderer=pydoc.plaintext).replace("\n |", "\n")
        # Later Pythons wrap a long signature, and put no quotes round its annotations.
        is_there = re.sub(r"[\s'\"]", "", str(signature)) in re.sub(r"[\s'\"]", "", text)
        return is_there and not str(signature).endswith("*args, **kwargs)")

    callables = {
        name: value
        for name, value in PUBLIC.items()
        if callable(value)
        and value not in WITHOUT_CONSTRUCTOR
        and not (inspect.isclass(value) and issubclass(value, Exception))
    }
    assert [name for name, value in callables.items() if not is_shown(value)] == []


@pytest.mark.parametrize("shape", [(), (2, 3), (1001,), (7, 200), (8, 9, 15), (2, 700)], ids=str)
@pytest.mark.parametrize("options", [{}, {"edgeitems": 1, "threshold": 5}, {"threshold": 1200}])
def test_values_print_as_numpy_prints_them(device, shape, options):
    values = np.random.default_rng(0).standard_normal(shape, np.float32)
    x = put(values, device)
    with np.printoptions(**options):
        for ours, theirs in (x, values), (nk.flip(x.T), np.flip(values.T)):
            assert (str(ours), f"{ours}") == (str(theirs), f"{theirs}")
            elements = np.array2string(theirs, separator=", ", prefix="Array(")
            assert repr(ours).startswith(f"Array({elements}, ")
            assert repr(ours).endswith(f", dtype=float32, device='{x.device}')")


def test_repr_downloads_only_what_it_shows(gpu):
    x = nk.zeros((2000, 3000), dtype=nk.float32, device=gpu)
    with nk.profile() as profile:
        assert "shape=(2000, 3000)" in repr(x)
    assert [row.bytes for row in profile.rows if row.kernel == "download"] == [8 * 8 * 4]
    assert repr(nk.broadcast_to(x[0, 0], (10**6, 10**6))).count("0.") == 6 * 6
