"""Where NumPy has changed, numkern follows 2.4 or later, and an earlier version is no oracle."""

import re

import numpy as np

# The first version that agrees, what it changed, and a pattern for the ids of the tests.
CHANGES = [
    ("2.2.0", "trim_zeros", r"test_trim_zeros_of_matrices|test_errors_are_numpys.*trim_zeros"),
    ("2.2.0", "insert at a mask", r"np\.insert\(v, c\[0\]"),
    ("2.2.0", "matvec and vecmat", r"test_table_of_numpy_functions_is_current"),
    ("2.2.5", "from_dlpack", r"test_copy_on_request_is_writable"),
    ("2.3.0", "**", r"test_result_dtype\[\w+-(exponent5|exponent6-float16|2\.0-bool)"),
    ("2.3.0", "complex **", r"test_the_power_operators_shortcuts\[\w+--1\.0"),
    ("2.3.0", "special complex values", r"test_the_table_of_special_values_is_numpys"),
    ("2.3.5", "cond of complex matrices", r"test_as_numpy.*la\.cond\(batch, p\).*complex"),
    ("2.4.0", "corrcoef", r"test_parameters_are_in_numpys_order\[numpy\.corrcoef"),
]
NEW_IN_NUMPY_2_6 = ("minmax", "top_k")
STILL_TO_COME = [change for change in CHANGES if np.lib.NumpyVersion(np.__version__) < change[0]]


def why_no_oracle(test_id):
    for version, subject, pattern in STILL_TO_COME:
        if re.search(pattern, test_id):
            return f"they need the {subject} of NumPy {version}"
    return None
