"""Runs scikit-learn's check of array API support, values too, on each estimator that declares it.

SCIPY_ARRAY_API=1 python tests/support/sklearn_checks.py DEVICE [ESTIMATOR ...]
"""

import inspect
import sys
import traceback
import warnings
from types import SimpleNamespace

import numpy as np
import sklearn
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import LabelBinarizer, LabelEncoder
from sklearn.utils import get_tags
from sklearn.utils._test_common.instance_generator import _tested_estimators
from sklearn.utils._testing import assert_allclose
from sklearn.utils.estimator_checks import check_array_api_input

import numkern as nk


def declaring_support():
    for estimator in _tested_estimators():
        if type(estimator) is PCA:
            # The check's data have rank 8, and further components would be arbitrary.
            estimator.set_params(n_components=5)
        if get_tags(estimator).array_api_support:
            yield estimator
    # It declares support only with this option.
    yield GaussianMixture(2, init_params="random", covariance_type="diag")


def check_labels(estimator, device):
    """The common check passes two arrays to fit(), and this takes one."""
    labels = nk.asarray([7, 3, 7, 9], device=device)
    with sklearn.config_context(array_api_dispatch=True):
        encoder = sklearn.clone(estimator).fit(labels)
        codes = encoder.transform(labels)
        assert np.array_equal(encoder.inverse_transform(codes), labels)
    expected = sklearn.clone(estimator).fit_transform(labels.numpy())
    assert (codes.device, codes.tolist()) == (labels.device, expected.tolist())


def check_discriminants(estimator, device, dtype):
    """Its directions are singular vectors, whose signs differ between cuSOLVER and LAPACK."""
    x, y = make_classification(30, 10, random_state=42)
    x = x.astype(dtype)
    expected = sklearn.clone(estimator).fit(x, y)
    with sklearn.config_context(array_api_dispatch=True):
        got = sklearn.clone(estimator).fit(*(nk.asarray(a, device=device) for a in (x, y)))
    for name, unsigned in (("coef_", False), ("intercept_", False), ("scalings_", True)):
        pair = getattr(got, name).numpy(), getattr(expected, name)
        assert_allclose(*(np.abs(pair) if unsigned else pair), atol=1000 * np.finfo(dtype).eps)


def check(estimator, device, dtype):
    if type(estimator) in (LabelBinarizer, LabelEncoder):
        check_labels(estimator, device)
        return
    has_signs = type(estimator) is LinearDiscriminantAnalysis and nk.Device(device).kind == "cuda"
    # From scikit-learn 1.10 on, the namespace and the device are one argument.
    is_one = "X_ns_and_device" in inspect.signature(check_array_api_input).parameters
    place = [SimpleNamespace(xp="numkern", device=device)] if is_one else ["numkern", device]
    options = {"dtype_name": dtype, "check_values": not has_signs, "check_sample_weight": True}
    check_array_api_input("", estimator, *place, **options)
    if has_signs:
        check_discriminants(estimator, device, dtype)


def main(device, *names):
    warnings.simplefilter("ignore")
    failures = 0
    for estimator in declaring_support():
        name = type(estimator).__name__
        for dtype in ("float32", "float64") if name in names or not names else ():
            try:
                check(estimator, device, dtype)
            except Exception:
                failures += 1
                print(name, dtype, "failed", traceback.format_exc())
            else:
                print(name, dtype, "passed")
    return failures


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
