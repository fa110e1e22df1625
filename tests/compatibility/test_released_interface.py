"""Release 0.1's names, signatures and command-line flags are all still there."""

import re
from pathlib import Path

import pytest
from public_interface import flags_of, members, scopes, serves, signature_of

ROOT = Path(__file__).parents[2]
RELEASE = Path(__file__).with_name("release_0_1")
NAMES = re.findall(r"^(\S+) (\w+)(.*)", (RELEASE / "names.txt").read_text(), re.MULTILINE)
FLAGS = dict(line.split(" ", 1) for line in (RELEASE / "flags.txt").read_text().splitlines())


@pytest.mark.parametrize("label", sorted({label for label, _, _ in NAMES}))
def test_names_and_signatures(label):
    scope, broken = scopes()[label], []
    for name, old in (row[1:] for row in NAMES if row[0] == label):
        if name not in members(scope):
            broken.append(f"{name} is gone")
        elif old and not ((new := signature_of(scope, name)) and serves(new, old)):
            broken.append(f"{name}{old} became {name}{new}")
    assert broken == []


@pytest.mark.parametrize("script", FLAGS)
def test_flags(script):
    if "dask" in script:
        pytest.importorskip("distributed")
    assert set(FLAGS[script].split()) - flags_of(ROOT / script) == set()


@pytest.mark.parametrize(
    ("new", "is_fine"),
    [
        ("(x, /, axis=0, k=1, *, dtype=None, out=None)", True),
        ("(renamed=None, axis=0, k=1, out=None, dtype=None, *, where=True, **more)", True),
        ("(x, /, k=1, axis=0, *, dtype=None, out=None)", False),
        ("(x, /, axes=0, k=1, *, dtype=None, out=None)", False),
        ("(x, /, axis=-1, k=1, *, dtype=None, out=None)", False),
        ("(x, /, axis, k=1, *, dtype=None, out=None)", False),
        ("(x, axis=0, /, k=1, *, dtype=None, out=None)", False),
        ("(x, /, axis=0, *, k=1, dtype=None, out=None)", False),
        ("(x, /, axis=0, k=1, *, dtype=None)", False),
        ("(x, /, axis=0, k=1, *, dtype=None, out=None, where)", False),
    ],
)
def test_the_rule_for_signatures(new, is_fine):
    assert serves(new, "(x, /, axis=0, k=1, *, dtype=None, out=None)") == is_fine


def test_the_rule_for_variadic_signatures():
    assert serves("(*axes, copy=None)", "(*shape)")
    assert not serves("(first=None, *shape)", "(*shape)")
    assert not serves("(shape=None)", "(*shape)")
