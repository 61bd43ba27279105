"""The de-interlacing networks. They run in Numba, on strips of lines; `training/deinterlace.py` has them in PyTorch.

Brightness is in `motion.UNIT`s. Each function returns the lines that a field lacks.
"""

import functools
from collections.abc import Iterator
from importlib import resources

import numpy as np

from limpet.core.frame import Array
from limpet.core.workspaces import per_thread
from limpet.parts.convolution import Convolution
from limpet.parts.jit import kernel
from limpet.parts.lanes import LANES, aligned_zeros
from limpet.parts.products import TILE
from limpet.video.deinterlacing import motion

STRIP = 36
"""Lines at a time: few enough that a layer's output is still in the cache for the next."""


@functools.cache
def _layers(name: str) -> list[tuple[Array, Array]]:
    with (resources.files(__package__) / "weights" / f"{name}.npz").open("rb") as file:
        stored = dict(np.load(file))
    layers = []
    for number in range(len(stored) // 2):
        weight, bias = stored[f"{number}.weight"], stored[f"{number}.bias"]
        spare = -len(bias) % LANES
        layers.append((np.pad(weight, [(0, 0)] * 3 + [(0, spare)]), np.pad(bias, (0, spare))))
    return layers


class Stack:
    """Convolutions in a row, without padding. Fill `source`, (channels, rows, columns), and call."""

    def __init__(self, name: str, columns: int) -> None:
        layers = _layers(name)
        down, across = (sum(weight.shape[axis] - 1 for weight, _ in layers) for axis in (0, 1))
        self.above, self.left = down // 2, across // 2
        """How far the result lies inside the source."""
        self.source = aligned_zeros(layers[0][0].shape[2], STRIP + down, max(columns, TILE) + across)
        self._steps: list[Convolution] = []
        for number, (weight, bias) in enumerate(layers, 1):
            source = self._steps[-1].out if self._steps else self.source.transpose(1, 2, 0)
            self._steps.append(Convolution(source, weight, bias, relu=number < len(layers)))

    def __call__(self) -> Array:
        for step in self._steps:
            step.run()
        return self._steps[-1].out

    def over(self, plane: Array) -> Iterator[tuple[slice, Array]]:
        """Run on each strip of a plane, which is mirrored at its edges. Gives the strip's rows and the result."""
        _, rows, columns = self.source.shape
        padded = np.pad(plane, ((self.above, rows), (self.left, columns - self.left - plane.shape[1])), "reflect")
        for top in range(0, len(plane), STRIP):
            self.source[0] = padded[top : top + rows]
            yield slice(top, top + STRIP), self()[: len(plane) - top]


def nnedi(woven: Array, parity: int) -> Array:
    """From the field alone, as NNEDI3 does: 32 pairs of neurons, of which one votes on how much the other counts."""
    field = np.pad(woven[parity::2], ((parity, 1), (0, 0)), "edge")
    stack, made = per_thread(Stack, "nnedi", woven.shape[1]), np.empty_like(field)
    bias = _layers("nnedi")[0][1]
    for rows, sums in stack.over(field):
        _mix_experts(stack.source[0], sums, bias, made[rows])
    return made[: (len(woven) + parity) // 2]


@kernel
def _mix_experts(field: Array, sums: Array, bias: Array, out: Array) -> None:
    """`sums` is (rows, columns, 64): each neuron over a window of 6 x 11 pixels, plus its bias."""
    one, share = np.float32(1), np.float32(1 / 66)
    means, squares = np.empty(field.shape[1], np.float32), np.empty(field.shape[1], np.float32)
    for row in range(out.shape[0]):
        for x in range(len(means)):
            means[x] = squares[x] = 0
            for k in range(6):
                means[x] += field[row + k, x]
                squares[x] += field[row + k, x] * field[row + k, x]
        for x in range(out.shape[1]):
            mean = square = votes = value = np.float32(0)
            for k in range(11):
                mean, square = mean + means[x + k], square + squares[x + k]
            spread = np.sqrt(max(square * share - (mean * share) ** 2, np.float32(0)) + np.float32(1e-3))
            cell, gain = sums[row, x], one / spread
            for k in range(32):
                # (1 + v / 1024) ** 1024 is the exponential in a form that vectorises.
                vote = (cell[k] - bias[k]) * gain + bias[k]
                vote = one + min(max(vote, np.float32(-40)), np.float32(40)) * np.float32(1 / 1024)
                for _ in range(10):
                    vote *= vote
                opinion = (cell[k + 32] - bias[k + 32]) * gain + bias[k + 32]
                votes, value = votes + vote, value + vote * opinion / (one + abs(opinion))
            out[row, x] = (field[row + 2, x + 5] + field[row + 3, x + 5]) / 2 + 5 * spread * value / votes


def dvdi(woven: Array) -> Array:
    """From both fields of a frame (Zhu et al., 2017): the odd lines are the top field's, the even the bottom one's."""
    padded = np.pad(woven, ((1, 1), (0, 0)), "reflect")
    made, columns = (padded[2:] + padded[:-2]) / 2, woven.shape[1]
    for rows, out in per_thread(Stack, "dvdi", columns).over(woven):
        made[rows][1::2] += out[1::2, :columns, 0]
        made[rows][::2] += out[::2, :columns, 1]
    return made


def best(guess: Array, parity: int, neighbours: list[motion.Neighbour]) -> Array:
    """Mend a guess by a weighted sum of the clues at each pixel. The network looks around, and gives the weights."""
    stack, made = per_thread(Stack, "best", guess.shape[1]), guess[1 - parity :: 2].copy()
    for top in range(0, len(made), STRIP):
        motion.gather(guess, parity, neighbours, top - stack.above, stack.left, stack.source)
        _add_weighted(stack.source, stack(), stack.left, made[top : top + STRIP])
    return made


@kernel
def _add_weighted(clues: Array, weights: Array, rim: int, out: Array) -> None:
    for row in range(out.shape[0]):
        for x in range(out.shape[1]):
            value, at = out[row, x], np.uintp(x + rim)
            for clue in range(LANES):
                value += clues[clue, np.uintp(row + rim), at] * weights[row, x, clue]
            out[row, x] = value
