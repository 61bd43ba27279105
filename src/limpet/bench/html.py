"""HTML pages that need nothing else: sortable tables and inline plots."""

import io
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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


def document(heading: str, caption: str, before: str, plots: Iterable[Axes], after: str) -> str:
    """The heading and caption are text; what goes before and after the plots is HTML."""
    with matplotlib.rc_context(DRAWING):  # type: ignore[arg-type]
        pictures = "".join(map(_svg, plots))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{escape(heading)}: tracker scores</title><style>{STYLE}</style><h1>{escape(heading)}</h1>"
        f"<p>{escape(caption)}</p>{before}{pictures}{after}<script>{SCRIPT}</script></html>"
    )


def table(rows: list[list[str]]) -> str:
    head = "".join(f"<th><button>{escape(cell)}</button></th>" for cell in rows[0])
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows[1:])
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def plot(heading: str, across: str, up: str, series: Mapping[str, tuple[Any, Any]], dots: bool = False) -> Axes:
    figure, lines = Figure(figsize=(5.8, 3.9), layout="constrained"), []
    axes = figure.add_subplot(title=heading, xlabel=across, ylabel=up, ylim=(0, 1))
    for n, (x, y) in enumerate(series.values()):
        form = ("osD" if dots else ("-", "--", ":"))[n // len(COLOURS) % 3]
        lines += axes.plot(np.array(x, float), np.array(y, float), form, color=colour_of(n), clip_on=False)
    axes.legend(lines, list(series), frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    axes.grid(color="#e8ebef")
    return axes


def _svg(axes: Axes) -> str:
    text = io.StringIO()
    axes.figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))  # type: ignore[union-attr]
    return text.getvalue()[text.getvalue().index("<svg") :]
