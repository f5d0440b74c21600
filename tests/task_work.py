"""Work that a Dask worker can import."""

import os
import time

import numpy as np

from scarline import InputError


def scaled(factor, number):
    return {"number": np.int64(number), "maps": [np.full((2, 3), number * factor, np.float32)]}


def slowly(seconds, number):
    time.sleep(seconds)
    return [number, os.getpid()]


def read(path, number):
    return f"{path.read_text()} {number}"


def refuse(bad, number):
    if number == bad:
        raise InputError(f"Tile {number} is damaged.")
    return number


class Counted:
    unpacked = 0

    def __reduce__(self):
        return _unpack, ()


def _unpack():
    Counted.unpacked += 1
    return Counted()


def times_unpacked(shared, number):
    return shared.unpacked
