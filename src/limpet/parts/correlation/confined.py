"""Correlation filters that are zero outside the target, so that they learn from a wide window but not its background.

They have no closed form. ADMM takes turns: fit the sample in the Fourier domain, mask the filter in space, and charge
the difference to the next turn (Galoogahi et al., ICCV 2017).
"""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np

from limpet.core.frame import Array
from limpet.parts.algebra import blend
from limpet.parts.correlation.cells import Cells
from limpet.parts.correlation.fourier import cross, cross_each, fourier, power
from limpet.parts.discriminant import box_cover
from limpet.parts.jit import kernel

FIRST_PENALTIES = (0.05, 0.15, 0.5, 1.5, 5.0)
TIED_PENALTIES = (0.4, 10.0)
MASKED_PENALTIES = (1.0, 3.0, 9.0)
"""ADMM's penalty in each turn, as a multiple of the sample's mean power."""
RIVAL_RADIUS = 2
"""Cells around a channel's peak in which no second one is sought."""


class _Confined:
    def __init__(self, cells: Cells, sharpness: float, joint: bool) -> None:
        rows, columns = (min(2 * round(side / 2) + 1, cells.count) for side in cells.target[::-1])
        self._whole, self._inner = cells.fourier, fourier(cells.fourier.shape, (rows, columns))
        self._label, self._joint = cells.fourier.gaussian(cells.side / sharpness), joint
        self._ones = np.ones_like(self._label)
        self.box = box_cover(cells.target, columns, rows)
        """The target's cover of the cells that the filter may use."""
        self._filter: Array

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._filter = self._filter.copy()
        return twin

    def _solve(self, sample: Array, start: Array, mask: Array, tie: float, penalties: Sequence[float]) -> Array:
        """`tie` weighs the distance from `start` against the fit, as a multiple of the sample's mean power."""
        unit = float(power(sample).mean()) / (1 if self._joint else sample.shape[3]) + 1e-9
        masked, asked, last = start, start, penalties[0]
        for penalty in penalties:
            asked = _fit(
                sample, self._label, start, masked, asked, last / penalty, tie * unit, penalty * unit, self._joint
            )
            masked, last = self._inner.forward(self._inner.inverse(asked) * mask[..., None]), penalty
        return masked


class TiedFilter(_Confined):
    """All channels answer together, and each filter is tied to the one before (STRCF: Li et al., CVPR 2018)."""

    def __init__(self, cells: Cells, sample: Array, sharpness: float) -> None:
        super().__init__(cells, sharpness, joint=True)
        self._filter = self._solve(sample, np.zeros_like(sample), self.box, 0.0, FIRST_PENALTIES)

    def respond(self, sample: Array) -> Array:
        return self._whole.inverse(cross(self._filter, sample, self._ones))[..., 0]

    def learn(self, sample: Array, tie: float) -> None:
        self._filter = self._solve(sample, self._filter, self.box, tie, TIED_PENALTIES)


class ReliableFilter(_Confined):
    """A filter for each channel, under a mask, weighted by how reliable it is (CSR-DCF: Lukežič et al., IJCV 2018)."""

    def __init__(self, cells: Cells, sharpness: float) -> None:
        super().__init__(cells, sharpness, joint=False)
        self.weights = np.empty(0, np.float32)

    def respond(self, sample: Array) -> Array:
        return self._whole.inverse(cross(self._filter * self.weights, sample, self._ones))[..., 0]

    def solve(self, sample: Array, mask: Array) -> tuple[Array, Array]:
        """The filter for this sample alone, and its weights.

        A channel's weight is the height of its own peak, times how far the present filter's stands above its rival.
        """
        known = len(self.weights) > 0
        start, penalties = (self._filter, MASKED_PENALTIES) if known else (np.zeros_like(sample), FIRST_PENALTIES)
        new = self._solve(sample, start, mask, 0.0, penalties)
        weights = self._whole.inverse(cross_each(new, sample)).max((0, 1)).clip(1e-6)
        if known:
            weights *= _clarity(self._whole.inverse(cross_each(self._filter, sample)))
        return new, weights / weights.sum()

    def absorb(self, solution: tuple[Array, Array], rate: float) -> None:
        if not len(self.weights):
            self._filter, self.weights = (part.copy() for part in solution)
        blend(self._filter, solution[0], rate)
        self.weights = self.weights + np.float32(rate) * (solution[1] - self.weights)


@kernel
def _fit(
    sample: Array,
    label: Array,
    start: Array,
    masked: Array,
    asked: Array,
    kept: float,
    tie: float,
    penalty: float,
    joint: bool,
) -> Array:
    """One turn in the Fourier domain, which gives the next filter to be masked.

    `asked - masked` is what the mask took off the last one, and `kept` of it is owed. Each frequency is its own least
    squares problem of rank one, whose solution is a step from the prior along the sample.
    """
    half, _, columns, channels = sample.shape
    out, stiffness = np.empty_like(sample), np.float32(tie + penalty)
    old, new, owed = np.float32(tie / stiffness), np.float32(penalty / stiffness), np.float32(kept)
    debts = np.empty((2, channels), np.float32)
    for u in range(half):
        for v in range(columns):
            for part in range(2):
                for c in range(channels):
                    debts[part, c] = owed * (asked[u, part, v, c] - masked[u, part, v, c])
                    out[u, part, v, c] = old * start[u, part, v, c] + new * (masked[u, part, v, c] - debts[part, c])
            a, b, p, q = sample[u, 0, v], sample[u, 1, v], out[u, 0, v], out[u, 1, v]
            real, imaginary, energy = label[u, v], np.float32(0), stiffness
            for c in range(channels if joint else 0):
                real, imaginary = real - a[c] * p[c] - b[c] * q[c], imaginary - a[c] * q[c] + b[c] * p[c]
                energy += a[c] * a[c] + b[c] * b[c]
            own = np.float32(not joint)
            for c in range(channels):
                scale = np.float32(1) / (energy + own * (a[c] * a[c] + b[c] * b[c]))
                x = (real - own * (a[c] * p[c] + b[c] * q[c])) * scale
                y = (imaginary - own * (a[c] * q[c] - b[c] * p[c])) * scale
                p[c] += a[c] * x - b[c] * y + debts[0, c]
                q[c] += a[c] * y + b[c] * x + debts[1, c]
    return out


@kernel
def _clarity(responses: Array) -> Array:
    """For each channel of (rows, columns, channels): 1 less its rival's share of its middle peak, and at least 0.5."""
    rows, columns, channels = responses.shape
    tops = np.full((2, channels), 1e-9, np.float32)
    for y in range(rows):
        for x in range(columns):
            top, values = tops[int(max(abs(y - rows // 2), abs(x - columns // 2)) > RIVAL_RADIUS)], responses[y, x]
            for c in range(channels):
                top[c] = max(top[c], values[c])
    for c in range(channels):
        tops[0, c] = max(1 - tops[1, c] / tops[0, c], 0.5)
    return tops[0]
