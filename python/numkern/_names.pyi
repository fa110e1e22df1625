# Written by `make docs`.
# ruff: noqa
# fmt: off

from ._functions.reductions import all as all
from ._functions.elementwise import allclose as allclose
from ._functions.reductions import max as amax
from ._functions.reductions import min as amin
from ._functions.elementwise import angle as angle
from ._functions.reductions import any as any
from ._functions.joining import append as append
from ._functions.applying import apply_over_axes as apply_over_axes
from ._core import arange as arange
from ._functions.reductions import argmax as argmax
from ._functions.reductions import argmin as argmin
from ._functions.sorting import argpartition as argpartition
from ._functions.sorting import argsort as argsort
from ._functions.selecting import argwhere as argwhere
from ._functions.elementwise import round as around
from ._functions.elementwise import array_equal as array_equal
from ._functions.elementwise import array_equiv as array_equiv
from ._functions.rearranging import array_split as array_split
from ._functions.creation import asarray as asarray
from ._functions.creation import astype as astype
from ._functions.shapes import atleast_1d as atleast_1d
from ._functions.shapes import atleast_2d as atleast_2d
from ._functions.shapes import atleast_3d as atleast_3d
from ._functions.moments import average as average
from ._functions.accumulating import bincount as bincount
from ._functions.editing import block as block
from ._functions.shapes import broadcast_arrays as broadcast_arrays
from ._functions.shapes import broadcast_shapes as broadcast_shapes
from ._functions.shapes import broadcast_to as broadcast_to
from ._functions.shapes import can_cast as can_cast
from ._functions.selecting import choose as choose
from ._functions.elementwise import clip as clip
from ._core import clip_mask as clip_mask
from ._functions.joining import column_stack as column_stack
from ._functions.shapes import common_type as common_type
from ._functions.selecting import compress as compress
from ._functions.joining import concat as concat
from ._functions.joining import concat as concatenate
from ._functions.convolutions import convolve as convolve
from ._functions.creation import copy as copy
from ._functions.creation import copyto as copyto
from ._functions.moments import corrcoef as corrcoef
from ._functions.convolutions import correlate as correlate
from ._functions.reductions import count_nonzero as count_nonzero
from ._functions.moments import cov as cov
from ._functions.products import cross as cross
from ._functions.accumulating import cumprod as cumprod
from ._functions.reductions import cumsum as cumsum
from ._functions.accumulating import cumulative_prod as cumulative_prod
from ._functions.reductions import cumulative_sum as cumulative_sum
from ._functions.selecting import delete as delete
from ._functions.rearranging import diag as diag
from ._functions.grids import diag_indices_from as diag_indices_from
from ._functions.editing import diagflat as diagflat
from ._functions.views import diagonal as diagonal
from ._functions.elementwise import diff as diff
from ._functions.histograms import digitize as digitize
from ._functions.special import divmod as divmod
from ._functions.products import dot as dot
from ._functions.rearranging import dsplit as dsplit
from ._functions.joining import dstack as dstack
from ._functions.calculus import ediff1d as ediff1d
from ._functions.einsum import einsum as einsum
from ._functions.einsum import einsum_path as einsum_path
from ._core import empty as empty
from ._functions.creation import empty_like as empty_like
from ._core import erf as erf
from ._functions.shapes import expand_dims as expand_dims
from ._functions.selecting import extract as extract
from ._functions.creation import eye as eye
from ._functions.assigning import fill_diagonal as fill_diagonal
from ._functions.dtypes import finfo as finfo
from ._functions.elementwise import fix as fix
from ._functions.selecting import flatnonzero as flatnonzero
from ._functions.shapes import flip as flip
from ._functions.shapes import fliplr as fliplr
from ._functions.shapes import flipud as flipud
from ._functions.special import frexp as frexp
from ._core import full as full
from ._functions.creation import full_like as full_like
from ._core import gelu as gelu
from ._functions.grids import geomspace as geomspace
from ._functions.calculus import gradient as gradient
from ._functions.histograms import histogram as histogram
from ._functions.histograms import histogram2d as histogram2d
from ._functions.histograms import histogram_bin_edges as histogram_bin_edges
from ._functions.histograms import histogramdd as histogramdd
from ._functions.rearranging import hsplit as hsplit
from ._functions.joining import hstack as hstack
from ._functions.special import i0 as i0
from ._functions.dtypes import iinfo as iinfo
from ._functions.elementwise import imag as imag
from ._functions.products import inner as inner
from ._functions.selecting import insert as insert
from ._functions.calculus import interp as interp
from ._functions.sets import intersect1d as intersect1d
from ._functions.elementwise import isclose as isclose
from ._functions.complex_arrays import iscomplex as iscomplex
from ._functions.shapes import iscomplexobj as iscomplexobj
from ._functions.dtypes import isdtype as isdtype
from ._functions.sets import isin as isin
from ._functions.elementwise import isneginf as isneginf
from ._functions.elementwise import isposinf as isposinf
from ._functions.complex_arrays import isreal as isreal
from ._functions.shapes import isrealobj as isrealobj
from ._functions.grids import ix_ as ix_
from ._functions.products import kron as kron
from ._functions.sorting import lexsort as lexsort
from ._functions.creation import linspace as linspace
from ._functions.elementwise import log as log
from ._core import log_softmax as log_softmax
from ._functions.grids import logspace as logspace
from ._functions.reductions import logsumexp as logsumexp
from ._functions.products import matmul as matmul
from ._functions.shapes import matrix_transpose as matrix_transpose
from ._functions.products import matvec as matvec
from ._functions.reductions import max as max
from ._functions.overlap import may_share_memory as may_share_memory
from ._functions.moments import mean as mean
from ._functions.quantiles import median as median
from ._functions.joining import meshgrid as meshgrid
from ._functions.reductions import min as min
from ._functions.shapes import min_scalar_type as min_scalar_type
from ._functions.special import modf as modf
from ._functions.shapes import moveaxis as moveaxis
from ._functions.elementwise import nan_to_num as nan_to_num
from ._functions.nans import nanargmax as nanargmax
from ._functions.nans import nanargmin as nanargmin
from ._functions.nans import nancumprod as nancumprod
from ._functions.nans import nancumsum as nancumsum
from ._functions.nans import nanmax as nanmax
from ._functions.nans import nanmean as nanmean
from ._functions.quantiles import nanmedian as nanmedian
from ._functions.nans import nanmin as nanmin
from ._functions.quantiles import nanpercentile as nanpercentile
from ._functions.nans import nanprod as nanprod
from ._functions.quantiles import nanquantile as nanquantile
from ._functions.nans import nanstd as nanstd
from ._functions.nans import nansum as nansum
from ._functions.nans import nanvar as nanvar
from ._functions.shapes import ndim as ndim
from ._functions.selecting import nonzero as nonzero
from ._core import ones as ones
from ._functions.creation import ones_like as ones_like
from ._functions.products import outer as outer
from ._functions.bits import packbits as packbits
from ._functions.rearranging import pad as pad
from ._functions.sorting import partition as partition
from ._functions.quantiles import percentile as percentile
from ._functions.shapes import permute_dims as permute_dims
from ._functions.applying import piecewise as piecewise
from ._functions.assigning import place as place
from ._functions.polynomials import poly as poly
from ._functions.polynomials import polyadd as polyadd
from ._functions.polynomials import polyder as polyder
from ._functions.polynomials import polydiv as polydiv
from ._functions.polynomials import polyfit as polyfit
from ._functions.polynomials import polyint as polyint
from ._functions.polynomials import polymul as polymul
from ._functions.polynomials import polysub as polysub
from ._functions.calculus import polyval as polyval
from ._functions.reductions import prod as prod
from ._functions.reductions import ptp as ptp
from ._functions.assigning import put as put
from ._functions.assigning import put_along_axis as put_along_axis
from ._functions.assigning import putmask as putmask
from ._functions.quantiles import quantile as quantile
from ._functions.shapes import ravel as ravel
from ._functions.positions import ravel_multi_index as ravel_multi_index
from ._functions.elementwise import real as real
from ._functions.complex_arrays import real_if_close as real_if_close
from ._core import relu as relu
from ._core import relu_mask as relu_mask
from ._functions.joining import repeat as repeat
from ._functions.shapes import reshape as reshape
from ._functions.editing import resize as resize
from ._functions.shapes import result_type as result_type
from ._functions.rearranging import roll as roll
from ._functions.shapes import rollaxis as rollaxis
from ._functions.polynomials import roots as roots
from ._functions.shapes import rot90 as rot90
from ._functions.elementwise import round as round
from ._functions.sorting import searchsorted as searchsorted
from ._functions.selecting import select as select
from ._functions.sets import setdiff1d as setdiff1d
from ._functions.sets import setxor1d as setxor1d
from ._functions.shapes import shape as shape
from ._functions.overlap import shares_memory as shares_memory
from ._core import sigmoid as sigmoid
from ._functions.special import sinc as sinc
from ._functions.shapes import size as size
from ._functions.views import sliding_window_view as sliding_window_view
from ._core import softmax as softmax
from ._core import softmax_backward as softmax_backward
from ._functions.sorting import sort as sort
from ._functions.sorting import sort_complex as sort_complex
from ._functions.rearranging import split as split
from ._functions.shapes import squeeze as squeeze
from ._functions.joining import stack as stack
from ._functions.moments import std as std
from ._functions.reductions import sum as sum
from ._functions.shapes import swapaxes as swapaxes
from ._functions.joining import take as take
from ._functions.selecting import take_along_axis as take_along_axis
from ._functions.products import tensordot as tensordot
from ._functions.joining import tile as tile
from ._functions.sorting import top_k as top_k
from ._functions.shapes import permute_dims as transpose
from ._functions.calculus import trapezoid as trapezoid
from ._functions.rearranging import tril as tril
from ._functions.grids import tril_indices_from as tril_indices_from
from ._functions.editing import trim_zeros as trim_zeros
from ._functions.rearranging import triu as triu
from ._functions.grids import triu_indices_from as triu_indices_from
from ._functions.sets import union1d as union1d
from ._functions.sets import unique as unique
from ._functions.sets import unique_all as unique_all
from ._functions.sets import unique_counts as unique_counts
from ._functions.sets import unique_inverse as unique_inverse
from ._functions.sets import unique_values as unique_values
from ._functions.bits import unpackbits as unpackbits
from ._functions.positions import unravel_index as unravel_index
from ._functions.shapes import unstack as unstack
from ._functions.calculus import unwrap as unwrap
from ._functions.polynomials import vander as vander
from ._functions.moments import var as var
from ._functions.products import vdot as vdot
from ._functions.products import vecdot as vecdot
from ._functions.products import vecmat as vecmat
from ._functions.rearranging import vsplit as vsplit
from ._functions.joining import vstack as vstack
from ._functions.elementwise import where as where
from ._core import zeros as zeros
from ._functions.creation import zeros_like as zeros_like
from ._dispatch import types as _types

abs: _types.UnaryUfunc
acos: _types.UnaryUfunc
acosh: _types.UnaryUfunc
add: _types.BinaryUfunc
asin: _types.UnaryUfunc
asinh: _types.UnaryUfunc
atan: _types.UnaryUfunc
atan2: _types.BinaryUfunc
atanh: _types.UnaryUfunc
bitwise_and: _types.BinaryUfunc
bitwise_count: _types.UnaryUfunc
bitwise_invert: _types.UnaryUfunc
bitwise_left_shift: _types.BinaryUfunc
bitwise_or: _types.BinaryUfunc
bitwise_right_shift: _types.BinaryUfunc
bitwise_xor: _types.BinaryUfunc
cbrt: _types.UnaryUfunc
ceil: _types.UnaryUfunc
conj: _types.UnaryUfunc
conjugate: _types.UnaryUfunc
copysign: _types.BinaryUfunc
cos: _types.UnaryUfunc
cosh: _types.UnaryUfunc
deg2rad: _types.UnaryUfunc
degrees: _types.UnaryUfunc
divide: _types.BinaryUfunc
equal: _types.BinaryUfunc
exp: _types.UnaryUfunc
exp2: _types.UnaryUfunc
expm1: _types.UnaryUfunc
fabs: _types.UnaryUfunc
float_power: _types.BinaryUfunc
floor: _types.UnaryUfunc
floor_divide: _types.BinaryUfunc
fmax: _types.BinaryUfunc
fmin: _types.BinaryUfunc
fmod: _types.BinaryUfunc
gcd: _types.BinaryUfunc
greater: _types.BinaryUfunc
greater_equal: _types.BinaryUfunc
heaviside: _types.BinaryUfunc
hypot: _types.BinaryUfunc
isfinite: _types.UnaryUfunc
isinf: _types.UnaryUfunc
isnan: _types.UnaryUfunc
lcm: _types.BinaryUfunc
ldexp: _types.BinaryUfunc
less: _types.BinaryUfunc
less_equal: _types.BinaryUfunc
log10: _types.UnaryUfunc
log1p: _types.UnaryUfunc
log2: _types.UnaryUfunc
logaddexp: _types.BinaryUfunc
logaddexp2: _types.BinaryUfunc
logical_and: _types.BinaryUfunc
logical_not: _types.UnaryUfunc
logical_or: _types.BinaryUfunc
logical_xor: _types.BinaryUfunc
maximum: _types.BinaryUfunc
minimum: _types.BinaryUfunc
multiply: _types.BinaryUfunc
negative: _types.UnaryUfunc
nextafter: _types.BinaryUfunc
not_equal: _types.BinaryUfunc
positive: _types.UnaryUfunc
pow: _types.BinaryUfunc
rad2deg: _types.UnaryUfunc
radians: _types.UnaryUfunc
reciprocal: _types.UnaryUfunc
remainder: _types.BinaryUfunc
rint: _types.UnaryUfunc
sign: _types.UnaryUfunc
signbit: _types.UnaryUfunc
sin: _types.UnaryUfunc
sinh: _types.UnaryUfunc
spacing: _types.UnaryUfunc
sqrt: _types.UnaryUfunc
square: _types.UnaryUfunc
subtract: _types.BinaryUfunc
tan: _types.UnaryUfunc
tanh: _types.UnaryUfunc
trunc: _types.UnaryUfunc

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "all",
    "allclose",
    "amax",
    "amin",
    "angle",
    "any",
    "append",
    "apply_over_axes",
    "arange",
    "argmax",
    "argmin",
    "argpartition",
    "argsort",
    "argwhere",
    "around",
    "array_equal",
    "array_equiv",
    "array_split",
    "asarray",
    "asin",
    "asinh",
    "astype",
    "atan",
    "atan2",
    "atanh",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "average",
    "bincount",
    "bitwise_and",
    "bitwise_count",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "block",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "can_cast",
    "cbrt",
    "ceil",
    "choose",
    "clip",
    "clip_mask",
    "column_stack",
    "common_type",
    "compress",
    "concat",
    "concatenate",
    "conj",
    "conjugate",
    "convolve",
    "copy",
    "copysign",
    "copyto",
    "corrcoef",
    "correlate",
    "cos",
    "cosh",
    "count_nonzero",
    "cov",
    "cross",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "deg2rad",
    "degrees",
    "delete",
    "diag",
    "diag_indices_from",
    "diagflat",
    "diagonal",
    "diff",
    "digitize",
    "divide",
    "divmod",
    "dot",
    "dsplit",
    "dstack",
    "ediff1d",
    "einsum",
    "einsum_path",
    "empty",
    "empty_like",
    "equal",
    "erf",
    "exp",
    "exp2",
    "expand_dims",
    "expm1",
    "extract",
    "eye",
    "fabs",
    "fill_diagonal",
    "finfo",
    "fix",
    "flatnonzero",
    "flip",
    "fliplr",
    "flipud",
    "float_power",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frexp",
    "full",
    "full_like",
    "gcd",
    "gelu",
    "geomspace",
    "gradient",
    "greater",
    "greater_equal",
    "heaviside",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogramdd",
    "hsplit",
    "hstack",
    "hypot",
    "i0",
    "iinfo",
    "imag",
    "inner",
    "insert",
    "interp",
    "intersect1d",
    "isclose",
    "iscomplex",
    "iscomplexobj",
    "isdtype",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "isrealobj",
    "ix_",
    "kron",
    "lcm",
    "ldexp",
    "less",
    "less_equal",
    "lexsort",
    "linspace",
    "log",
    "log10",
    "log1p",
    "log2",
    "log_softmax",
    "logaddexp",
    "logaddexp2",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logspace",
    "logsumexp",
    "matmul",
    "matrix_transpose",
    "matvec",
    "max",
    "maximum",
    "may_share_memory",
    "mean",
    "median",
    "meshgrid",
    "min",
    "min_scalar_type",
    "minimum",
    "modf",
    "moveaxis",
    "multiply",
    "nan_to_num",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanpercentile",
    "nanprod",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "ndim",
    "negative",
    "nextafter",
    "nonzero",
    "not_equal",
    "ones",
    "ones_like",
    "outer",
    "packbits",
    "pad",
    "partition",
    "percentile",
    "permute_dims",
    "piecewise",
    "place",
    "poly",
    "polyadd",
    "polyder",
    "polydiv",
    "polyfit",
    "polyint",
    "polymul",
    "polysub",
    "polyval",
    "positive",
    "pow",
    "prod",
    "ptp",
    "put",
    "put_along_axis",
    "putmask",
    "quantile",
    "rad2deg",
    "radians",
    "ravel",
    "ravel_multi_index",
    "real",
    "real_if_close",
    "reciprocal",
    "relu",
    "relu_mask",
    "remainder",
    "repeat",
    "reshape",
    "resize",
    "result_type",
    "rint",
    "roll",
    "rollaxis",
    "roots",
    "rot90",
    "round",
    "searchsorted",
    "select",
    "setdiff1d",
    "setxor1d",
    "shape",
    "shares_memory",
    "sigmoid",
    "sign",
    "signbit",
    "sin",
    "sinc",
    "sinh",
    "size",
    "sliding_window_view",
    "softmax",
    "softmax_backward",
    "sort",
    "sort_complex",
    "spacing",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "subtract",
    "sum",
    "swapaxes",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tensordot",
    "tile",
    "top_k",
    "transpose",
    "trapezoid",
    "tril",
    "tril_indices_from",
    "trim_zeros",
    "triu",
    "triu_indices_from",
    "trunc",
    "union1d",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "unpackbits",
    "unravel_index",
    "unstack",
    "unwrap",
    "vander",
    "var",
    "vdot",
    "vecdot",
    "vecmat",
    "vsplit",
    "vstack",
    "where",
    "zeros",
    "zeros_like",
]
