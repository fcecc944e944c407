"""NumPy's side of npy_test.cpp: `write DIRECTORY`, and then `check DIRECTORY`."""

import itertools
import sys
from pathlib import Path

import numpy as np

CODES = "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()


def sample(code):
    return (np.arange(24) * 5 % 7 * np.arange(24)).reshape(2, 3, 4).astype(code)


def write(directory):
    orders = {"little": "<", "big": ">"}
    for code, order, layout, version in itertools.product(CODES, orders, "CF", (1, 2, 3)):
        array = np.asarray(sample(code), orders[order] + code, order=layout)
        with open(directory / f"{code}-{order}-{layout}-{version}.npy", "wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
    np.save(directory / "scalar.npy", np.float64(2.5))
    np.save(directory / "empty.npy", np.zeros((3, 0), np.int32))
    np.save(directory / "complex.npy", np.zeros(2, np.complex64))
    np.save(directory / "records.npy", np.zeros(2, [("x", "f4")]))
    np.save(directory / "objects.npy", np.array([{}, None]))
    np.savez(directory / "archive.npz", np.zeros(2))
    with open(directory / "two.npy", "wb") as file:
        np.save(file, np.int8([1, 2]))
        np.save(file, np.int8([3]))


def check(directory):
    for code in CODES:
        array = np.load(directory / f"{code}-saved.npy")
        assert array.dtype == np.dtype(code)
        assert np.array_equal(array, sample(code)[:, 1:, :])


{"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
