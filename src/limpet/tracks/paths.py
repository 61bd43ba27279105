"""`Paths`: targets in space, as triangulation gives them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from limpet.core.errors import LimpetError
from limpet.core.files import check_ending, check_outputs, read_text, replacing
from limpet.core.limits import check_grid
from limpet.tracks.cells import HEAD, Sheet, find_header
from limpet.tracks.outputs import PLOT_ENDINGS, TABLE_ENDINGS
from limpet.tracks.rows import COLUMNS as FLAT_COLUMNS
from limpet.tracks.rows import guarded
from limpet.tracks.sheets import write_csv
from limpet.tracks.style import colour_of
from limpet.tracks.table import unknown_target

if TYPE_CHECKING:
    from limpet.tracks.measuring.motion import Motion

COLUMNS = ("frame", "time", "target", "x", "y", "z", "error")
TRC_FIELDS = "DataRate CameraRate NumFrames NumMarkers Units OrigDataRate OrigDataStartFrame OrigNumFrames"
ENDINGS = {"trc": ".trc", "anipose": ".anipose.csv"}


@dataclass(frozen=True, repr=False)
class Paths:
    table: pd.DataFrame
    """The CSV's columns: `error` is the mean reprojection error in pixels, and there may be a `trial`."""
    inputs: Sequence[Path] = ()

    @staticmethod
    def are_in(path: Path) -> bool:
        header = find_header(path, read_text(path, HEAD), "tracks table", FLAT_COLUMNS[:7])[2]
        return "z" in header and "status" not in header

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Paths":
        numbers = ("frame", "time", "x", "y", "z", "error", "trial")
        sheet = Sheet(Path(path), "table of 3-D paths", COLUMNS[:6], numbers, ("target",))
        frames, codes, names = sheet.keys()
        table = pd.DataFrame({"frame": frames} | {name: sheet.numbers(name) for name in numbers[1:]})
        table.insert(2, "target", np.array(names, object)[codes])
        table = table.astype({"trial": int} if table["trial"].notna().all() else {})
        table = table.drop(columns=["trial"] * bool(table["trial"].isna().all()))
        return cls(table.sort_values("frame", kind="stable", ignore_index=True), [Path(path)])

    @property
    def names(self) -> list[str]:
        return list(self.table["target"].unique())

    def only(self, *names: str) -> "Paths":
        for name in set(names) - set(self.names):
            raise unknown_target(name, self.names)
        return Paths(self.table[self.table["target"].isin(names)], self.inputs)

    def to_pandas(self) -> pd.DataFrame:
        return self.table.copy()

    def check_outputs(self, *paths: Path) -> None:
        check_outputs(paths, self.inputs)

    def save(self, path: str | os.PathLike[str]) -> None:
        check_ending(Path(path), TABLE_ENDINGS)
        self.check_outputs(Path(path))
        write_csv(self.table.astype({"target": "category"}), Path(path))

    def measure(self, **options: Any) -> "Motion":
        """The options are those of `limpet.measure` that do not concern pixels. `unit` is the calibration's."""
        from limpet.tracks.measuring.measure import measure

        return measure(self, **options)

    def plot(self, path: str | os.PathLike[str]) -> None:
        from matplotlib.figure import Figure

        check_ending(Path(path), PLOT_ENDINGS)
        self.check_outputs(Path(path))
        figure = Figure(figsize=(7.5, 6.5))
        axes: Any = figure.add_subplot(projection="3d", xlabel="x", ylabel="y", zlabel="z")
        lines = []
        for number, (_, rows) in enumerate(self.table.groupby("target", sort=False)):
            jumps = np.flatnonzero(np.diff(rows["trial"]) if "trial" in rows else ()) + 1
            lines += axes.plot(
                *np.insert(rows[["x", "y", "z"]].to_numpy(), jumps, np.nan, 0).T, color=colour_of(number)
            )
        axes.set_aspect("equal")
        axes.legend(lines[:20], [name.replace("$", r"\$") for name in self.names[:20]])
        with replacing(Path(path)) as draft:
            figure.savefig(draft, dpi=130)

    def export(self, to: str, path: str | os.PathLike[str], *, unit: str | None = None) -> None:
        """Write as "anipose", or as OpenSim's "trc", which needs the calibration's `unit`. The axes are kept."""
        if to not in ENDINGS:
            raise LimpetError(f"3-D paths can be exported as {' or '.join(ENDINGS)}, not {to!r}.")
        self.check_outputs(Path(path))
        wide = self.table.pivot(index="frame", columns="target", values=["x", "y", "z", "error"])
        if to == "trc":
            return self._write_trc(wide, Path(path), unit)
        check_grid(wide.index.max(), len(self.names))
        wide = wide.reindex(range(wide.index.max() + 1))
        columns: dict[str, Any] = {}
        for name in self.names:
            seen = wide["x"][name].notna()
            columns |= {f"{name}_{part}": wide[part][name] for part in ("x", "y", "z", "error")}
            columns |= {f"{name}_ncams": np.nan, f"{name}_score": seen.astype(float)}
        columns |= {f"M_{i}{j}": float(i == j) for i in range(3) for j in range(3)} | {
            f"center_{i}": 0.0 for i in range(3)
        }
        write_csv(pd.DataFrame(columns | {"fnum": wide.index}), Path(path))

    def _write_trc(self, wide: pd.DataFrame, path: Path, unit: str | None) -> None:
        times = self.table.groupby("frame")["time"].first().to_numpy()
        if unit not in ("mm", "cm", "m") or len(times) < 2 or np.isnan(times).any():
            raise LimpetError("A TRC file needs times, and the calibration's unit; add --unit mm, cm or m.")
        names, rate = [guarded(" ".join(name.split())) for name in self.names], f"{1 / np.median(np.diff(times)):.6g}"
        head: list[list[object]] = [
            ["PathFileType", "4", "(X/Y/Z)", " ".join(path.name.split())],
            [*TRC_FIELDS.split()],
            [rate, rate, len(times), len(names), unit, rate, 1, len(times)],
            ["Frame#", "Time", *(cell for name in names for cell in (name, "", ""))],
            ["", "", *(f"{axis}{n}" for n in range(1, len(names) + 1) for axis in "XYZ")],
            [],
        ]
        body = pd.DataFrame(np.column_stack([times, *(wide[axis][name] for name in self.names for axis in "xyz")]))
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines("\t".join(map(str, row)) + "\n" for row in head)
            body.set_axis(body.index + 1).to_csv(file, sep="\t", header=False, float_format="%.9g", lineterminator="\n")
