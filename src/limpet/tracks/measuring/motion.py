"""`Motion`: what `measure` gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from limpet.core.errors import LimpetError
from limpet.core.files import check_ending
from limpet.core.frame import Array
from limpet.tracks.outputs import TABLE_ENDINGS
from limpet.tracks.paths import Paths
from limpet.tracks.sheets import write_csv
from limpet.tracks.table import PathLike, Tracks, unknown_target

PER_SECOND = {prefix + axis: power for prefix, power in (("", 0), ("raw_", 0), ("v", 1), ("a", 2)) for axis in "xyz"}
PER_SECOND |= {"speed": 1, "acceleration": 2}
CURVES = {"line": 1, "parabola": 2}
QUANTITIES = ("position", "velocity", "acceleration")


@dataclass(frozen=True, repr=False)
class Motion:
    tables: dict[str, pd.DataFrame]
    unit: str
    cutoffs: dict[str, float]
    """The smoothing's cutoff for each target, in Hz."""
    tracks: Tracks | Paths
    """What was measured."""

    def __repr__(self) -> str:
        return f"Motion({', '.join(self.tables)} in {self.unit})"

    def __getitem__(self, name: str) -> pd.DataFrame:
        """One target: frame, time, x, y, vx, vy, speed, ax, ay, acceleration, raw_x, raw_y and status. 3-D adds z."""
        if name not in self.tables:
            raise unknown_target(name, self.tables)
        return self.tables[name]

    @property
    def axes(self) -> list[str]:
        return list("xyz" if isinstance(self.tracks, Paths) else "xy")

    def unit_of(self, power: int) -> str:
        """The unit of a position, velocity or acceleration, for a `power` of 0, 1 or 2."""
        return self.unit + ("", "/s", "/s²")[power]

    def to_pandas(self) -> pd.DataFrame:
        """The CSV's columns: all targets, in order of frame, with each column's unit in its name."""
        table = pd.concat(self.tables.values(), ignore_index=True)
        codes = np.repeat(np.arange(len(self.tables)), [len(each) for each in self.tables.values()])
        table.insert(2, "target", pd.Series(pd.Categorical.from_codes(codes, pd.Index(list(self.tables)))))
        units = {name: f"{name}_{self.unit}{('', '_per_s', '_per_s2')[power]}" for name, power in PER_SECOND.items()}
        return table.sort_values("frame", kind="stable", ignore_index=True).rename(columns={"time": "time_s", **units})

    def save(self, path: PathLike) -> None:
        check_ending(Path(path), TABLE_ENDINGS)
        self.tracks.check_outputs(Path(path))
        write_csv(self.to_pandas(), Path(path))

    def plot(self, path: PathLike) -> None:
        """Draw position, speed and acceleration, raw beside smoothed."""
        from limpet.tracks.measuring.plot import plot_motion

        self.tracks.check_outputs(Path(path))
        plot_motion(self, Path(path))

    def fit(self, name: str, curve: str = "parabola") -> pd.DataFrame:
        """A "line" or "parabola" through a target's raw positions: `value`, standard `error` and `unit` of each term.

        Rows are such as `fit.loc["y", "acceleration"]`; position and velocity are those at the first fitted sample.
        The errors take the residuals as independent.
        """
        if curve not in CURVES:
            raise LimpetError(f"There is no curve named {curve!r}; use line or parabola.")
        table, terms = self[name].dropna(subset="raw_x"), CURVES[curve] + 1
        if len(table) <= terms:
            raise LimpetError(
                f"{name} has {len(table)} positions, but a {curve} with errors needs {terms + 1}; track more."
            )
        times, rows = table["time"].to_numpy(), {}
        for axis in self.axes:
            values, covariance = np.polyfit(times - times[0], table[f"raw_{axis}"].to_numpy(), terms - 1, cov=True)
            for power, (value, variance) in enumerate(zip(values[::-1], np.diag(covariance)[::-1], strict=True)):
                factor = max(power, 1)
                rows[axis, QUANTITIES[power]] = factor * value, factor * np.sqrt(variance), self.unit_of(power)
        return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows), ["value", "error", "unit"])

    def distance(self, a: str, b: str) -> "pd.Series[float]":
        """Between two targets, by frame."""
        frames, (start, end) = self._together(a, b)
        return pd.Series(np.linalg.norm(end - start, axis=1), frames, name=f"distance {a} to {b} ({self.unit})")

    def angle(self, a: str, b: str, c: str | None = None) -> "pd.Series[float]":
        """In degrees, by frame: at `b` between `a` and `c`, from 0 to 180; or of the line from `a` to `b`, unwrapped.

        A line's angle runs from the x axis toward the y axis.
        """
        if c is not None:
            frames, (first, corner, last) = self._together(a, b, c)
            arms = first - corner, last - corner
            angles = np.degrees(np.arctan2(np.linalg.norm(np.cross(*arms), axis=1), np.vecdot(*arms)))
            return pd.Series(angles, frames, name=f"angle {a} - {b} - {c} (degrees)")
        frames, (start, end) = self._together(a, b)
        angles = np.degrees(np.arctan2((end - start)[:, 1], (end - start)[:, 0]))
        angles[np.isfinite(angles)] = np.unwrap(angles[np.isfinite(angles)], period=360)
        return pd.Series(angles, frames, name=f"angle {a} to {b} (degrees)")

    def beside_time(self, series: "Sequence[pd.Series[float]]") -> pd.DataFrame:
        """Distances and angles as one table, with each frame's time."""
        clock = pd.concat(table[["frame", "time"]] for table in self.tables.values()).groupby("frame")["time"].first()
        return pd.concat([clock.rename("time_s"), *series], axis=1).reset_index()

    def _together(self, *names: str) -> tuple["pd.Index[int]", Array]:
        """The frames that all the targets have a row for, and their (targets, frames, 3) positions there."""
        places = [self[name].set_index("frame").reindex(columns=list("xyz"), fill_value=0.0) for name in names]
        table = pd.concat(places, axis=1, join="inner")
        return table.index, table.to_numpy().reshape(len(table), len(names), 3).swapaxes(0, 1)
