"""Position, velocity and acceleration from noisy samples.

Time is counted in typical sampling intervals, and strength is a cutoff in cycles an interval, whatever the method.
A smoother takes (samples,) times and (samples, axes) positions with NaN in gaps, and gives (samples, 3, axes).
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from limpet.core.frame import Array
from limpet.parts import kalman
from limpet.parts.jit import kernel

MODEL = "constant-acceleration"
WEAKEST = 0.5
SAMPLED = 20_000
"""The strength is chosen on at most about so many samples, from across the track."""

Piece = tuple[Array, Array]


def best_cutoff(pieces: Sequence[Piece], method: str) -> float:
    """The spline's best cutoff. Local fits flatten speeds sooner than positions, and so get half as much again."""
    return WEAKEST if method == "none" else _likeliest_cutoff(pieces) * (1.5 if method in SPANS else 1)


def _likeliest_cutoff(pieces: Sequence[Piece]) -> float:
    """The cutoff under which the samples are most likely (Wahba's generalised maximum likelihood), for the spline."""
    blocks = [(t[at : at + 2000], p[at : at + 2000]) for t, p in pieces for at in range(0, len(t), 2000)]
    blocks = blocks[:: max(sum(len(t) for t, _ in blocks) // SAMPLED, 1)]
    blocks = [(t, p - _parabola(t, p)[:, 0]) for t, p in blocks if np.isfinite(p[:, 0]).sum() > 3]
    if not blocks:
        return WEAKEST

    def cost(cutoff: float) -> float:
        squares, logs, count = np.sum([kalman.surprise(t, p, MODEL, _agility(cutoff)) for t, p in blocks], 0)
        return float(count * math.log(squares + 1e-300) + logs)

    cutoffs = np.geomspace(0.02 / max(t[-1] - t[0] for t, _ in blocks), WEAKEST, 25)
    costs = [cost(cutoff) for cutoff in cutoffs]
    # One parabola stands unless the samples speak against it, at about the 2 % level.
    if costs[0] < min(costs) + 4:
        return float(cutoffs[0])
    best = int(np.argmin(costs))
    return float(min(np.geomspace(cutoffs[best - 1], cutoffs[min(best + 1, 24)], 9), key=cost))


def spline(times: Array, positions: Array, cutoff: float) -> Array:
    """The quintic smoothing spline. It leaves a parabola exact at any strength, up to both ends."""
    parabola = _parabola(times, positions)
    return parabola + kalman.smooth(times, positions - parabola[:, 0], MODEL, _agility(cutoff))


def butterworth(times: Array, positions: Array, cutoff: float) -> Array:
    """Second order, run both ways, with the cutoff corrected for that (Winter, 2009). It bends the ends of a track."""
    from scipy import interpolate, signal

    known = np.isfinite(positions[:, 0])
    if known.sum() < 4:
        return differences(times, positions, cutoff)
    even, interval = np.linspace(times[0], times[-1], max(round(times[-1] - times[0]), 3) + 1, retstep=True)
    corner = 2 / np.pi * math.atan(math.tan(np.pi * min(cutoff * interval, 0.499)) / 0.802)
    samples = interpolate.CubicSpline(times[known], positions[known])(even)
    padding = min(len(even) - 1, math.ceil(3 / corner))
    curve = interpolate.CubicSpline(
        even, signal.sosfiltfilt(signal.butter(2, corner, output="sos"), samples, 0, padlen=padding)
    )
    return np.stack([curve(times, derivative) for derivative in range(3)], 1)


def savitzky_golay(times: Array, positions: Array, cutoff: float) -> Array:
    """A parabola fitted to the nearest samples, at their true times."""
    return _local(times, positions, SPANS["savgol"] / cutoff, tapered=False)


def loess(times: Array, positions: Array, cutoff: float) -> Array:
    """The same with tricube weights (Cleveland, JASA 1979), without the robustness passes."""
    return _local(times, positions, max(SPANS["loess"] / cutoff, 5), tapered=True)


def differences(times: Array, positions: Array, cutoff: float) -> Array:
    """No smoothing: the parabola through each sample and its two neighbours."""
    return _local(times, positions, 3, tapered=False)


SMOOTHERS: dict[str, Callable[[Array, Array, float], Array]] = {
    "spline": spline,
    "butterworth": butterworth,
    "savgol": savitzky_golay,
    "loess": loess,
    "none": differences,
}
SPANS = {"savgol": 1.3, "loess": 1.72}
"""A local fit's window, in periods of the frequency that it halves."""


def _agility(cutoff: float) -> float:
    """The spline's gain at frequency f is about 1 / (1 + (f / cutoff)^6)."""
    return (2 * math.pi * cutoff) ** 6


def _parabola(times: Array, positions: Array) -> Array:
    """The least-squares parabola, with its derivatives, as a smoother gives them."""
    return _local(times, positions, len(times), tapered=False, whole=True)


def _local(times: Array, positions: Array, span: float, *, tapered: bool, whole: bool = False) -> Array:
    known = np.isfinite(positions[:, 0])
    size = min(max(int(min(span, 1e9)) // 2 * 2 + 1, 3), int(known.sum()))
    if whole or (size == known.sum() and not tapered):
        middle, half = times.mean(), np.ptp(times) / 2 + 1e-9
        s, degree = (times[:, None] - middle) / half, min(known.sum() - 1, 2)
        a, b, c = np.r_[
            np.linalg.lstsq(s[known] ** np.arange(degree + 1), positions[known])[0],
            np.zeros((2 - degree, positions.shape[1])),
        ]
        return np.stack([a + s * (b + s * c), (b + 2 * s * c) / half, 2 * c / half**2 + 0 * s], 1)
    firsts = (np.searchsorted(times[known], times) - size // 2).clip(0, known.sum() - size)
    return _fit_windows(
        times[known], np.ascontiguousarray(positions[known]), np.ascontiguousarray(times), firsts, size, tapered
    )


@kernel
def _fit_windows(times: Array, positions: Array, wanted: Array, firsts: Array, size: int, tapered: bool) -> Array:
    """For each wanted time, the weighted least-squares parabola through `size` samples, from their moments."""
    out = np.empty((len(wanted), 3, positions.shape[1]))
    for i in range(len(wanted)):
        t, p = times[firsts[i] : firsts[i] + size], positions[firsts[i] : firsts[i] + size]
        reach = max(wanted[i] - t[0], t[-1] - wanted[i]) * (1 + 2 / size)
        for axis in range(positions.shape[1]):
            m0 = m1 = m2 = m3 = m4 = y0 = y1 = y2 = 0.0
            for k in range(size):
                s, value = (t[k] - wanted[i]) / reach, p[k, axis] - p[0, axis]
                w = (1 - abs(s) * s * s) ** 3 if tapered else 1.0
                m0, m1, m2, m3, m4 = m0 + w, m1 + w * s, m2 + w * s * s, m3 + w * s * s * s, m4 + w * s * s * s * s
                y0, y1, y2 = y0 + w * value, y1 + w * s * value, y2 + w * s * s * value
            a, b, c = m2 - m1 * m1 / m0, m3 - m1 * m2 / m0, m4 - m2 * m2 / m0
            u, v = y1 - m1 * y0 / m0, y2 - m2 * y0 / m0
            bend = (a * v - b * u) / (a * c - b * b)
            slope = (u - b * bend) / a
            out[i, 0, axis] = p[0, axis] + (y0 - slope * m1 - bend * m2) / m0
            out[i, 1, axis], out[i, 2, axis] = slope / reach, 2 * bend / (reach * reach)
    return out
