"""Following a window's brightness and contrast, so that patches look alike in any light and at any bit depth."""

import math

from limpet.core.frame import Array
from limpet.parts.jit import kernel


class Exposure:
    """Sampling with this `level` and `gain` gives the middle of a patch a mean near 0 and a deviation near 1."""

    def __init__(self) -> None:
        self.level, self.gain = 0.0, 1.0

    def adapt(self, patch: Array, rate: float) -> None:
        """Move `rate` of the way to what suits a (3, rows, columns) patch that was sampled with the present values."""
        mean, deviation = _middle_moments(patch)
        level = self.level + mean / self.gain
        contrast = deviation / self.gain + 0.005 * abs(level) + 1e-6
        self.level += rate * (level - self.level)
        self.gain = 1 / (1 / self.gain + rate * (contrast - 1 / self.gain))


@kernel
def _middle_moments(patch: Array) -> tuple[float, float]:
    rim, count, first, second = patch.shape[1] // 4, 0, 0.0, 0.0
    for colour in range(3):
        for row in range(rim, patch.shape[1] - rim, 2):
            for value in patch[colour, row, rim:-rim]:
                count, first, second = count + 1, first + value, second + float(value) * value
    return first / count, math.sqrt(max(second / count - (first / count) ** 2, 0.0))
