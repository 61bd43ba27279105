"""The one peak finder."""

import math
from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel


class Peak(NamedTuple):
    x: float
    y: float
    """Column and row, to a fraction of a cell."""
    height: float


def find_peak(response: Array, prior: Array) -> Peak:
    """The peak of `response` that is highest after weighting by `prior`."""
    return Peak(*_find_peak(response, prior))


def peak_of_row(values: Array) -> float:
    """Where the highest of a row of samples is, counted from the middle one."""
    at = min(max(int(values.argmax()), 1), len(values) - 2)
    return at + _vertex(*values[at - 1 : at + 2])[0] - len(values) // 2


def sidelobe_ratio(response: Array, peak: Peak, radius: float) -> float:
    """The PSR: how many deviations the peak stands above all that is farther than `radius` cells from it."""
    return _sidelobe_ratio(response, *peak, radius)


@kernel
def _sidelobe_ratio(response: Array, x: float, y: float, height: float, radius: float) -> float:
    count, first, second = np.float32(1e-6), np.float32(0), np.float32(0)
    for row in range(response.shape[0]):
        for column in range(response.shape[1]):
            far = np.float32((abs(row - y) > radius) | (abs(np.float32(np.int32(column) - x)) > np.float32(radius)))
            value = response[row, column] * far
            count, first, second = count + far, first + value, second + value * value
    return np.float64(height - first / count) / math.sqrt(abs(second / count - (first / count) ** 2) + 1e-12)


@kernel
def _find_peak(response: Array, prior: Array) -> tuple[float, float, float]:
    """Both arrays are (rows, columns). The prior only chooses among peaks, so it does not pull the position."""
    rows, columns = response.shape
    best, row, column = -1e30, rows // 2, columns // 2
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            value = response[y, x]
            if value * prior[y, x] > best and value >= response[y, x - 1] and value >= response[y, x + 1]:  # noqa: SIM102
                if value >= response[y - 1, x] and value >= response[y + 1, x]:
                    best, row, column = value * prior[y, x], y, x
    top = response[row, column]
    dx, gain_x = _vertex(response[row, column - 1], top, response[row, column + 1])
    dy, gain_y = _vertex(response[row - 1, column], top, response[row + 1, column])
    return column + dx, row + dy, top + gain_x + gain_y


@kernel
def _vertex(before: float, top: float, after: float) -> tuple[float, float]:
    """The offset of a parabola's vertex from the middle of three samples, and its height above that sample."""
    bend = 2.0 * top - before - after
    if bend < 1e-9 or top < before or top < after:
        return 0.0, 0.0
    offset = (after - before) / (2.0 * bend)
    return offset, offset * (after - before) / 4.0
