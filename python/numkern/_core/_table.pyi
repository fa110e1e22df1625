# Written by `make docs`.
# ruff: noqa
# fmt: off

from . import _Binary, _Unary

abs: _Unary
negative: _Unary
sign: _Unary
square: _Unary
reciprocal: _Unary
sqrt: _Unary
exp: _Unary
expm1: _Unary
log1p: _Unary
log2: _Unary
log10: _Unary
erf: _Unary
sin: _Unary
cos: _Unary
tan: _Unary
asin: _Unary
acos: _Unary
atan: _Unary
sinh: _Unary
cosh: _Unary
tanh: _Unary
sigmoid: _Unary
floor: _Unary
ceil: _Unary
round: _Unary
trunc: _Unary
isnan: _Unary
isinf: _Unary
isfinite: _Unary
logical_not: _Unary
bitwise_invert: _Unary
add: _Binary
subtract: _Binary
multiply: _Binary
divide: _Binary
floor_divide: _Binary
remainder: _Binary
pow: _Binary
atan2: _Binary
hypot: _Binary
maximum: _Binary
minimum: _Binary
equal: _Binary
not_equal: _Binary
less: _Binary
less_equal: _Binary
greater: _Binary
greater_equal: _Binary
logical_and: _Binary
logical_or: _Binary
logical_xor: _Binary
bitwise_and: _Binary
bitwise_or: _Binary
bitwise_xor: _Binary
