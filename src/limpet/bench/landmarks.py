"""The landmark study: trackers follow five landmarks, and are started again every so many frames."""

import json
import os
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.files import make_folder, replacing
from limpet.core.frame import Array, Frame
from limpet.core.shapes import LANDMARKS
from limpet.datasets import Clip, Dataset, load
from limpet.faces import detect, ert
from limpet.faces.geometry import as_places
from limpet.faces.landmarkers import Landmarker, Steady
from limpet.faces.training import five_of
from limpet.run.child import Failure
from limpet.run.faces import WINDOWS, landmarker
from limpet.run.spread import spread
from limpet.run.stamps import Receipt, code_stamp, footage_stamp, stamp

TRACKERS = ("default", "ert", "lk", "kcf", "dsst", "struck", "static")
LIMIT, THRESHOLDS = 0.08, np.linspace(0, 0.08, 41)
INTERVALS, ZOOMS, SCALES = (5, 10, 25, 50, 100, 250), (0.4, 0.65, 1.0, 1.5, 2.2), (1.0, 0.7, 0.5)


class Variant(NamedTuple):
    interval: int
    zoom: float = 1.0
    """Of the windows."""
    scale: float = 1.0
    """Of the picture."""


def study(
    dataset: Dataset | str | os.PathLike[str],
    trackers: Iterable[str],
    output: str | os.PathLike[str],
    *,
    interval: int = 25,
    restart: str = "truth",
    sweep: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int | None], None] | None = None,
) -> dict[str, dict[str, Any]]:
    """Scores by tracker, which also go into `report.json` and `report.html` in the folder `output`.

    Each is started again every `interval` frames, from the "truth" or from the "detector". With `sweep`, other
    intervals are tried too, and other windows at three sizes of the picture.
    """
    from limpet.bench.landmark_page import page

    dataset, folder = dataset if isinstance(dataset, Dataset) else load(dataset), Path(output).absolute()
    if dataset.layout != "300-VW" or interval < 2 or restart not in ("truth", "detector"):
        raise LimpetError("The study needs 300-VW's layout, an interval from 2, and restarts from truth or detector.")
    plans = {name: _variants(name, interval, sweep) for name in trackers}
    code, due, files = code_stamp("limpet"), [], {}
    for name, clip in ((name, clip) for name in plans for clip in dataset.clips):
        assert clip.landmarks is not None
        files[name, clip] = file = folder / "results" / name / f"{clip.name}.npz"
        made_from = stamp(code, plans[name], restart, footage_stamp(clip.source), clip.landmarks.tobytes())
        if not (receipt := Receipt([file], made_from)).holds():
            make_folder(file.parent)
            due.append((name, clip, receipt))
    jobs = [partial(_follow, name, clip, plans[name], restart) for name, clip, _ in due]
    crashes: dict[str, dict[str, str]] = {name: {} for name in plans}
    for done, (number, result) in enumerate(spread(jobs, workers, scheduler), 1):
        name, clip, receipt = due[number]
        receipt.withdraw()
        if failed := isinstance(result, Failure):
            crashes[name][clip.name], result = result.reason, _unanswered(clip, plans[name])
        with replacing(files[name, clip]) as draft:
            np.savez(draft, **result)  # type: ignore[arg-type]
        if not failed:
            receipt.sign()
        if progress:
            progress(done, len(due))
    scores: dict[str, dict[str, Any]] = {
        name: _scores([dict(np.load(files[name, clip])) for clip in dataset.clips], plans[name])
        | {"crashes": crashes[name]}
        for name in plans
    }
    scores = dict(sorted(scores.items(), key=lambda item: -item[1]["auc"]))
    for name, text in (("report.json", json.dumps(scores)), ("report.html", page(dataset, scores, interval, restart))):
        with replacing(folder / name) as draft:
            draft.write_text(text + "\n", "utf-8", "replace")
    return scores


def _variants(name: str, interval: int, sweep: bool) -> list[Variant]:
    _maker(name, 1.0)
    others = [Variant(each) for each in INTERVALS]
    others += [Variant(interval, zoom, scale) for scale in SCALES for zoom in ZOOMS] * (name in WINDOWS)
    return list(dict.fromkeys([Variant(interval), *others * sweep]))


def _maker(name: str, zoom: float) -> Callable[[], Landmarker]:
    return partial(Steady, ert.load()) if name == "default" else landmarker(name, zoom=zoom)


def _truth(clip: Clip) -> Array:
    assert clip.landmarks is not None
    return as_places(five_of(clip.landmarks.swapaxes(0, 1)).swapaxes(0, 1))


def _unanswered(clip: Clip, variants: list[Variant]) -> dict[str, Array]:
    truth = _truth(clip)
    errors = np.where(np.isnan(truth), np.nan, np.full((len(variants), *truth.shape), np.inf, np.float32))
    return {"errors": errors, "seconds": np.zeros(len(clip)), "eyes": abs(truth[:, 0] - truth[:, 1])}


def _follow(name: str, clip: Clip, variants: list[Variant], restart: str) -> dict[str, Array]:
    """`errors` is (variants, frames, 5), in eye distances. A frame on which a tracker is started scores that start."""
    from PIL import Image

    result, truth = _unanswered(clip, variants), _truth(clip)
    trackers, started = [_maker(name, variant.zoom)() for variant in variants], [False] * len(variants)
    for frame in clip.video().frames(0, len(clip)):
        at, views, start = frame.index, {1.0: frame}, truth[frame.index]
        if restart == "detector" and any(at % variant.interval == 0 for variant in variants):
            found = detect(frame)
            start = as_places(found[0].landmarks) if found else start * np.nan
        for number, (interval, _, scale) in enumerate(variants):
            if scale not in views:
                size = int(frame.width * scale), int(frame.height * scale)
                small = Image.fromarray(frame.rgb()).resize(
                    size, Image.Resampling.BOX, (0, 0, size[0] / scale, size[1] / scale)
                )
                views[scale] = Frame.of(np.asarray(small))
            corner, began = (scale - 1) * (0.5 + 0.5j), time.perf_counter()
            if at % interval == 0 and np.isfinite(start).all():
                places, started[number] = start * scale + corner, True
                trackers[number].begin(views[scale], places)
            elif started[number]:
                places = trackers[number].step(views[scale])[0]
                result["seconds"][at] += (time.perf_counter() - began) * (number == 0)
            else:
                continue
            result["errors"][number, at] = abs((places - corner) / scale - truth[at]) / result["eyes"][at]
    return result


def _auc(errors: Array) -> float:
    """The area under the cumulative curve of the errors up to `LIMIT`, as a share of the most that it could be."""
    return float((1 - errors[~np.isnan(errors)] / LIMIT).clip(0).mean())


def _scores(results: list[dict[str, Array]], variants: list[Variant]) -> dict[str, Any]:
    errors, seconds, eyes = (
        np.concatenate([r[key] for r in results], int(key == "errors")) for key in ("errors", "seconds", "eyes")
    )
    by_variant = {variant: each.mean(1) for variant, each in zip(variants, errors, strict=True)}
    interval, frames = variants[0].interval, by_variant[variants[0]]
    ages, known = np.concatenate([np.arange(len(r["eyes"])) % interval for r in results]), ~np.isnan(frames)
    by_age = [frames[known & (ages == age)].clip(max=1) for age in range(interval) if (known & (ages == age)).any()]
    windows = {
        scale: {
            "eyes": float(scale * np.nanmean(eyes)),
            "auc": {zoom: _auc(by_variant[Variant(interval, zoom, scale)]) for zoom in ZOOMS},
        }
        for scale in SCALES
        if Variant(interval, ZOOMS[0], scale) in by_variant
    }
    return {
        "auc": _auc(frames),
        "nrmse": float(frames[known].clip(max=1).mean()),
        "failures": float((frames[known] > LIMIT).mean()),
        "fps": float(np.count_nonzero(seconds) / seconds.sum()) if seconds.any() else None,
        "landmarks": {name: _auc(errors[0, :, number]) for number, name in enumerate(LANDMARKS)},
        "cumulative": (frames[known] <= THRESHOLDS[:, None]).mean(1).tolist(),
        "by_age": {"mean": [float(each.mean()) for each in by_age], "spread": [float(each.std()) for each in by_age]},
        "by_interval": {v.interval: _auc(each) for v, each in sorted(by_variant.items()) if v[1:] == (1, 1)},
        "by_window": windows,
    }
