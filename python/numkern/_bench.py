"""The command numkern-bench. The program itself lies beside the library that it links to."""

import os
import subprocess
import sys
from pathlib import Path

from . import _core


def main() -> int:
    program = Path(_core.__file__).with_name("numkern-bench")
    if sys.platform == "win32":
        # There, execv would return to the shell at once.
        return subprocess.call([program, *sys.argv[1:]])
    os.execv(program, ["numkern-bench", *sys.argv[1:]])
