"""Runs code in a fresh interpreter, for what belongs to a whole process."""

import os
import subprocess
import sys
import textwrap

SECONDS_UNTIL_HUNG = 300


def run_interpreter(*arguments, **environment):
    """A variable set to None is removed."""
    variables = {
        key: value for key, value in (os.environ | environment).items() if value is not None
    }
    return subprocess.run(
        [sys.executable, *arguments],
        env=variables,
        capture_output=True,
        text=True,
        timeout=SECONDS_UNTIL_HUNG,
        check=False,
    )


def run_python(code, **environment):
    """What `code` prints, with `np` and `nk` imported. It must succeed and leave stderr empty."""
    source = "import numpy as np\nimport numkern as nk\n" + textwrap.dedent(code)
    done = run_interpreter("-W", "ignore::DeprecationWarning", "-c", source, **environment)
    assert (done.returncode, done.stderr) == (0, ""), f"status {done.returncode}\n{done.stderr}"
    return done.stdout.strip()
