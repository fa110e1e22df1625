"""DLPack capsules made and opened by hand, for what no real library will do on request."""

import ctypes as c

import numpy as np

VERSIONED = b"dltensor_versioned"
USED = b"used_dltensor_versioned"
READ_ONLY, IS_COPY = 1, 2
# Calls through it release the GIL.
Deleter = c.CFUNCTYPE(None, c.c_void_p)


class Managed(c.Structure):
    _fields_ = (
        ("major", c.c_uint32),
        ("minor", c.c_uint32),
        ("context", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_index", c.c_int32),
        ("rank", c.c_int32),
        ("type_code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


def python_function(name, result, *parameters):
    return c.PYFUNCTYPE(result, *parameters)((name, c.pythonapi))


new_capsule = python_function("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
pointer_in = python_function("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
rename = python_function("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)


def take_over(capsule):
    """The tensor in a capsule, whose deleter the caller now owes a call."""
    managed = Managed.from_address(pointer_in(capsule, VERSIONED))
    rename(capsule, USED)
    return managed


def flags_of(capsule):
    return Managed.from_address(pointer_in(capsule, VERSIONED)).flags


class HandMade:
    """A capsule over float32 0 to 23, with any fields. Keep it until its consumer has gone."""

    def __init__(self, shape=(4,), strides=None, **fields):
        self.memory = np.arange(24, dtype=np.float32)
        self.deletions = deletions = []
        given = {
            "major": 1,
            "deleter": Deleter(deletions.append),
            "data": self.memory.ctypes.data,
            "device_type": 1,
            "rank": len(shape or ()),
            "type_code": 2,
            "bits": 32,
            "lanes": 1,
            "shape": shape and (c.c_int64 * len(shape))(*shape),
            "strides": strides and (c.c_int64 * len(strides))(*strides),
        }
        self._managed = Managed(**given | fields)
        self.capsule = new_capsule(c.addressof(self._managed), VERSIONED, None)


class OldProducer:
    """An array of a library from before DLPack 1."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, stream=None):
        return self._array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()
