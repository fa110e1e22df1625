"""The example that recovers a conductivity."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from PIL import Image

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "heat_inverse.py")


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [EXAMPLE, *map(str, arguments)])
    runpy.run_path(EXAMPLE, run_name="__main__")


def test_it_recovers_the_conductivity(device, monkeypatch, capsys, tmp_path):
    picture = tmp_path / "plates.png"
    run(monkeypatch, "--device", device, "--side", 24, "--iterations", 15, "--plot", picture)
    printed = capsys.readouterr().out
    before, after = map(float, re.search(r"from ([\d.]+)% to ([\d.]+)%", printed).groups())
    assert f"on {device}" in printed
    assert after < before / 5
    with Image.open(picture) as image:
        assert len(image.getcolors(1 << 24)) > 100


@pytest.mark.parametrize(
    ("option", "value", "words"), [("--device", "abacus", "abacus"), ("--side", 3, "at least")]
)
def test_bad_options_are_named(monkeypatch, capsys, option, value, words):
    with pytest.raises(SystemExit, match="2"):
        run(monkeypatch, option, value)
    assert words in capsys.readouterr().err
