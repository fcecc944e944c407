"""Calls an exported kernel on NumPy's arrays, with no copies and nothing but ctypes.

Usage: blur.py LIBRARY, where LIBRARY is what `blur_generator --output=libfilters.so` made.
"""

import ctypes
import os
import sys
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray

# The next three definitions mirror the C header that is generated with the library.
TYPE_CODES = {
    np.dtype(name): code
    for code, name in enumerate(
        "bool int32 int64 float32 float64 int8 int16 uint8 uint16 uint32 uint64 float16".split(), 1
    )
}


class Tensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("extents", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    ]


class Context(ctypes.Structure):
    _fields_ = [
        ("version", ctypes.c_int32),
        ("threads", ctypes.c_int32),
        ("workspace", ctypes.c_void_p),
        ("workspace_bytes", ctypes.c_size_t),
        ("execute", ctypes.c_void_p),
        ("user", ctypes.c_void_p),
        ("message", ctypes.c_char * 1024),
    ]


def describe(array: NDArray[Any]) -> Tensor:
    """NumPy's strides count bytes, and Weft's count elements."""
    if array.dtype not in TYPE_CODES or not array.flags.aligned:
        raise TypeError(f"the elements are {array.dtype}, or misaligned; convert them with astype")
    figures = ctypes.c_int64 * array.ndim
    strides = (stride // array.itemsize for stride in array.strides)
    return Tensor(
        array.ctypes.data, TYPE_CODES[array.dtype], array.ndim, figures(*array.shape), figures(*strides)
    )


def call(kernel: Callable[..., int], *inputs: NDArray[Any], out: NDArray[Any]) -> None:
    """The kernel checks its arguments, and writes nothing if one is wrong."""
    if not out.flags.writeable:
        raise ValueError("the output is read-only")
    context = Context(version=1)
    tensors = [ctypes.byref(describe(array)) for array in (*inputs, out)]
    if kernel(*tensors, ctypes.byref(context)) != 0:
        raise ValueError(context.message.decode())


def main(library: str) -> int:
    blur = ctypes.CDLL(os.path.abspath(library)).blur
    photo = np.random.default_rng(1).integers(0, 256, (100, 200)).astype(np.float32)
    image = photo[10:60, 20:93]  # A crop, whose rows are not contiguous
    blurred = np.zeros((48, 71), np.float32)

    call(blur, image, out=blurred)
    expected = sum(image[y : y + 48, x : x + 71] for y in range(3) for x in range(3))
    is_right = np.array_equal(blurred, expected)
    print("the result matches NumPy's" if is_right else "wrong result")

    try:
        call(blur, np.asfortranarray(image), out=blurred)
    except ValueError as refusal:
        print("a column-major image is refused:", refusal)
        return 0 if is_right else 1
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
