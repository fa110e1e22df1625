"""The array functions, by family. Importing a family defines its names, spellings and methods."""

from . import (  # noqa: F401
    calculus,
    convolutions,
    creation,
    elementwise,
    formulas,
    histograms,
    joining,
    linalg,
    methods,
    moments,
    nans,
    products,
    quantiles,
    rearranging,
    reductions,
    shapes,
)
