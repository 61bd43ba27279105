"""Scores with their uncertainty."""

import json
import os
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from limpet.bench import measures
from limpet.bench.results import Shelf
from limpet.core.files import make_folder, replacing
from limpet.core.frame import Array
from limpet.datasets import Dataset

RESAMPLES = 1000
FEWEST_CLIPS = 6
"""With fewer, chance alone wins every clip over 5 % of the time, so a table shows no interval."""
COLUMNS = {
    "one-pass": ["success", "precision", "normalised_precision", "ao", "sr50", "centre_error"],
    "GOT-10k": ["ao", "sr50", "sr75", "success", "precision"],
    "points": ["precision", "centre_error", "half_box"],
    "long-term": ["f", "lt_precision", "lt_recall", "success"],
    "reset": ["eao", "accuracy", "failure_rate", "robustness", "fragmentation"],
    "anchors": ["eao", "accuracy", "robustness"],
}
"""What a table shows. The first ranks the trackers."""
TITLES = {"ao": "AO", "sr50": "SR 0.5", "sr75": "SR 0.75", "eao": "EAO", "f": "F", "fps": "fps"}


@dataclass
class Report:
    """`scores[tracker]` holds each measure by name, None where it is undefined, and these:

    - `intervals`: each measure's 95 % bootstrap interval over clips;
    - `behind_best`: that of the gap to the best tracker in the headline measure, which is noise if it holds 0;
    - `curves`, `attributes` and `clips`: the curves, and the measures for each attribute and each clip;
    - `crashes`: by clip, why the tracker failed there. Such a clip is scored as if the target was never found.

    The best tracker is first.
    """

    dataset: Dataset
    protocol: str
    eao_range: tuple[int, int]
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset, protocol: str, shelves: dict[str, Shelf], eao_range: tuple[int, int]) -> "Report":
        report, clips = cls(dataset, protocol, eao_range), dataset.clips
        attributes = sorted({attribute for clip in clips for attribute in clip.attributes})
        groups = np.array([[True] * len(clips), *([name in clip.attributes for clip in clips] for name in attributes)])
        samples = np.random.default_rng(0).multinomial(len(clips), [1 / len(clips)] * len(clips), RESAMPLES)
        resampled = {}
        for tracker, shelf in shelves.items():
            tallies = report._tallies(shelf)
            whole, each, resampled[tracker] = (
                measures.combine(tallies, weights, eao_range) for weights in (groups * 1.0, None, samples * 1.0)
            )
            names = [name for name, values in whole.items() if values.ndim == 1]
            report.scores[tracker] = {name: _plain(whole[name][0]) for name in names} | {
                "intervals": {name: _interval(resampled[tracker][name]) for name in names},
                "curves": {name[:-6]: _plain(values[0]) for name, values in whole.items() if values.ndim > 1},
                "attributes": _rows(attributes, {name: whole[name][1:] for name in names}),
                "clips": _rows([clip.name for clip in clips], {name: each[name] for name in names}),
                "crashes": {clip.name: crash for clip in clips if (crash := shelf.crash(clip)) is not None},
            }
        headline = report.columns[0]
        report.scores = dict(sorted(report.scores.items(), key=lambda item: -(item[1].get(headline) or 0)))
        best = resampled[next(iter(report.scores))].get(headline)
        for tracker, scores in report.scores.items():
            scores["behind_best"] = None if best is None else _interval(best - resampled[tracker][headline])
        return report

    @property
    def columns(self) -> list[str]:
        special = "points" if self.dataset.clips[0].truth.points else self.dataset.layout
        names = [*COLUMNS.get(special if self.protocol == "one-pass" else "", COLUMNS[self.protocol]), "fps"]
        return [name for name in names if any(row.get(name) is not None for row in self.scores.values())] or ["fps"]

    @property
    def caption(self) -> str:
        count = len(self.dataset.clips)
        lengths = ", EAO over lengths {} to {}".format(*self.eao_range) if self.protocol in ("reset", "anchors") else ""
        return f"{count} clip{'s' * (count > 1)} in the {self.dataset.layout} layout, {self.protocol}{lengths}"

    def table(self) -> list[list[str]]:
        """A header, and a row for each tracker."""
        headline, *others = self.columns
        rows = [["tracker", title(headline), "95 % interval", "behind the best", *map(title, others)]]
        for place, (tracker, scores) in enumerate(self.scores.items()):
            interval, gap = scores["intervals"].get(headline), scores["behind_best"]
            several = len(self.dataset.clips) >= FEWEST_CLIPS
            span = " to ".join(shown(value) for value in interval) if interval and several else ""
            verdict = "" if not (place and gap and several) else "clearly" if gap[0] > 0 else "within noise"
            rows.append([tracker, shown(scores.get(headline)), span, verdict, *(shown(scores.get(n)) for n in others)])
        return rows

    def json(self) -> str:
        return json.dumps(self.scores, allow_nan=False)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `report.json` and `report.html`."""
        from limpet.bench.page import page

        make_folder(Path(folder))
        for name, text in (("report.json", self.json()), ("report.html", page(self))):
            with replacing(Path(folder, name)) as draft:
                draft.write_text(text + "\n", "utf-8", "replace")

    def _tallies(self, shelf: Shelf) -> list[measures.Tally]:
        clips, layout, longest = self.dataset.clips, self.dataset.layout, self.eao_range[1] + 1
        results = [shelf.read(clip) for clip in clips]
        tallies = [measures.speed(runs, layout) for runs in results]
        if self.dataset.withheld:
            return tallies
        if self.protocol == "long-term":
            levels = measures.confidence_levels([run for runs in results for _, run in runs])
        for tally, clip, runs in zip(tallies, clips, results, strict=True):
            if self.protocol in ("reset", "anchors"):
                tally |= (measures.reset if self.protocol == "reset" else measures.anchors)(clip, runs, longest)
            else:
                tally |= measures.one_pass(clip, runs, layout)
                tally |= measures.long_term(clip, runs, levels) if self.protocol == "long-term" else {}
        return tallies


def title(measure: str) -> str:
    return TITLES.get(measure, measure.replace("lt_", "long-term ").replace("_", " "))


def shown(value: float | None) -> str:
    return "" if value is None else f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 3}f}"


def _plain(values: Any) -> Any:
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


def _rows(names: list[str], columns: dict[str, Array]) -> dict[str, dict[str, float | None]]:
    rows = _plain(np.column_stack(list(columns.values())))
    return {name: dict(zip(columns, row, strict=True)) for name, row in zip(names, rows, strict=True)}


def _interval(samples: Array) -> list[float] | None:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        ends = np.nanpercentile(samples, (2.5, 97.5))
    return ends.tolist() if np.isfinite(ends).all() else None
