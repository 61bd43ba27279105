"""The plot of measured motion."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from limpet.tracks.measuring.motion import PER_SECOND, Motion
from limpet.tracks.measuring.smoothers import differences
from limpet.tracks.plot import finish, shade_lost
from limpet.tracks.style import colour_of

DOTS = 4000
"""At most about so many raw samples of a target are drawn."""


def plot_motion(motion: Motion, path: Path) -> None:
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    figure.suptitle("Dots are raw samples and their differences; lines are smoothed", fontsize=11)
    layout = [["x", "speed"], ["y", "acceleration"], ["z", "."]][: len(motion.axes)]
    panels = figure.subplot_mosaic(layout, sharex=True)  # type: ignore[arg-type]
    for number, table in enumerate(motion.tables.values()):
        times, colour = table["time"].to_numpy(), colour_of(number)
        positions = table[[f"raw_{axis}" for axis in motion.axes]].to_numpy()
        raw = dict(zip(motion.axes, positions.T, strict=True))
        if np.isfinite(positions[:, 0]).sum() > 2:
            rates = np.linalg.norm(differences(times, positions, 0.5), axis=2)
            beside_gap = np.convolve(np.isnan(positions[:, 0]), [1, 1, 1], "same") > 0
            raw["speed"], raw["acceleration"] = np.where(beside_gap, np.nan, rates.T[1:])
        few = slice(None, None, len(times) // DOTS + 1)
        for column, axes in panels.items():
            if column in raw:
                size = 7 if len(times) < 100 else 2.5
                axes.plot(
                    times[few], raw[column][few], ".", color=colour, alpha=0.45, markersize=size, markeredgewidth=0
                )
            axes.plot(times, table[column], color=colour, linewidth=1.4)
            shade_lost(axes, times, np.isnan(positions[:, 0]), colour)
    for column, axes in panels.items():
        axes.set_ylabel(f"{column} ({motion.unit_of(PER_SECOND[column])})")
        if PER_SECOND[column]:
            # Differences of noise can dwarf the signal, so the smoothed line sets the scale.
            highest = np.nan_to_num([table[column].max() for table in motion.tables.values()]).max()
            axes.set_ylim(0, 1.5 * highest or 1)
    for column in (motion.axes[-1], "acceleration"):
        panels[column].set_xlabel("time (s)")
        panels[column].tick_params(labelbottom=True)
    finish(figure, list(motion.tables), path)
