"""What the neighbouring fields saw of the lines that a field lacks.

A first guess at every field is good enough to measure motion on. Along that motion, a real line of a neighbouring
field passes within a pixel of each missing one, and its difference from the guess there says how to mend the guess.
"""

from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array
from limpet.parts import dense_flow
from limpet.parts.jit import inlined, kernel
from limpet.parts.smoothing import gaussian, separable

REACH = 2
"""Fields on either side that are used."""
CLUES = 4 + 3 * 2 * REACH
UNIT = 16 / 255
"""The difference in brightness that the networks see as 1."""
SIGMA = 3.0


class Neighbour(NamedTuple):
    guess: Array
    parity: int
    flow: Array
    """To it from the field that is being mended, at half size."""


def halved(guess: Array) -> Array:
    """Half the size, without the stripes by which the guesses at odd and even fields differ."""
    return separable(guess, gaussian(0.8), np.array([1, 4, 6, 4, 1], np.float32) / 16)[::2, ::2].copy()


def step(earlier: Array, later: Array) -> Array:
    """The flow between two `halved` pictures."""
    return dense_flow.coarse_to_fine(earlier, later, dense_flow.window_solver(SIGMA), 1)


def neighbours(guesses: list[Array], steps: list[Array], now: int, parity: int) -> list[Neighbour]:
    """The fields before `guesses[now]` and then those after it, nearest first. `steps[k]` leads on from field k."""
    found = []
    for sign in (-1, 1):
        flow = np.zeros_like(steps[0])
        for other in range(now + sign, now + sign * (REACH + 1), sign):
            if 0 <= other < len(guesses):
                flow = _followed(flow, steps[other - (sign > 0)], np.float32(sign))
                found.append(Neighbour(guesses[other], (parity + other - now) % 2, flow))
            else:  # past an end of the video, all is outside the picture
                found.append(Neighbour(guesses[now], parity, np.full_like(flow, -1e5)))
    return found


def gather(guess: Array, parity: int, others: list[Neighbour], top: int, rim: int, clues: Array) -> None:
    """Fill `clues`, (CLUES, lines, columns), for the missing lines from number `top` on, with a rim on either side."""
    lines = (np.arange(top, top + clues.shape[1]).clip(0, (len(guess) + parity) // 2 - 1) * 2 + 1 - parity).astype("i4")
    _own_clues(guess, lines, rim, clues)
    for number, other in enumerate(others):
        _neighbour_clues(guess, lines, *other, rim, clues[4 + 3 * number :])
    end = rim + guess.shape[1]
    clues[..., :rim], clues[..., end:] = clues[..., rim : rim + 1], clues[..., end - 1 : end]


@kernel
def _followed(flow: Array, step: Array, sign: np.float32) -> Array:
    """`flow` and then one more step, forward or backward. A step is smooth, so its nearest pixel will do."""
    (_, rows, columns), out, half = flow.shape, np.empty_like(flow), np.float32(0.5)
    for row in range(rows):
        for column in range(columns):
            x, y = np.float32(column) + flow[0, row, column] + half, np.float32(row) + flow[1, row, column] + half
            if sign < 0:
                x, y = x - step[0, row, column], y - step[1, row, column]
            i, j = min(max(int(y), 0), rows - 1), min(max(int(x), 0), columns - 1)
            out[0, row, column] = flow[0, row, column] + sign * step[0, i, j]
            out[1, row, column] = flow[1, row, column] + sign * step[1, i, j]
    return out


@kernel
def _own_clues(guess: Array, lines: Array, rim: int, clues: Array) -> None:
    """The first four: a constant, and the shape of the guess itself."""
    rows, columns = guess.shape
    for line, y in enumerate(lines):
        here, above, below = guess[y], guess[abs(y - 1)], guess[y + 1 if y + 1 < rows else y - 1]
        constant, up, down, across = clues[0, line], clues[1, line, rim:], clues[2, line, rim:], clues[3, line, rim:]
        for x in range(len(constant)):
            constant[x] = 1
        for x in range(columns):
            up[x], down[x] = above[x] - here[x], below[x] - here[x]
        inner, right = across[1:], here[2:]
        for x in range(columns - 2):
            inner[x] = right[x] - here[x]
        across[0] = across[columns - 1] = 0


@kernel
def _neighbour_clues(
    guess: Array, lines: Array, other: Array, parity: int, flow: Array, rim: int, clues: Array
) -> None:
    """Three from one neighbour: how far its nearest real line is from each missing pixel, how that differs from the
    guess there, and the difference times the missing pixel's share in it. Only the fetch is scalar."""
    (rows, columns), theirs = guess.shape, other.reshape(-1)
    zero, half, one, two = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)
    across, down = np.empty(columns + 1, np.float32), np.empty(columns + 1, np.float32)
    starts, taps = np.empty(columns, np.int32), np.empty((columns, 4), np.float32)
    for line, y in enumerate(lines):
        offs, differences, shares = clues[0, line, rim:], clues[1, line, rim:], clues[2, line, rim:]
        u, v = flow[0, y // 2], flow[1, y // 2]
        for x in range(len(u)):
            across[2 * x] = across[2 * x + 1] = two * u[x]
            down[2 * x] = down[2 * x + 1] = two * v[x]
        for x in range(columns):
            to_x, to_y = np.float32(np.int32(x)) + across[x], np.float32(y) + down[x]
            real = two * np.floor((to_y - np.float32(parity)) * half + half) + np.float32(parity)
            inside = (real >= zero) & (real < np.float32(rows)) & (to_x >= one) & (to_x < np.float32(columns - 2))
            left = np.floor(to_x)
            starts[x] = np.int32(real) * np.int32(columns) + np.int32(left) - np.int32(1) if inside else np.int32(0)
            across[x], down[x] = to_x - left, real - to_y if inside else two
        for x in range(columns):
            at = np.uintp(starts[x])
            for k in range(4):
                taps[x, k] = theirs[at + np.uintp(k)]
        for x in range(columns):
            a, b, c, d = _cubic(across[x])
            across[x] = a * taps[x, 0] + b * taps[x, 1] + c * taps[x, 2] + d * taps[x, 3]
        up2, up1, here = guess[max(y - 2, 0)], guess[max(y - 1, 0)], guess[y]
        down1, down2 = guess[min(y + 1, rows - 1)], guess[min(y + 2, rows - 1)]
        for x in range(columns):
            off = down[x]
            a, b, c, d = _cubic(abs(off))
            upward, downward = a * down1[x] + c * up1[x] + d * up2[x], a * up1[x] + c * down1[x] + d * down2[x]
            difference = across[x] - b * here[x] - (upward if off < zero else downward)
            across[x] = difference if off < two else zero
            shares[x] = across[x] * b
        for x in range(columns):
            offs[x], differences[x] = min(down[x], one), across[x]


@inlined
def _cubic(t: np.float32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """Keys' four weights, with a slope of -0.65, at a fraction `t` past the second tap."""
    s, k = np.float32(1) - t, np.float32(-0.65)
    a, d, rise = k * t * s * s, k * s * t * t, t * t * (np.float32(3) - t - t)
    return a, np.float32(1) - rise - d, rise - a, d
