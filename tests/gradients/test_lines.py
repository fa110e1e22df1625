"""Every expression of the table of NumPy code has the right gradient, or is refused."""

import ast

import numpy as np
import pytest
import scipy
from support.gradients import check_gradients
from support.numpy_lines import LINES, OPERANDS

# Away from the ties and the kinks that whole numbers would meet.
GENERIC = {
    name: np.asarray(x + np.random.default_rng(seed).uniform(0.05, 0.45, x.shape))
    for seed, (name, x) in enumerate(OPERANDS.items())
    if x.dtype.kind == "f"
}
# The values leave for Python, for bytes, or for NumPy's own code.
REFUSED = (
    *(".item(", ".tolist(", ".tobytes(", "a.view('", "a.view(np", "a.T.getfield(", "a.setfield("),
    *("share_memory(", "shares_memory(", "None, m[:3]", "(w, None)", "divide.at"),
)
# Rounding hides a difference: in float32, or beside a far larger number. NumPy refuses the last.
UNMEASURABLE = (
    "o, dtype=np.float32",
    "False, 'f4'",
    "2 ** 22",
    "np.nan_to_num(n)",
    "n, copy=",
    "s.view(",
)


def expressions(line):
    """Those that use a float operand: as text, as a function of those, and its arguments."""
    body = ast.parse(line, mode="eval").body
    for item in body.elts if isinstance(body, ast.Tuple) else [body]:
        names = {node.id for node in ast.walk(item) if isinstance(node, ast.Name)}
        floats, used = sorted(names & GENERIC.keys()), sorted(names & OPERANDS.keys())
        text = ast.unparse(item)
        if not floats or text in floats or any(part in text for part in UNMEASURABLE):
            continue
        # The operands are results too, since it may write to them.
        copies = "".join(f"{x} = np.array(given['{x}']); " for x in used if x not in floats)
        scope = {"np": np, "scipy": scipy, "given": OPERANDS}
        exec(f"def f({', '.join(floats)}): {copies}return {text}, {', '.join(used)}", scope)
        yield text, scope["f"], [GENERIC[name] for name in floats]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("line", LINES)
def test_line(line):
    for text, function, arguments in expressions(line):
        if any(part in text for part in REFUSED):
            with pytest.raises(TypeError, match=r"stop_gradient.*custom_vjp"):
                check_gradients(function, *arguments)
        else:
            check_gradients(function, *arguments, what=text)
