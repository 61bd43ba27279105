"""`run` and `score`."""

import logging
import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from limpet.bench.contenders import Contender
from limpet.bench.protocols import PROTOCOLS, perform
from limpet.bench.report import Report
from limpet.bench.results import Shelf
from limpet.bench.toolkit import trackers_ini
from limpet.core.errors import LimpetError
from limpet.core.files import make_folder, replacing
from limpet.core.limits import MIN_BOX_SIDE
from limpet.datasets import Clip, Dataset, load
from limpet.run.child import Failure
from limpet.run.spread import spread
from limpet.run.stamps import Receipt, footage_stamp, stamp

Place = str | os.PathLike[str]

EAO_RANGES = {"2015": (108, 371), "2016": (108, 371), "2019": (46, 291), "reset": (100, 356), "anchors": (115, 755)}
LONGEST_EAO = 10_000


def run(
    dataset: Dataset | Place,
    trackers: str | Iterable[str],
    output: Place,
    *,
    protocol: str | None = None,
    window: float | None = None,
    eao_range: tuple[int, int] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int | None], None] | None = None,
) -> Report:
    """Run trackers on a data set, and write their results and a report into the folder `output`.

    A tracker is `NAME[,SETTING=VALUE...]`, where the name is one of limpet's, `opencv:NAME`, `dlib`, `module:Class` or
    an entry point. Results that are already there are kept, unless the tracker, its settings or the clip have changed.
    The protocol is by default the data set's own. With a `window`, ground truth points are tracked as boxes of that
    side. The work goes to `workers` processes, by default one for each core, or to the Dask cluster at `scheduler`.
    """
    dataset, folder = dataset if isinstance(dataset, Dataset) else load(dataset), Path(output).absolute()
    protocol = _checked(protocol or dataset.protocol, dataset)
    lengths = _eao_range(eao_range, dataset, protocol)
    named = {contender.label: contender for contender in map(Contender.of, _each(trackers))}
    if not named or len({contender.folder.lower() for contender in named.values()}) < len(named):
        raise LimpetError("Name at least one tracker, and no two that differ only in case or punctuation.")
    if window is not None and not (window >= MIN_BOX_SIDE and dataset.clips[0].truth.points):
        raise LimpetError(f"A window is for ground truth that is points, and has a side from {MIN_BOX_SIDE} pixels.")
    codes, inputs = {label: named[label].stamp() for label in named}, {clip: _stamp(clip) for clip in dataset.clips}
    make_folder(folder)

    def shelves() -> dict[str, Shelf]:
        return {label: Shelf(folder / "results" / named[label].folder, dataset, protocol) for label in named}

    due = []
    for label, shelf in shelves().items():
        for clip in dataset.clips:
            receipt = Receipt(shelf.files(clip), stamp(codes[label], inputs[clip], protocol, window))
            if not receipt.holds():
                due.append((label, shelf, clip, receipt))
    if kept := len(named) * len(dataset.clips) - len(due):
        logging.getLogger("limpet").info("Keeping %d finished results; %d are left to do.", kept, len(due))
    due.sort(key=lambda job: -len(job[2]))
    jobs = [partial(perform, named[label], clip, protocol, window) for label, _, clip, _ in due]
    for done, (number, runs) in enumerate(spread(jobs, workers, scheduler), 1):
        _, shelf, clip, receipt = due[number]
        receipt.withdraw()
        if isinstance(runs, Failure):
            shelf.write_crash(clip, f"{' '.join(runs.reason.split())}\n{runs.details}")
        else:
            shelf.write(clip, runs)
            receipt.sign()
        if progress:
            progress(done, len(due))

    report = Report.of(dataset, protocol, shelves(), lengths)
    report.save(folder)
    with replacing(folder / "trackers.ini") as draft:
        draft.write_text(trackers_ini(named), "utf-8")
    for label, shelf in shelves().items() if (dataset.layout, protocol) == ("GOT-10k", "one-pass") else ():
        submission = folder / f"{named[label].folder}.zip"
        submission.unlink(missing_ok=True)
        if not report.scores[label]["crashes"]:
            shelf.pack(dataset.clips, submission)
    return report


def score(
    dataset: Dataset | Place,
    results: Place | Iterable[Place],
    *,
    protocol: str | None = None,
    eao_range: tuple[int, int] | None = None,
) -> Report:
    """Score result files. Each of `results` is one tracker's folder, or a folder of those, or the output of `run`.

    The protocol is by default the data set's own or, if there are no results under that, the first that has some.
    """
    dataset = dataset if isinstance(dataset, Dataset) else load(dataset)
    if dataset.withheld:
        raise LimpetError(f"{dataset.path} has ground truth for the first frames only; submit results to its server.")
    places = [Path(os.path.abspath(place)) for place in _each(results)]  # noqa: PTH100
    for tried in [_checked(protocol, dataset)] if protocol else dict.fromkeys([dataset.protocol, *PROTOCOLS]):
        found = [_shelves(place, dataset, tried) for place in places]
        if found and all(found):
            shelves = [shelf for shelves in found for shelf in shelves]
            names = [shelf.folder.name for shelf in shelves]
            by_name = {(s.folder.name if names.count(s.folder.name) == 1 else str(s.folder)): s for s in shelves}
            return Report.of(dataset, _checked(tried, dataset), by_name, _eao_range(eao_range, dataset, tried))
    empty = [p for p in places if not any(_shelves(p, dataset, n) for n in ([protocol] if protocol else PROTOCOLS))]
    if places and not empty:
        raise LimpetError("The results were made under different protocols; score them apart.")
    raise LimpetError(
        f"{empty[0] if empty else 'An empty list'} holds no {protocol or 'known'} results for these clips; "
        f"give a tracker's folder, with files such as {dataset.clips[0].name}.txt."
    )


def _each(given: Place | Iterable[Place]) -> list[str]:
    return [os.fspath(item) for item in ([given] if isinstance(given, str | os.PathLike) else given)]


def _shelves(place: Path, dataset: Dataset, protocol: str) -> list[Shelf]:
    place = place / "results" if (place / "results").is_dir() else place
    for folders in ([place], sorted(filter(Path.is_dir, place.iterdir())) if place.is_dir() else []):
        shelves = [Shelf(folder, dataset, protocol) for folder in folders]
        if filled := [shelf for shelf in shelves if any(map(shelf.holds, dataset.clips))]:
            return filled
    return []


def _checked(protocol: str, dataset: Dataset) -> str:
    if protocol not in PROTOCOLS:
        raise LimpetError(f"There is no protocol named {protocol!r}; use one of {', '.join(PROTOCOLS)}.")
    if protocol != "one-pass" and dataset.clips[0].truth.points:
        raise LimpetError(f"The {protocol} protocol goes by overlap, which points do not have; use one-pass.")
    if protocol in ("reset", "anchors") and not all(
        clip.labelled is None or clip.labelled.mean() > 0.5 for clip in dataset.clips
    ):
        raise LimpetError(f"The {protocol} protocol needs ground truth on every frame; use one-pass.")
    return protocol


def _eao_range(given: tuple[int, int] | None, dataset: Dataset, protocol: str) -> tuple[int, int]:
    if given and not 1 <= given[0] < given[1] <= LONGEST_EAO:
        raise LimpetError(f"The EAO's lengths must rise from at least 1 to at most {LONGEST_EAO}.")
    year = re.search(r"vot\D?(201[569])", "/".join(dataset.path.parts[-2:]).lower()) if protocol == "reset" else None
    return given or EAO_RANGES.get(year[1] if year else protocol, (0, 0))


def _stamp(clip: Clip) -> str:
    anchors = None if clip.anchors is None else clip.anchors.tobytes()
    return stamp(footage_stamp(clip.source), clip.first, clip.truth.boxes.tobytes(), anchors)
