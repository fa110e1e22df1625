"""Cross-entropy and its gradient."""

import numpy as np
import pytest
from support.compare import assert_close
from support.data import FLOATS, INTEGERS, sample
from support.layers import check_layer
from support.layouts import LAYOUTS, Placed, put

import numkern as nk

each_reduction = pytest.mark.parametrize("reduction", ["mean", "sum", "none"])


def problem(rows, classes, dtype="float32", label_dtype="int64"):
    labels = np.random.default_rng(1).integers(classes, size=rows).astype(label_dtype)
    return sample((rows, classes), dtype), labels


def check_loss(device, logits, labels, reduction="mean", **placing):
    __tracebackhide__ = True
    options = {"reduction": reduction} | placing
    loss = check_layer("cross_entropy", device, logits, labels, **options)
    dloss = sample(loss.shape, logits.dtype, 2)
    check_layer("cross_entropy_backward", device, dloss, logits, labels, **options)


@each_reduction
@pytest.mark.parametrize("dtype", FLOATS)
def test_loss(device, dtype, reduction):
    for home in (device, None) if device == "cpu" else (device,):
        check_loss(home, *problem(37, 10, dtype), reduction)


@pytest.mark.parametrize("shape", [(1, 5), (4, 1), (300, 129), (3, 5000)], ids=str)
def test_shape(device, shape):
    check_loss(device, *problem(*shape))


@each_reduction
def test_empty_batch(device, reduction):
    check_loss(device, *problem(0, 3), reduction)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_label_dtype(device, dtype):
    check_loss(device, *problem(37, 10, label_dtype=dtype))


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_strided_inputs(device, layout):
    check_loss(device, *problem(9, 7), "none", layout=layout)


@each_reduction
def test_scalar_dloss_and_out(device, reduction):
    logits, labels = problem(9, 7)
    options = {"reduction": reduction, "out_layout": "sliced"}
    out = np.ones(9 if reduction == "none" else (), np.float32)
    check_layer("cross_entropy", device, logits, labels, out=out, **options)
    check_layer("cross_entropy_backward", device, 0.5, logits, labels, out=logits, **options)


@each_reduction
def test_logits_of_higher_rank(device, reduction):
    labels = np.random.default_rng(1).integers(5, size=(3, 4, 6))
    check_loss(device, sample((3, 5, 4, 6)), labels, reduction)


WEIGHT = np.float32([0.5, 2, 0, 1, 3])
OPTIONS = {
    "weight": {"weight": WEIGHT},
    "ignore": {"ignore_index": 3},
    "smoothing": {"label_smoothing": 0.2},
    "all": {"weight": WEIGHT, "ignore_index": 3, "label_smoothing": 0.2},
}


@each_reduction
@pytest.mark.parametrize("options", OPTIONS)
def test_options(device, options, reduction):
    for home in (device, None) if device == "cpu" else (device,):
        check_layer("cross_entropy", home, *problem(37, 5), reduction=reduction, **OPTIONS[options])


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("options", [{}, OPTIONS["all"]], ids=["plain", "all"])
def test_axis(device, axis, options):
    logits = np.moveaxis(sample((5, 3, 4)), 0, axis)
    labels = np.random.default_rng(1).integers(5, size=(3, 4))
    placing = {"out": np.ones((3, 4), np.float32), "out_layout": "sliced"}
    check_layer("cross_entropy", device, logits, labels, axis=axis, **options)
    check_layer(
        "cross_entropy", device, logits, labels, axis=axis, reduction="none", **options, **placing
    )


@each_reduction
def test_ignored_rows_may_hold_anything(device, reduction):
    logits, labels = problem(4, 5)
    logits[1], labels[1] = np.nan, -100
    options = {"ignore_index": -100, "label_smoothing": 0.1, "reduction": reduction}
    check_layer("cross_entropy", device, logits, labels, **options)
    check_layer("cross_entropy", device, logits, np.full(4, -100), **options)


def test_only_the_ignored_label_may_be_out_of_range(device):
    with pytest.raises(ValueError, match=r"label.*-1\b"):
        nk.nn.cross_entropy(put(sample((2, 5)), device), [-100, -1], ignore_index=-100).numpy()


def test_float16_weighted_mean_whose_sums_overflow(device):
    logits = put(np.tile(np.float16([0, 100]), (1000, 1)), device)
    loss = nk.nn.cross_entropy(logits, [0] * 1000, weight=[1000, 1])
    assert loss.dtype == np.float16
    assert_close(loss, 100)


def test_extreme_logits(device):
    inf, nan = np.inf, np.nan
    rows = [[1000, 0, -1000], [0, -inf, 1], [-inf, 0, 1], [0, nan, 1], [-inf] * 3, [0, inf, 1]]
    check_loss(device, np.float32(rows), np.array([2, 0, 0, 0, 0, 0]), "none")


def test_large_offset_costs_no_accuracy(device):
    logits, labels = problem(37, 10)
    check_loss(device, logits + 10000, labels, "none")


def test_float16_mean_whose_sum_overflows(device):
    logits = put(np.tile(np.float16([0, 100]), (1000, 1)), device)
    assert_close(nk.nn.cross_entropy(logits, [0] * 1000), 100)


@pytest.mark.parametrize(
    "label", [np.int64(7), np.int64(-1), np.int32(-100), np.int64(2**32), np.uint8(255)], ids=repr
)
@pytest.mark.parametrize("backward", [False, True], ids=["forward", "backward"])
def test_label_out_of_range(device, label, backward):
    values, labels = problem(9, 7, label_dtype=label.dtype)
    good = put(labels, device)
    labels[4] = label
    logits, out = put(values, device), Placed(np.ones((9, 7) if backward else (), "f"), device)

    def call(labels):
        if backward:
            return nk.nn.cross_entropy_backward(1, logits, labels, out=out.array).numpy()
        return nk.nn.cross_entropy(logits, labels, out=out.array).numpy()

    with pytest.raises(ValueError, match=rf"label.*{label}\b.*\b7\b"):
        call(put(labels, device))
    if device == "cpu":
        out.assert_unchanged("cross_entropy")
    out.assert_guard_intact("cross_entropy")
    assert np.isfinite(call(good)).all()
