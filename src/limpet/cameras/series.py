"""One target's track as a function of time."""

import numpy as np
from scipy.interpolate import CubicSpline

from limpet.core.errors import LimpetError
from limpet.core.frame import Array
from limpet.tracks.table import Tracks


class Series:
    """Between samples it is a cubic spline. It is NaN across a lost sample and beyond the ends."""

    def __init__(self, times: Array, places: Array) -> None:
        known = np.isfinite(places).all(1)
        self.times, self.places = times[known], places[known]
        self.interval = float(np.median(np.diff(times))) if len(times) > 1 else 1.0
        self._spline = CubicSpline(self.times, self.places) if known.sum() > 1 else None

    @classmethod
    def of(cls, tracks: Tracks, target: str, camera: str) -> "Series":
        rows = tracks[target]
        if not (np.diff(rows["time"]) > 0).all() or np.isnan(rows["time"]).any():
            raise LimpetError(f"The tracks of {camera} have no times that advance; track its video again with --fps.")
        return cls(rows["time"], np.column_stack([rows["x"], rows["y"]]))

    def __call__(self, times: Array) -> Array:
        if self._spline is None:
            return np.full((len(times), 2), np.nan)
        after = np.searchsorted(self.times, times).clip(1, len(self.times) - 1)
        since, until, slack = times - self.times[after - 1], self.times[after] - times, 0.02 * self.interval
        between = (since > 0) & (until > 0) & (since + until < 1.6 * self.interval)
        return np.where((between | (np.minimum(abs(since), abs(until)) < slack))[:, None], self._spline(times), np.nan)
