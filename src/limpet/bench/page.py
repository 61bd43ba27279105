"""A report as one HTML file that needs nothing else."""

import io
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from limpet.bench.measures import DISTANCES, OVERLAPS
from limpet.bench.report import Report, shown, title
from limpet.tracks.style import COLOURS, colour_of

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 1180px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; display: block; overflow-x: auto }
th, td { padding: .25em .8em; text-align: right; border-bottom: 1px solid #dde2e8; white-space: nowrap }
th:first-child, td:first-child { text-align: left }
th button { all: unset; cursor: pointer } th button:focus-visible { outline: 2px solid #00b8f0 }
th[aria-sort=ascending]::after { content: " \\25b2" } th[aria-sort=descending]::after { content: " \\25bc" }
svg { max-width: 100%; height: auto; margin: .5em } .note { color: #5a6675 }
"""
SCRIPT = """
for (const head of document.querySelectorAll("th")) head.onclick = () => {
  const body = head.closest("table").tBodies[0], sign = head.ariaSort === "descending" ? 1 : -1;
  const text = row => row.cells[head.cellIndex].textContent, number = row => Number(text(row).replaceAll(",", ""));
  body.append(...[...body.rows].sort((a, b) => sign * (number(a) - number(b) || text(a).localeCompare(text(b)))));
  for (const other of head.parentNode.cells) other.ariaSort = null;
  head.ariaSort = sign > 0 ? "ascending" : "descending";
};
"""
DRAWING = {"svg.fonttype": "none", "text.parse_math": False, "font.size": 9, "svg.hashsalt": "limpet"}


def page(report: Report) -> str:
    trackers, headline = report.scores, report.columns[0]
    if headline == "eao":
        headline = "accuracy"  # most single clips are too short for an EAO
    clips = [["clip", "frames", *trackers]] + [
        [clip.name, str(len(clip)), *(shown(row["clips"][clip.name].get(headline)) for row in trackers.values())]
        for clip in report.dataset.clips
    ]
    crashes = [[name, clip, why] for name, row in trackers.items() for clip, why in row["crashes"].items()]
    with matplotlib.rc_context(DRAWING):  # type: ignore[arg-type]
        plots = "".join(map(_svg, _plots(report)))
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{escape(report.dataset.path.name)}: tracker scores</title><style>{STYLE}</style>"
        f"<h1>{escape(report.dataset.path.name)}</h1><p>{escape(report.caption)}.</p>{_table(report.table())}"
        '<p class="note">Intervals come from resampling the clips. A gap is within noise if the best tracker loses its '
        "lead in over 2.5 % of the samples. Click a heading to sort.</p>"
        + (f"<h2>Crashes, scored as lost</h2>{_table([['tracker', 'clip', 'cause'], *crashes])}" if crashes else "")
        + f"{plots}<h2>Each clip's {escape(title(headline))}</h2>{_table(clips)}<script>{SCRIPT}</script></html>"
    )


def _table(rows: list[list[str]]) -> str:
    head = "".join(f"<th><button>{escape(cell)}</button></th>" for cell in rows[0])
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows[1:])
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _plots(report: Report) -> Iterator[Axes]:
    rows, headline = list(report.scores.values()), report.columns[0]
    curves = [row["curves"] for row in rows]

    def plot(heading: str, across: str, up: str, series: Sequence[tuple[Any, Any]], style: str = "") -> Axes:
        axes = Figure(figsize=(5.8, 3.9), layout="constrained").add_subplot(
            title=heading, xlabel=across, ylabel=up, ylim=(0, 1)
        )
        lines = []
        for n, (x, y) in enumerate(series):
            variant = n // len(COLOURS) % 3
            form = "osD"[variant] if style else ("-", "--", ":")[variant]
            lines += axes.plot(np.array(x, float), np.array(y, float), form, color=colour_of(n), clip_on=False)
        axes.legend(lines, list(report.scores), frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        axes.grid(color="#e8ebef")
        return axes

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
        axes = plot("Accuracy and robustness", "robustness", "accuracy", points, "dots")
        axes.set_xlim(0, 1)
        yield axes
    if headline != "fps" and any(row["fps"] for row in rows):
        points = [(row["fps"], row[headline]) for row in rows]
        axes = plot("Speed against accuracy", "frames a second", title(headline), points, "dots")
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        low, high = axes.get_xlim()
        axes.set_xlim(10 ** np.floor(np.log10(low)), 10 ** np.ceil(np.log10(high)))
        yield axes
    if names := list(rows[0]["attributes"]) if headline != "fps" else []:
        series = [(range(len(names)), [row["attributes"][name][headline] for name in names]) for row in rows]
        axes = plot("By attribute", "", title(headline), series, "dots")
        axes.set_xticks(range(len(names)), names, rotation=20 * (max(map(len, names)) > 4))
        yield axes


def _svg(axes: Axes) -> str:
    text = io.StringIO()
    axes.figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))  # type: ignore[union-attr]
    return text.getvalue()[text.getvalue().index("<svg") :]
