"""The README and the manual: examples run, links lead somewhere, generated pages are current."""

import re
from pathlib import Path

import pytest
from support.generated_pages import (
    CALLS,
    DOCS,
    NOTICE,
    describe,
    numpy_page,
    reference_page,
    supported_dtypes,
)
from support.generated_stubs import stubs
from support.numpy_names import coverage_page
from support.process import run_interpreter

import numkern as nk

PAGES = {page.name: page for page in [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]}


def examples_of(name):
    return re.findall(r"^```python\n(.*?)^```", PAGES[name].read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", [name for name in PAGES if examples_of(name)])
def test_examples_run_in_order(name, tmp_path, monkeypatch):
    script = tmp_path / "page.py"
    script.write_text("\n".join(examples_of(name)))
    if "import dask" in script.read_text():
        pytest.importorskip("dask")
    monkeypatch.chdir(tmp_path)
    done = run_interpreter(script)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = PAGES[name]
    for path, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES["README.md"].read_text()))
    assert listed == set(PAGES) - {"README.md"}


def test_reference_is_current():
    assert PAGES["reference.md"].read_text() == reference_page(), "run `make docs`"


def test_table_of_numpy_functions_is_current():
    assert PAGES["numpy.md"].read_text() == numpy_page(), "run `make docs`"


def test_coverage_is_current():
    assert PAGES["coverage.md"].read_text() == coverage_page(NOTICE), "run `make docs`"


def test_stubs_are_current():
    for path, stub in stubs().items():
        assert (Path(nk.__file__).parent / path).read_text() == stub, "run `make docs`"


@pytest.mark.parametrize("name", CALLS)
def test_support_table_is_current(device, name):
    if device == "wgpu":
        # The table is for adapters that can do this; conftest.py lets the others off.
        nk.ones(1, dtype=nk.int64, device=device).astype(nk.float64).sum()
    sections = PAGES["support.md"].read_text().split("## Dtypes: ")[1:]
    headings = [section.partition("\n")[0] for section in sections if f"`{name}`" in section]
    columns = [text.removesuffix(" on wgpu").split(" on cpu and cuda; ") for text in headings]
    stated = [both[-1 if device == "wgpu" else 0] for both in columns]
    assert stated == [describe(supported_dtypes(name, device))], "run `make docs`"
