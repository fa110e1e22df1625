# Written by `make docs`.
# ruff: noqa
# fmt: off

from ._functions.fourier import fft as fft
from ._functions.fourier import fft2 as fft2
from ._functions.fourier import fftfreq as fftfreq
from ._functions.fourier import fftn as fftn
from ._functions.fourier import fftshift as fftshift
from ._functions.fourier import hfft as hfft
from ._functions.fourier import ifft as ifft
from ._functions.fourier import ifft2 as ifft2
from ._functions.fourier import ifftn as ifftn
from ._functions.fourier import ifftshift as ifftshift
from ._functions.fourier import ihfft as ihfft
from ._functions.fourier import irfft as irfft
from ._functions.fourier import irfft2 as irfft2
from ._functions.fourier import irfftn as irfftn
from ._functions.fourier import rfft as rfft
from ._functions.fourier import rfft2 as rfft2
from ._functions.fourier import rfftfreq as rfftfreq
from ._functions.fourier import rfftn as rfftn

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]
