"""`measure`: from a table of pixels to motion in real units."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from limpet.core.errors import LimpetError
from limpet.core.estimate import Status
from limpet.core.frame import Array
from limpet.tracks.measuring.motion import Motion
from limpet.tracks.measuring.smoothers import SMOOTHERS, SPANS, best_cutoff
from limpet.tracks.measuring.space import Place, Plane, Scale, apply, check_unit, to_world
from limpet.tracks.paths import Paths
from limpet.tracks.rows import CODES
from limpet.tracks.table import Tracks, unknown_target

if TYPE_CHECKING:
    from limpet.cameras import Camera


def measure(
    tracks: Tracks | Paths,
    *,
    camera: "Camera | None" = None,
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
    A calibrated `camera` takes its lens's distortion out of all of these pixels. 3-D `Paths` need only their `unit`.

    `smooth` is "spline", "butterworth", "savgol", "loess" or "none". Its strength is chosen from the data unless
    `cutoff` gives it in Hz or, for the two local fits, `window` in seconds. Nothing is smoothed across a gap of over
    `max_gap` samples; `fill` interpolates the shorter ones. `fps` replaces the table's clock, and `start` and `end`
    keep a range of frames.
    """
    smoothing = _Smoothing(smooth, cutoff, window, max_gap, fill)
    if isinstance(tracks, Paths):
        if any(given is not None for given in (camera, scale, plane, origin, axis)) or unit in (None, "px"):
            raise LimpetError("3-D paths have their own axes and size; give only the calibration's unit, as --unit mm.")
        unit, targets = check_unit(unit, True), _in_space(tracks)
    else:
        unit = check_unit(unit, (scale, plane) != (None, None))
        targets = _in_plane(tracks, camera, scale, plane, origin, axis, y_down)
    if relative_to is not None and relative_to not in targets:
        raise unknown_target(relative_to, targets)
    tables, cutoffs = {}, {}
    for name, (rows, places) in targets.items():
        if relative_to is not None:
            others, centres = targets[relative_to]
            places = places - pd.DataFrame(centres, others["frame"]).reindex(rows["frame"]).to_numpy()
        kept = (rows["frame"] >= start) & (rows["frame"] < (np.inf if end is None else end))
        if kept.any():
            tables[name], cutoffs[name] = smoothing.table(rows[kept], _times(name, rows[kept], fps), places[kept])
    if not tables:
        raise LimpetError(f"There are no rows from frame {start}{f' to {end}' if end else ''}; widen the range.")
    return Motion(tables, unit, cutoffs, tracks)


def _in_plane(
    tracks: Tracks,
    camera: "Camera | None",
    scale: Scale | None,
    plane: Plane | None,
    origin: Place | None,
    axis: Place | None,
    y_down: bool,
) -> dict[str, tuple[Array, Array]]:
    """Each target's rows, and its (n, 2) places in the user's coordinates."""
    aspect = 1.0 if plane is not None else tracks.picture("the shape of its pixels").pixel_aspect
    if camera:
        if tracks.meta and camera.size not in (None, (tracks.meta.width, tracks.meta.height)):
            raise LimpetError(f"The camera {camera.name} was calibrated on pictures of another size; choose its own.")
        origin, axis = (
            None if place is None else camera.undistort(np.array(place))[0].tolist() for place in (origin, axis)
        )
        if scale:
            first, second = camera.undistort(np.array(scale[:2])).tolist()
            scale = first, second, scale[2]
        plane = plane and [(camera.undistort(np.array(pixel))[0].tolist(), real) for pixel, real in plane]
    matrix, targets = (
        to_world(pixel_aspect=aspect, scale=scale, plane=plane, origin=origin, axis=axis, y_down=y_down),
        {},
    )
    for name in tracks.names:
        rows = tracks[name]
        pixels = np.column_stack([rows["x"], rows["y"]])
        places = apply(matrix, (camera.undistort(pixels) if camera else pixels).view(complex)[:, 0])
        targets[name] = rows, np.column_stack([places.real, places.imag])
    return targets


def _in_space(paths: Paths) -> dict[str, tuple[Array, Array]]:
    return {
        str(name): (
            table.filter(["frame", "time", "trial"]).assign(status=CODES[Status.TRACKED]).to_records(index=False),
            table[["x", "y", "z"]].to_numpy(),
        )
        for name, table in paths.table.groupby("target", sort=False)
    }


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

    def table(self, rows: Any, times: Array, raw: Array) -> tuple[pd.DataFrame, float]:
        """One target's motion, and the cutoff that was used, in Hz."""
        known, axes = np.flatnonzero(np.isfinite(raw).all(1)), "xyz"[: raw.shape[1]]
        raw = np.where(np.isfinite(raw).all(1, keepdims=True), raw, np.nan)
        interval = float(np.median(np.diff(times))) if len(times) > 1 else 1.0
        breaks = np.flatnonzero(np.diff(times[known]) > (self.max_gap + 1.5) * interval) + 1
        stretches = [slice(run[0], run[-1] + 1) for run in np.split(known, breaks) if len(run)]
        pieces = [((times[stretch] - times[stretch.start]) / interval, raw[stretch]) for stretch in stretches]
        hertz = SPANS[self.method] / self.window if self.window else self.cutoff
        cutoff = min(hertz * interval, 10) if hertz else best_cutoff(pieces, self.method)

        states = np.full((len(rows), 3, len(axes)), np.nan)
        for stretch, (clock, positions) in zip(stretches, pieces, strict=True):
            count = int(np.isfinite(positions[:, 0]).sum())
            states[stretch] = SMOOTHERS[self.method if count > 2 else "none"](clock, positions, cutoff)
            states[stretch, count:] = np.nan  # one sample has no velocity, and two have no acceleration
        states /= interval ** np.arange(3)[:, None]
        status, missing = rows["status"].copy(), np.isnan(raw[:, 0])
        if not self.fill:
            states[missing] = np.nan
        status[missing] = np.where(np.isnan(states[missing, 0, 0]), CODES[Status.LOST], CODES[Status.FILLED])
        columns = {name: rows[name] for name in ("frame", "trial") if name in rows.dtype.names} | {"time": times}
        for power, (prefix, size) in enumerate((("", ""), ("v", "speed"), ("a", "acceleration"))):
            columns |= {prefix + axis: values for axis, values in zip(axes, states[:, power].T, strict=True)}
            columns |= {size: np.linalg.norm(states[:, power], axis=1)} if size else {}
        columns |= {f"raw_{axis}": values for axis, values in zip(axes, raw.T, strict=True)}
        statuses = pd.Categorical.from_codes(status, pd.Index([each.value for each in Status]))
        return pd.DataFrame({**columns, "status": statuses}), cutoff / interval
