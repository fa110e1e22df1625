"""Where NumPy gives a scalar, `+=` on our result must leave its aliases alone too."""

import numpy as np
import pytest
from support.agreement import agrees

X = np.float32([3, 1, 4, 2])


@pytest.mark.parametrize(
    "line",
    [
        "np.nanmax(x)",
        "np.nanmin(x, initial=0)",
        "np.max(x[:0], initial=1)",
        "np.average(x, returned=True)[1]",
        "np.average(x, weights=[1, 1, 1, 1], returned=True)[1]",
        "np.var(x.astype(np.float16), dtype=np.float32)",
        "np.vecdot(x, x)",
        "np.inner(x, x)",
        "np.fmax(x[0], 1)",
        "np.positive(x[0])",
        "np.nan_to_num(x[0])",
        # NumPy's is a 0-d array.
        "np.cov(x, dtype=np.float32)",
    ],
)
def test_an_alias_changes_only_if_numpys_does(device, line):
    result_of = eval(f"lambda x: {line}")

    def change(x):
        result = alias = result_of(x)
        result += 1
        return result - alias

    agrees(device, change, X)
