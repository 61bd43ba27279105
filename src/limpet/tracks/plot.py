"""The plot of a run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from limpet.core.estimate import Status
from limpet.core.files import check_ending, replacing
from limpet.core.frame import Array
from limpet.tracks.outputs import PLOT_ENDINGS
from limpet.tracks.rows import CODES
from limpet.tracks.style import colour_of
from limpet.tracks.table import Tracks

NAMED_IN_LEGEND = 12


def plot_tracks(tracks: Tracks, path: Path) -> None:
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    axes = figure.subplot_mosaic([["path", "x"], ["path", "y"], ["path", "confidence"]])
    clock = "frame" if np.isnan(tracks.rows["time"]).any() else "time"
    for number, name in enumerate(tracks.names):
        rows, colour = tracks[name], colour_of(number)
        marked = rows[rows["status"] == CODES[Status.MARKED]]
        axes["path"].plot(rows["x"], rows["y"], color=colour, linewidth=1.3)
        axes["path"].plot(marked["x"], marked["y"], "o", color=colour, markersize=5)
        for column in ("x", "y", "confidence"):
            axes[column].plot(rows[clock], rows[column], color=colour, linewidth=1.2)
            shade_lost(axes[column], rows[clock], rows["status"] == CODES[Status.LOST], colour)
    axes["path"].set(xlabel="x (px)", ylabel="y (px)", title="Path (dots are marks)")
    axes["path"].set_aspect(1 / tracks.meta.pixel_aspect if tracks.meta else 1)
    if tracks.meta:
        axes["path"].set(xlim=(0, tracks.meta.width), ylim=(0, tracks.meta.height))
    axes["path"].invert_yaxis()
    axes["x"].set(ylabel="x (px)", title="Position and confidence (shaded where lost)")
    axes["y"].set(ylabel="y (px)")
    axes["confidence"].set(ylabel="confidence", ylim=(0, 1.05), xlabel="time (s)" if clock == "time" else "frame")
    for column in ("x", "y"):
        axes[column].sharex(axes["confidence"])
        axes[column].tick_params(labelbottom=False)
    finish(figure, tracks.names, path)


def shade_lost(axes: Axes, clock: Array, lost: Array, colour: str) -> None:
    edges = np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2)
    starts, ends = clock[edges[:, 0]], clock[np.minimum(edges[:, 1], len(clock) - 1)]
    spans = list(zip(starts, ends - starts, strict=True))
    axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), color=colour, alpha=0.15, linewidth=0)


def finish(figure: Figure, names: Sequence[str], path: Path) -> None:
    """Give a figure the common look and a legend, and save it."""
    check_ending(path, PLOT_ENDINGS)
    for axes in figure.axes:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    shown = names[:NAMED_IN_LEGEND]
    lines = [Line2D([], [], color=colour_of(number), linewidth=3) for number in range(len(shown))]
    legend = figure.legend(lines, [""] * len(shown), loc="outside lower center", ncols=6, frameon=False)
    for text, name in zip(legend.get_texts(), shown, strict=True):
        text.set(text=name, parse_math=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=130, format=path.suffix[1:].lower())
