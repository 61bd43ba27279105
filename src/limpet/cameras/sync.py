"""The offset between two cameras' clocks: what to add to the second one's times to get the first one's."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.signal import oaconvolve

from limpet.cameras.camera import Camera
from limpet.cameras.series import Series
from limpet.core.errors import LimpetError
from limpet.core.frame import Array
from limpet.parts.sampling import sample
from limpet.parts.window import Window
from limpet.tracks.table import Tracks
from limpet.video.source import Source, as_video

FINE, CANDIDATES, MOST_SAMPLES, MOST_TARGETS = 3, 40, 3000, 8
"""Offsets tried in each frame of the slower camera; the best that are refined; and the samples and targets used."""
LEAST_OVERLAP, FEWEST = 0.4, 10
"""The share of the shorter track, and the samples, that both cameras have to have seen."""
RIVAL, NOISE_PIXELS, NOISE_SHARE = 1.6, 0.05, 0.01
"""Another offset makes the answer ambiguous if its error is within this multiple of the best, plus the noise."""
WORST_PIXELS, WORST_SHARE, STRIDE = 5.0, 0.5, 2
"""The largest errors that are a match; and the frames over which motion is taken."""


class Offset(NamedTuple):
    seconds: float
    error: float
    """What is left unexplained: pixels by geometry, or a share of the motion."""


def offset_by_tracks(
    first: Tracks,
    second: Tracks,
    cameras: Sequence[Camera] | None = None,
    *,
    between: tuple[float, float] = (-math.inf, math.inf),
    names: Sequence[str] = ("the first camera", "the second camera"),
) -> Offset:
    """From the targets that both have. With the two `cameras`, each point has to lie on the other's epipolar line.
    Without, some direction of motion has to be the same in both pictures, which is less exact."""
    shared = [target for target in first.names if target in second.names][:MOST_TARGETS]
    pairs = [(Series.of(first, target, names[0]), Series.of(second, target, names[1])) for target in shared]
    pairs = [pair for pair in pairs if min(len(series.times) for series in pair) >= FEWEST]
    if not pairs:
        raise LimpetError(
            f"{names[0]} and {names[1]} hold no target of the same name; give each point one name in both."
        )
    frame = max(series.interval for pair in pairs for series in pair)
    judge = _Geometry(*cameras) if cameras else _Motion(STRIDE * frame)
    offsets, costs = _coarse(pairs, judge, frame / FINE)
    costs[(offsets < between[0]) | (offsets > between[1])] = np.inf
    dips = np.flatnonzero(
        np.isfinite(costs) & (costs <= np.r_[np.inf, costs[:-1]]) & (costs <= np.r_[costs[1:], np.inf])
    )

    def error(offset: float) -> float:
        a, b = (np.vstack(each) for each in zip(*(_together(*pair, offset, judge.read) for pair in pairs), strict=True))
        known = np.isfinite(a + b).all(1)
        return judge.error(a[known], b[known]) if known.sum() >= FEWEST else 1e9

    starts = offsets[dips[np.argsort(costs[dips])[:CANDIDATES]]]
    fits = [
        minimize_scalar(lambda step, at=at: error(at + step * frame), bounds=(-0.7, 0.7), options={"xatol": 1e-3})
        for at in starts
    ]
    found = sorted(
        (Offset(float(at + fit.x * frame), float(fit.fun)) for at, fit in zip(starts, fits, strict=True)),
        key=lambda o: o.error,
    )
    if not found or found[0].error > judge.worst:
        raise LimpetError(f"No offset makes the tracks of {names[1]} fit those of {names[0]}; check {judge.suspects}.")
    best = found[0]
    others = [Offset(at, error(at)) for at in (best.seconds - 3 * frame, best.seconds + 3 * frame)]
    others += [other for other in found if abs(other.seconds - best.seconds) > 2 * frame]
    if rivals := [other for other in others if other.error < RIVAL * best.error + judge.noise]:
        listed = ", ".join(f"{each.seconds:.3f}" for each in [best, *rivals][:4])
        raise LimpetError(
            f"The offset of {names[1]} is ambiguous: {listed} s all fit; give a known offset or a rough start."
        )
    return best


def _together(a: Series, b: Series, offset: float, read: Callable[[Series, Array], Array]) -> tuple[Array, Array]:
    """Both at the slower one's own samples."""
    times = a.times if a.interval >= b.interval else b.times + offset
    times = times[
        slice(*times.searchsorted([max(a.times[0], b.times[0] + offset), min(a.times[-1], b.times[-1] + offset)]))
    ]
    times = times[:: len(times) // MOST_SAMPLES + 1]
    return read(a, times), read(b, times - offset)


def _coarse(pairs: list[tuple[Series, Series]], judge: "_Geometry | _Motion", step: float) -> tuple[Array, Array]:
    """Every offset on a grid, with its cost. Each sum over the overlap is a correlation, so this takes n log n."""
    spans = [(min(pair[k].times[0] for pair in pairs), max(pair[k].times[-1] for pair in pairs)) for k in (0, 1)]
    grids = [np.arange(start, end, step) for start, end in spans]
    sums, shortest = np.zeros(()), 0
    for pair in pairs:
        a, b = (judge.read(series, grid) for series, grid in zip(pair, grids, strict=True))
        shortest += min(np.isfinite(each[:, 0]).sum() for each in (a, b))
        terms = judge.terms(a, b)
        sums = sums + np.array(
            [
                oaconvolve(np.nan_to_num(p), np.nan_to_num(q)[::-1])
                for p, q in [(0 * a[:, 0] + 1, 0 * b[:, 0] + 1), *terms]
            ]
        )
    enough = sums[0] > LEAST_OVERLAP * shortest
    with np.errstate(all="ignore"):
        costs = np.where(enough, np.nan_to_num(judge.costs(sums[1:] / sums[0]), nan=np.inf), np.inf)
    return spans[0][0] - spans[1][0] + step * (np.arange(len(costs)) - len(grids[1]) + 1), costs


class _Geometry:
    worst, noise, suspects = WORST_PIXELS, NOISE_PIXELS, "the calibration, and that both follow the same point"

    def __init__(self, first: Camera, second: Camera) -> None:
        turn = first.rotation @ second.rotation.T
        self._cameras, self._essential = (
            (first, second),
            np.cross(first.translation - turn @ second.translation, turn.T).T,
        )
        if not self._essential.any():
            raise LimpetError(
                f"The calibration has {first.name} and {second.name} in one place; calibrate them together."
            )

    @staticmethod
    def read(series: Series, times: Array) -> Array:
        return series(times)

    def terms(self, a: Array, b: Array) -> list[tuple[Array, Array]]:
        points, lines = self._points_and_lines(a, b)
        return [
            (points[:, i] * points[:, j], lines[:, i] * lines[:, j] * (1 + (i != j)))
            for i in range(3)
            for j in range(i + 1)
        ]

    @staticmethod
    def costs(means: Array) -> Array:
        return means.sum(0)

    def error(self, a: Array, b: Array) -> float:
        """The root mean square distance from the lines, with the worst twentieth cut down."""
        distances = np.nan_to_num(abs(np.vecdot(*self._points_and_lines(a, b))), nan=1e3)
        return math.sqrt(np.mean(distances.clip(max=np.quantile(distances, 0.95)) ** 2))

    def _points_and_lines(self, a: Array, b: Array) -> tuple[Array, Array]:
        points, others = (np.c_[rays, 0 * rays[:, 0] + 1] for rays in map(Camera.rays, self._cameras, (a, b)))
        lines = others @ self._essential.T
        return points, lines / np.linalg.norm(
            lines[:, :2] / self._cameras[0].matrix.diagonal()[:2], axis=1, keepdims=True
        )


class _Motion:
    """Two distant cameras share one direction in space, whose motion is a linear function of what each one sees."""

    worst, noise, suspects = WORST_SHARE, NOISE_SHARE, "that both follow the same point"

    def __init__(self, span: float) -> None:
        self._span = span

    def read(self, series: Series, times: Array) -> Array:
        return series(times + self._span / 2) - series(times - self._span / 2)

    @staticmethod
    def terms(a: Array, b: Array) -> list[tuple[Array, Array]]:
        pairs, (in_a, in_b) = [(0, 0), (0, 1), (1, 0), (1, 1)], (0 * each[:, 0] + 1 for each in (a, b))
        own = [(a[:, i] * a[:, j], in_b) for i, j in pairs] + [(in_a, b[:, i] * b[:, j]) for i, j in pairs]
        return own + [(a[:, i], b[:, j]) for i, j in pairs]

    @staticmethod
    def costs(means: Array) -> Array:
        """One less the square of the first canonical correlation."""
        aa, bb, ab = means.reshape(3, 2, 2, -1)

        def inverse(m: Array) -> Array:
            m = m + np.eye(2)[..., None] * (1e-4 * np.trace(m) + 1e-6)
            return np.array([[m[1, 1], -m[0, 1]], [-m[1, 0], m[0, 0]]]) / (m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0])

        m = np.einsum(
            "ikn,kjn->ijn", np.einsum("ikn,kjn->ijn", inverse(aa), ab), np.einsum("ikn,jkn->ijn", inverse(bb), ab)
        )
        half = np.trace(m) / 2
        return 1 - half - np.sqrt(np.maximum(half**2 - m[0, 0] * m[1, 1] + m[0, 1] * m[1, 0], 0))

    def error(self, a: Array, b: Array) -> float:
        return math.sqrt(abs(self.costs(np.array([[np.mean(p * q)] for p, q in self.terms(a, b)]))[0]))


def offset_by_flash(first: Source, second: Source) -> float:
    """From the moment at which a light comes on in each video."""
    return _flash(first) - _flash(second)


def _flash(source: Source) -> float:
    """The frame in which it comes on is lit in part, which gives the fraction, if its shutter is open throughout."""
    video, patch = as_video(source), np.empty((1, 48, 48), np.float32)
    matrix = Window(video.width / 2, video.height / 2, video.width, video.height).matrix((48, 48), 23.5)
    samples = [(frame.time, sample(frame, matrix, patch).mean()) for frame in video.ahead(video.frames())]
    if len(samples) < 5 or samples[0][0] is None:
        raise LimpetError(f"{video.name} has no clock, or too few frames to show a flash; give a video.")
    times, levels = np.array(samples, float).T
    rises = np.maximum(levels[2:], levels[1:-1]) - levels[:-2]
    at = int(rises.argmax())
    rivals = np.flatnonzero((rises > rises[at] / 2) & (abs(np.arange(len(rises)) - at) > 2))
    if rises[at] < 0.005 + 8 * np.median(abs(rises)) or len(rivals):
        problem = f"flashes at both {times[at]:.2f} s and {times[rivals[0]]:.2f} s" if len(rivals) else "shows no flash"
        raise LimpetError(f"{video.name} {problem}; give footage with one clear flash, or use the tracks.")
    lit = ((levels[at + 1 : at + 3] - levels[at]) / rises[at]).clip(0, 1)
    lit[lit.argmax() :] = 1
    return float(times[at + 2] - (times[at + 2] - times[at + 1]) * (lit.sum() - 0.5))
