"""The kernels' polynomials are those that the scripts fit."""

import runpy
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.mark.parametrize(
    ("script", "count"), [("fit_polynomials.py", 3), ("fit_special_functions.py", 1)]
)
def test_the_files_are_as_the_script_writes_them(monkeypatch, script, count):
    monkeypatch.syspath_prepend(SCRIPTS)
    sources = runpy.run_path(str(SCRIPTS / script))["sources"]()
    assert len(sources) == count
    for path, text in sources.items():
        assert path.read_text() == text, f"{path.name} is out of date: run {script}"
