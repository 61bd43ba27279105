"""The landmark study's tables and plots."""

from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes

from limpet.bench.html import document, plot, table
from limpet.bench.landmarks import THRESHOLDS
from limpet.bench.report import shown
from limpet.core.shapes import LANDMARKS
from limpet.datasets import Dataset

Scores = dict[str, dict[str, Any]]


def summary(scores: Scores) -> list[list[str]]:
    return [["tracker", "AUC", "NRMSE", "over 0.08", *LANDMARKS, "fps"]] + [
        [name, *map(shown, (row["auc"], row["nrmse"], row["failures"], *row["landmarks"].values(), row["fps"]))]
        for name, row in scores.items()
    ]


def best_windows(scores: Scores) -> list[list[str]]:
    """If the best window goes with the eye distance, its multiple of the default is the same at every size."""
    return [["tracker", "eye distance, px", "best window, of the default", "AUC"]] + [
        [name, shown(size["eyes"]), f"{max(size['auc'], key=size['auc'].get):g}", shown(max(size["auc"].values()))]
        for name, row in scores.items()
        for size in row["by_window"].values()
    ]


def page(dataset: Dataset, scores: Scores, interval: int, restart: str) -> str:
    caption = (
        f"{len(dataset.clips)} clips, started from the {restart} every {interval} frames. Errors are in distances "
        "between the outer eye corners; AUC is that of their cumulative curve up to 0.08."
    )
    windows = best_windows(scores)
    after = f"<h2>The best windows</h2>{table(windows)}" if windows[1:] else ""
    return document(dataset.path.name, caption, table(summary(scores)), _plots(scores), after)


def _plots(scores: Scores) -> Iterator[Axes]:
    yield plot(
        "Cumulative error", "NRMSE", "share of frames", {n: (THRESHOLDS, r["cumulative"]) for n, r in scores.items()}
    )
    for measure in ("mean", "spread"):
        series = {name: (range(len(row["by_age"][measure])), row["by_age"][measure]) for name, row in scores.items()}
        axes = plot(f"Robustness: the error's {measure}", "frames since the last detection", "NRMSE", series)
        axes.set_ylim(0, 0.08)
        for line in axes.lines:
            line.set_clip_on(True)
        yield axes
    if any(len(row["by_interval"]) > 1 for row in scores.values()):
        series = {name: (list(row["by_interval"]), list(row["by_interval"].values())) for name, row in scores.items()}  # type: ignore[misc]
        yield plot("Detection interval", "frames", "AUC", series)
    for name, row in scores.items():
        if sizes := {
            f"eyes {s['eyes']:.0f} px": (list(s["auc"]), list(s["auc"].values())) for s in row["by_window"].values()
        }:
            yield plot(f"Windows of {name}", "multiple of the default, which goes with the eye distance", "AUC", sizes)
