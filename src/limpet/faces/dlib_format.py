"""dlib's `.dat` shape predictors: a stream of whole numbers, in which a float is a mantissa and an exponent."""

from pathlib import Path

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel


def read_predictor(path: Path) -> tuple[Array, ...]:
    """The arrays of an `ERT`. All its trees must be of one size, as dlib's trainer makes them."""
    numbers = _numbers(np.fromfile(path, np.uint8))
    if len(numbers) < 3 or numbers[0] != 1 or numbers[1] >= 0:
        raise ValueError("it is not one of dlib's shape predictors")
    length = -int(numbers[1])
    at = 3 + 2 * length
    mean, (stages, trees, nodes) = _floats(numbers[3:at]).reshape(-1, 2), numbers[at : at + 3].tolist()
    # A tree is its count of nodes, each with two pixels and a float; then its count of leaves, each a matrix.
    size = 2 + 4 * nodes + (nodes + 1) * (2 + 2 * length)
    end = at + 1 + stages * (1 + trees * size)
    forests = numbers[at + 1 : end].reshape(stages, -1)[:, 1:].reshape(stages, trees, size)
    splits = forests[..., 1 : 1 + 4 * nodes].reshape(stages, trees, nodes, 4)
    leaves = forests[..., 2 + 4 * nodes :].reshape(stages, trees, nodes + 1, -1)[..., 2:]
    pixels = int(numbers[end + 1])
    last = end + 1 + stages * (1 + pixels)
    anchors, offsets = (
        numbers[end + 1 : last].reshape(stages, -1)[:, 1:],
        numbers[last + 1 :].reshape(stages, -1)[:, 1:],
    )
    offsets = _floats(offsets).reshape(stages, pixels, 2)
    return mean, anchors, offsets, splits[..., :2], _floats(splits[..., 2:])[..., 0], _floats(leaves)


def _floats(pairs: Array) -> Array:
    return np.ldexp(pairs[..., ::2].astype(np.float32), pairs[..., 1::2].clip(-999, 64).astype(np.int32))


@kernel
def _numbers(data: Array) -> Array:
    """Each starts with a byte that has its sign on top and its length below, and goes on from its lowest byte."""
    out, count, at = np.empty(len(data) // 2, np.int64), 0, 0
    while at < len(data) and 0 < data[at] & 15 <= min(8, len(data) - at - 1):
        size, value = data[at] & 15, 0
        for k in range(size):
            value |= int(np.int64(data[at + 1 + k])) << 8 * k
        out[count], count, at = -value if data[at] & 128 else value, count + 1, at + 1 + size
    return out[:count]
