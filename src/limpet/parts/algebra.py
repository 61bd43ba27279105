"""Small float32 matrix products and blends. BLAS would start threads for some, and its sums vary with their number."""

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel
from limpet.parts.lanes import LANES, store
from limpet.parts.products import TILE, add_scaled, new_tile


def multiply(left: Array, right: Array) -> Array:
    """`left @ right`, where `right` may be a stack of matrices."""
    if left.shape[1] != right.shape[-2]:
        raise ValueError(f"Matrices of the shapes {left.shape} and {right.shape} have no product.")
    left, right = np.ascontiguousarray(left, np.float32), np.ascontiguousarray(right, np.float32)
    return _multiply(left, right) if right.ndim == 3 else _multiply(left, right[None])[0]


@kernel
def _multiply(left: Array, right: Array) -> Array:
    """A tile of rows and 16 columns at a time. The last tile along each side overlaps the one before it."""
    (rows, inner), columns = left.shape, right.shape[2]
    out = np.empty((len(right), rows, columns), np.float32)
    for matrix in range(len(right)):
        if rows < TILE or columns < LANES:
            for row in range(rows):
                for column in range(columns):
                    product = np.float32(0)
                    for k in range(inner):
                        product += left[row, k] * right[matrix, k, column]
                    out[matrix, row, column] = product
            continue
        for block in range(0, columns, LANES):
            column = min(block, columns - LANES)
            for tile in range(0, rows, TILE):
                row = min(tile, rows - TILE)
                sums = new_tile()
                for k in range(inner):
                    at = (matrix * inner + k) * columns + column
                    sums = add_scaled(sums, right, at, left, row * inner + k, inner)
                for n in range(TILE):
                    store(out, (matrix * rows + row + n) * columns + column, sums[n])
    return out


def blend(mean: Array, new: Array, rate: float) -> None:
    """Move a running mean, in place, `rate` of the way to a new value of its own shape."""
    assert mean.shape == new.shape and mean.flags.c_contiguous
    _blend(mean.reshape(-1), new.reshape(-1), np.float32(rate))


@kernel
def _blend(mean: Array, new: Array, rate: np.float32) -> None:
    for i in range(len(mean)):
        mean[i] += rate * (new[i] - mean[i])
