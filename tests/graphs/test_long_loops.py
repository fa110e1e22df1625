"""Loops that unroll into thousands of nodes."""

import numpy as np
import pytest
from support.data import sample, whole_numbers
from support.graphs import check_compiled


def recurrence(a):
    for j in range(1, len(a)):
        a[j] += a[j - 1]
        a[j] /= 9


@pytest.mark.parametrize("shape", [(300,), (300, 5)], ids=["elements", "rows"])
def test_a_recurrence_fuses_several_steps_into_each_kernel(device, shape):
    graph = check_compiled(recurrence, device, sample(shape), tolerance=1e-6)
    assert graph.kernel_count <= 100


def test_cholesky_element_by_element(device):
    def cholesky(a):
        for i in range(len(a)):
            for j in range(i + 1):
                rest = a[i, j]
                for k in range(j):
                    rest = rest - a[i, k] * a[j, k]
                a[i, j] = np.sqrt(rest) if i == j else rest / a[j, j]

    check_compiled(cholesky, device, 6 * np.eye(6, dtype=np.float32) + 1, tolerance=1e-6)


def test_each_step_of_a_stencil_is_one_kernel(device):
    def jacobi(a, b):
        for _ in range(200):
            b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) % 11
            a[1:-1] = (b[:-2] + b[1:-1] + b[2:]) % 13

    a, b = (whole_numbers(40, "int32", seed=seed) for seed in (0, 1))
    check_compiled(jacobi, device, a, b, kernels=400)


def test_runge_kutta_into_a_path(device):
    def slope(y):
        return y * (1 - y)

    def integrate(path, h):
        for n in range(len(path) - 1):
            y = path[n]
            k1 = slope(y)
            k2 = slope(y + h / 2 * k1)
            k3 = slope(y + h / 2 * k2)
            k4 = slope(y + h * k3)
            path[n + 1] = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)

    graph = check_compiled(integrate, device, sample((12, 3)), 0.01, tolerance=1e-5)
    assert graph.kernel_count < 11


def test_many_temporaries_alive_at_once(device):
    def function(x):
        sums = [(x * (i + 2))[: 1 + i % 7].sum() for i in range(70)]
        return np.stack(sums[::-1])

    check_compiled(function, device, whole_numbers(9))
