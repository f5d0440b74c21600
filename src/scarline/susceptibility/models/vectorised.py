"""Arithmetic on a chunk of cells that stays in the processor's cache, with a row for each quantity.

Numba compiles these for the widest vectors that the processor has. For matrices this small they beat
NumPy's, and they let go of the interpreter's lock for a whole batch.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from scarline.compiling import jit

CHUNK = 128
compiled = jit(fastmath=True, error_model="numpy")


def require_shapes(*pairs: tuple[NDArray, tuple[int, ...]]) -> None:
    """Compiled code checks no bounds, so the arrays of a stored model are checked before it runs."""
    if any(array.shape != shape for array, shape in pairs):
        raise ValueError("The arrays of the model do not fit together.")


def sigmoid(logits: NDArray) -> NDArray:
    """Several times as quick as SciPy's, which does not vectorise."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def padded(weights: NDArray) -> NDArray:
    """With zeros added, so that the last two axes suit `add_product`."""
    *leading, rows, columns = weights.shape
    result = np.zeros((*leading, rows + -rows % 4, columns + -columns % 4), np.float32)
    result[..., :rows, :columns] = weights
    return result


@compiled
def new_chunk(rows: int) -> NDArray:
    """Zeros that start on a cache line, with spare rows for padded weights to reach into."""
    size = (rows + 4) * CHUNK
    space = np.zeros(size + 16, np.float32)
    start = (64 - np.int64(space.ctypes.data) % 64) // 4
    return space[start : start + size].reshape(rows + 4, CHUNK)


@compiled
def load(columns: NDArray, start: int, chunk: NDArray) -> int:
    """Turn rows of `columns` from `start` into the columns of `chunk`, and return how many there were."""
    count = min(CHUNK, len(columns) - start)
    for cell in range(count):
        for index in range(columns.shape[1]):
            chunk[index, cell] = columns[start + cell, index]
    return count


@compiled
def add_product(weights: NDArray, inputs: NDArray, sums: NDArray) -> None:
    """Add `weights @ inputs` to `sums`, four rows by four at a time, which fills the registers."""
    x, y = inputs.reshape(-1), sums.reshape(-1)
    one, two, three = np.uint64(CHUNK), np.uint64(2 * CHUNK), np.uint64(3 * CHUNK)  # signed, they might wrap
    for row in range(0, weights.shape[0], 4):
        for at in range(0, weights.shape[1], 4):
            a, b = _four(weights, row, at), _four(weights, row + 1, at)
            c, d = _four(weights, row + 2, at), _four(weights, row + 3, at)
            for cell in range(CHUNK):
                source, target = np.uint64(at) * one + np.uint64(cell), np.uint64(row) * one + np.uint64(cell)
                p, q, r, s = x[source], x[source + one], x[source + two], x[source + three]
                y[target] += a[0] * p + a[1] * q + a[2] * r + a[3] * s
                y[target + one] += b[0] * p + b[1] * q + b[2] * r + b[3] * s
                y[target + two] += c[0] * p + c[1] * q + c[2] * r + c[3] * s
                y[target + three] += d[0] * p + d[1] * q + d[2] * r + d[3] * s


@compiled
def fill(sums: NDArray, bias: NDArray) -> None:
    for row in range(len(bias)):
        for cell in range(CHUNK):
            sums[row, cell] = bias[row]


@numba.njit(inline="always")
def _four(weights: NDArray, row: int, at: int) -> tuple[float, float, float, float]:
    return weights[row, at], weights[row, at + 1], weights[row, at + 2], weights[row, at + 3]
