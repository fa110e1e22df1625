"""The kernels' polynomials are those that scripts/fit_polynomials.py fits."""

import runpy
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts/fit_polynomials.py"


def test_the_files_are_as_the_script_writes_them():
    sources = runpy.run_path(str(SCRIPT))["sources"]()
    assert len(sources) == 3
    for path, text in sources.items():
        assert path.read_text() == text, f"{path.name} is out of date: run {SCRIPT.name}"
