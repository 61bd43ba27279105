"""The one HOG (Felzenszwalb et al., PAMI 2010), with colour beside it.

A cell has 32 channels: 16 directions of the gradient, 8 orientations that ignore its sign, and 8 colours. The paper
has 18 and 9, and four channels of gradient energy; 16 directions fit one register, so a pixel votes in one step.
"""

import math

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel
from limpet.parts.lanes import LANES, larger, load, load_one, smaller, splat, store, total

CELL, RIM, CHANNELS = 4, 5, 32
"""A side of n cells needs `CELL * n + RIM` pixels, and cell k is centred on pixel `CELL * (k + 1)`."""
CLIP = 0.2
FAINT = 1e-4
"""The squared gradient sum under which a block is taken to be flat."""

_turns = np.arange(LANES) * 2 * math.pi / LANES
_neighbour = math.cos(2 * math.pi / LANES)
# A vote is the gradient's length along a direction, less that which the next direction would get, so it is shared
# between the nearest two.
VOTES = (np.array([np.cos(_turns), np.sin(_turns), np.full(LANES, -_neighbour)]) / (1 - _neighbour)).astype(np.float32)
_hues = np.cos((np.arange(6) - 2 * np.arange(3)[:, None]) * math.pi / 3)
HUES = np.pad(_hues, ((0, 0), (8, 2))).astype(np.float32)
"""By red, green and blue, for lanes 8 to 13: how much of each of six hues."""
SHADES, FIRST_HALF = np.r_[np.zeros(14), 1, -1].astype(np.float32), (np.arange(LANES) < 8).astype(np.float32)


def hog(patch: Array, colour: float = 0.0) -> Array:
    """(rows, columns, 32) of a (1 or 3, height, width) patch in which white is 1. `colour` weighs the last 8."""
    out = _normalised(directions(patch), FIRST_HALF)
    if colour:
        _add_colours(patch, colour, HUES, SHADES, out)
    return out


def directions(patch: Array) -> Array:
    """(rows, columns, 16): the cells' plain sums of gradients."""
    return _histograms(patch, (patch.shape[1] - RIM) // CELL, (patch.shape[2] - RIM) // CELL, VOTES)[1:-1]


@kernel
def _histograms(patch: Array, rows: int, columns: int, votes: Array) -> Array:
    """(rows + 2, columns, 16), with a spare row at each end. Each pixel is shared among its four nearest cells."""
    width, zero = CELL * (columns + 1), splat(0.0)
    sums, slopes = np.zeros((rows + 2, columns, LANES), np.float32), np.zeros((3, width), np.float32)
    cosines, sines, bar = load(votes, 0), load(votes, LANES), load(votes, 2 * LANES)
    across, down, length = slopes[0, 1:], slopes[1, 1:], slopes[2, 1:]
    for y in range(1, CELL * (rows + 1)):
        for channel in range(len(patch)):
            left, right, above, below = (
                patch[channel, y],
                patch[channel, y, 2:],
                patch[channel, y - 1, 1:],
                patch[channel, y + 1, 1:],
            )
            for x in range(width - 1):
                dx, dy = right[x] - left[x], below[x] - above[x]
                steeper = (channel == 0) | (dx * dx + dy * dy > length[x])
                across[x], down[x] = dx if steeper else across[x], dy if steeper else down[x]
                length[x] = dx * dx + dy * dy if steeper else length[x]
        for x in range(width - 1):
            length[x] = np.sqrt(length[x])
        lower, carried = splat(y % CELL / CELL), zero
        for group in range(columns + 1):
            whole = ahead = zero
            for k in range(CELL):
                x = CELL * group + k
                vote = cosines * load_one(slopes, x) + sines * load_one(slopes, width + x)
                vote = larger(vote + bar * load_one(slopes, 2 * width + x), zero)
                whole, ahead = whole + vote, ahead + splat(k / CELL) * vote
            if group:
                cell, at = carried + whole - ahead, (y // CELL * columns + group - 1) * LANES
                store(sums, at, load(sums, at) + cell - lower * cell)
                store(sums, at + columns * LANES, load(sums, at + columns * LANES) + lower * cell)
            carried = ahead
    return sums


@kernel
def _normalised(sums: Array, first_half: Array) -> Array:
    """Each cell is divided by the energy of each of the four blocks that hold it, clipped, and summed over those."""
    rows, columns = len(sums), sums.shape[1]
    out, energy = np.empty((rows, columns, CHANNELS), np.float32), np.empty((rows, columns), np.float32)
    for cell in range(rows * columns):
        signed = load(sums, cell * LANES)
        store(out, cell * CHANNELS, signed)
        store(out, cell * CHANNELS + LANES, signed)
    for cell in range(rows * columns):
        unsigned = (load(out, cell * CHANNELS) + load(out, cell * CHANNELS + 8)) * load(first_half, 0)
        store(out, cell * CHANNELS + LANES, unsigned)
        energy[cell // columns, cell % columns] = total(unsigned * unsigned)
    blocks = np.empty((rows + 1, columns + 1), np.float32)
    for y in range(rows + 1):
        above, below = energy[max(y - 1, 0)], energy[min(y, rows - 1)]
        for x in range(columns + 1):
            left, right = max(x - 1, 0), min(x, columns - 1)
            blocks[y, x] = above[left] + above[right] + below[left] + below[right] + np.float32(FAINT)
        for x in range(columns + 1):
            blocks[y, x] = np.float32(1) / np.sqrt(blocks[y, x])
    for y in range(rows):
        for x in range(columns):
            for half in range(2):
                at = (y * columns + x) * CHANNELS + half * LANES
                values, result = load(out, at), splat(0.0)
                for block in range(4):
                    share = load_one(blocks, (y + block // 2) * (columns + 1) + x + block % 2)
                    result += smaller(values * share, splat(CLIP))
                store(out, at, result * splat(0.5))
    return out


@kernel
def _add_colours(patch: Array, weight: float, hues: Array, shades: Array, out: Array) -> None:
    """From the mean of each cell's middle nine pixels: six hues, and how light and how dark it is."""
    rows, columns, last = out.shape[0], out.shape[1], len(patch) - 1
    lines = np.empty((3, patch.shape[2]), np.float32)
    for y in range(rows):
        for colour in range(3):
            plane, line, middle = patch[min(colour, last)], lines[colour], CELL * (y + 1)
            for x in range(len(line)):
                line[x] = (plane[middle - 1, x] + plane[middle, x] + plane[middle + 1, x]) * np.float32(1 / 9)
        for x in range(columns):
            at, tint, grey = CELL * (x + 1), splat(0.0), np.float32(0)
            for colour in range(3):
                mean = lines[colour, at - 1] + lines[colour, at] + lines[colour, at + 1]
                tint, grey = tint + splat(mean) * load(hues, colour * LANES), grey + mean * np.float32(1 / 3)
            values = tint * splat(2 / (abs(grey) + np.float32(0.25))) + splat(2 * grey - 1) * load(shades, 0)
            to = (y * columns + x) * CHANNELS + LANES
            store(out, to, load(out, to) + splat(weight) * smaller(larger(values, splat(0.0)), splat(1.0)))
