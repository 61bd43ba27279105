"""A report's page."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from limpet.bench import html
from limpet.bench.html import document, table
from limpet.bench.measures import DISTANCES, OVERLAPS
from limpet.bench.report import Report, shown, title


def page(report: Report) -> str:
    trackers, headline = report.scores, report.columns[0]
    if headline == "eao":
        headline = "accuracy"  # most single clips are too short for an EAO
    clips = [["clip", "frames", *trackers]] + [
        [clip.name, str(len(clip)), *(shown(row["clips"][clip.name].get(headline)) for row in trackers.values())]
        for clip in report.dataset.clips
    ]
    crashes = [[name, clip, why] for name, row in trackers.items() for clip, why in row["crashes"].items()]
    before = table(report.table()) + (
        '<p class="note">Intervals come from resampling the clips. A gap is within noise if the best tracker loses its '
        "lead in over 2.5 % of the samples. Click a heading to sort.</p>"
    )
    before += f"<h2>Crashes, scored as lost</h2>{table([['tracker', 'clip', 'cause'], *crashes])}" if crashes else ""
    after = f"<h2>Each clip's {title(headline)}</h2>{table(clips)}"
    return document(report.dataset.path.name, f"{report.caption}.", before, _plots(report), after)


def _plots(report: Report) -> Iterator[Axes]:
    rows, headline = list(report.scores.values()), report.columns[0]
    curves = [row["curves"] for row in rows]

    def plot(heading: str, across: str, up: str, series: Sequence[tuple[Any, Any]], dots: bool = False) -> Axes:
        return html.plot(heading, across, up, dict(zip(report.scores, series, strict=True)), dots)

    if "success" in curves[0]:
        yield plot("Success", "overlap threshold", "share of frames", [(OVERLAPS, c["success"]) for c in curves])
    if "precision" in curves[0]:
        yield plot("Precision", "centre error, px", "share of frames", [(DISTANCES, c["precision"]) for c in curves])
    if "lt_recall" in curves[0]:
        yield plot("Long-term", "recall", "precision", [(c["lt_recall"], c["lt_precision"]) for c in curves])
    if "eao" in curves[0]:
        series = [(range(1, len(c["eao"])), c["eao"][1:]) for c in curves]
        yield plot("Expected overlap", "frames from the start", "mean overlap", series)
    if "accuracy" in rows[0]:
        points = [(row["robustness"], row["accuracy"]) for row in rows]
        axes = plot("Accuracy and robustness", "robustness", "accuracy", points, dots=True)
        axes.set_xlim(0, 1)
        yield axes
    if headline != "fps" and any(row["fps"] for row in rows):
        points = [(row["fps"], row[headline]) for row in rows]
        axes = plot("Speed against accuracy", "frames a second", title(headline), points, dots=True)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        low, high = axes.get_xlim()
        axes.set_xlim(10 ** np.floor(np.log10(low)), 10 ** np.ceil(np.log10(high)))
        yield axes
    if names := list(rows[0]["attributes"]) if headline != "fps" else []:
        series = [(range(len(names)), [row["attributes"][name][headline] for name in names]) for row in rows]
        axes = plot("By attribute", "", title(headline), series, dots=True)
        axes.set_xticks(range(len(names)), names, rotation=20 * (max(map(len, names)) > 4))
        yield axes
