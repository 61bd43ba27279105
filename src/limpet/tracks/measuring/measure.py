"""`measure`: from a table of pixels to motion in real units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from limpet.core.errors import LimpetError
from limpet.core.estimate import Status
from limpet.core.frame import Array
from limpet.tracks.measuring.motion import Motion
from limpet.tracks.measuring.smoothers import SMOOTHERS, SPANS, best_cutoff
from limpet.tracks.measuring.space import Place, Plane, Scale, apply, check_unit, to_world
from limpet.tracks.rows import CODES
from limpet.tracks.table import Tracks


def measure(
    tracks: Tracks,
    *,
    scale: Scale | None = None,
    plane: Plane | None = None,
    unit: str | None = None,
    origin: Place | None = None,
    axis: Place | None = None,
    y_down: bool = False,
    relative_to: str | None = None,
    smooth: str = "spline",
    cutoff: float | None = None,
    window: float | None = None,
    max_gap: int = 5,
    fill: bool = False,
    fps: float | None = None,
    start: int = 0,
    end: int | None = None,
) -> Motion:
    """Positions, velocities and accelerations of every target.

    `scale` is `((x1, y1), (x2, y2), distance)`; `plane` is four or more `((x, y), (X, Y))` pairs of a pixel and its
    real position. Either needs a `unit`, such as "mm". `origin` and `axis`, a point on the positive x axis, are in
    pixels. With any of these, y points up unless `y_down`. `relative_to` names a target that is the moving origin.

    `smooth` is "spline", "butterworth", "savgol", "loess" or "none". Its strength is chosen from the data unless
    `cutoff` gives it in Hz or, for the two local fits, `window` in seconds. Nothing is smoothed across a gap of over
    `max_gap` samples; `fill` interpolates the shorter ones. `fps` replaces the table's clock, and `start` and `end`
    keep a range of frames.
    """
    smoothing, unit = (
        _Smoothing(smooth, cutoff, window, max_gap, fill),
        check_unit(unit, (scale, plane) != (None, None)),
    )
    aspect = 1.0 if plane is not None else tracks.picture("the shape of its pixels").pixel_aspect
    matrix = to_world(pixel_aspect=aspect, scale=scale, plane=plane, origin=origin, axis=axis, y_down=y_down)
    reference = None if relative_to is None else tracks[relative_to]
    tables, cutoffs = {}, {}
    for name in tracks.names:
        rows = tracks[name]
        rows = rows[(rows["frame"] >= start) & (rows["frame"] < (np.inf if end is None else end))]
        if not len(rows):
            continue
        places = apply(matrix, rows["x"] + 1j * rows["y"])
        if reference is not None:
            centres = pd.Series(apply(matrix, reference["x"] + 1j * reference["y"]), reference["frame"])
            places -= centres.reindex(rows["frame"]).to_numpy()
        tables[name], cutoffs[name] = smoothing.table(rows, _times(name, rows, fps), places)
    if not tables:
        raise LimpetError(f"There are no rows from frame {start}{f' to {end}' if end else ''}; widen the range.")
    return Motion(tables, unit, cutoffs, tracks)


def _times(name: str, rows: Array, fps: float | None) -> Array:
    if fps is not None and not 0 < fps < np.inf:
        raise LimpetError(f"The frame rate must be a number above 0, not {fps}.")
    times = rows["time"] if fps is None else rows["frame"] / fps
    if np.isnan(times).any():
        raise LimpetError("These tracks have no times, and speeds need them; give the frame rate with --fps.")
    if (stuck := np.diff(times) <= 0).any():
        frame = rows["frame"][stuck.argmax() + 1]
        raise LimpetError(f"The time of {name} does not advance at frame {frame}; give the frame rate with --fps.")
    return times


@dataclass(frozen=True)
class _Smoothing:
    method: str
    cutoff: float | None
    window: float | None
    max_gap: int
    fill: bool

    def __post_init__(self) -> None:
        if self.method not in SMOOTHERS:
            raise LimpetError(f"There is no smoothing named {self.method!r}; use one of {', '.join(SMOOTHERS)}.")
        if self.window is not None and (self.cutoff is not None or self.method not in SPANS):
            raise LimpetError("A window sets the strength of savgol and loess only; give it to them, or give a cutoff.")
        if (
            any(value is not None and not 0 < value < np.inf for value in (self.cutoff, self.window))
            or self.max_gap < 0
        ):
            raise LimpetError("The cutoff and the window must be above 0, and the gap from 0; check their numbers.")

    def table(self, rows: Array, times: Array, places: Array) -> tuple[pd.DataFrame, float]:
        """One target's motion, and the cutoff that was used, in Hz."""
        raw, known = np.c_[places.real, places.imag], np.flatnonzero(np.isfinite(places))
        raw[~np.isfinite(places)] = np.nan
        interval = float(np.median(np.diff(times))) if len(times) > 1 else 1.0
        breaks = np.flatnonzero(np.diff(times[known]) > (self.max_gap + 1.5) * interval) + 1
        stretches = [slice(run[0], run[-1] + 1) for run in np.split(known, breaks) if len(run)]
        pieces = [((times[stretch] - times[stretch.start]) / interval, raw[stretch]) for stretch in stretches]
        hertz = SPANS[self.method] / self.window if self.window else self.cutoff
        cutoff = min(hertz * interval, 10) if hertz else best_cutoff(pieces, self.method)

        states = np.full((len(rows), 3, 2), np.nan)
        for stretch, (clock, positions) in zip(stretches, pieces, strict=True):
            count = int(np.isfinite(positions[:, 0]).sum())
            states[stretch] = SMOOTHERS[self.method if count > 2 else "none"](clock, positions, cutoff)
            states[stretch, count:] = np.nan  # one sample has no velocity, and two have no acceleration
        states /= interval ** np.arange(3)[:, None]
        status, missing = rows["status"].copy(), np.isnan(raw[:, 0])
        if not self.fill:
            states[missing] = np.nan
        status[missing] = np.where(np.isnan(states[missing, 0, 0]), CODES[Status.LOST], CODES[Status.FILLED])
        (x, y), (vx, vy), (ax, ay) = states.transpose(1, 2, 0)
        columns = {"frame": rows["frame"], "time": times, "x": x, "y": y, "vx": vx, "vy": vy, "speed": np.hypot(vx, vy)}
        columns |= {"ax": ax, "ay": ay, "acceleration": np.hypot(ax, ay), "raw_x": raw[:, 0], "raw_y": raw[:, 1]}
        statuses = pd.Categorical.from_codes(status, pd.Index([each.value for each in Status]))
        return pd.DataFrame({**columns, "status": statuses}), cutoff / interval
