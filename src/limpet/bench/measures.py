"""The measures.

Each is a ratio of two sums over clips. A clip's `Tally` holds its terms, so any weighting of the clips is one matrix
product: the whole set, one clip, an attribute, or a bootstrap sample.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from limpet.bench.overlap import bounded, box_overlaps, pixel_overlaps
from limpet.bench.protocols import Run
from limpet.core.frame import Array
from limpet.datasets import Clip
from limpet.datasets.regions import FAILED, SHAPE, STARTED, Regions

Tally = dict[str, tuple[Any, Any]]
"""By measure: a numerator and a denominator, which are numbers or curves."""
Runs = Sequence[tuple[range, Run]]

OVERLAPS, DISTANCES, SHARES = np.linspace(0, 1, 21), np.arange(51.0), np.linspace(0, 0.5, 51)
"""The thresholds of the success, precision and normalised precision curves."""
GRACE, FAILS_AT = 10, 0.1
"""Without resets, a run fails at the first of so many frames in a row with at most this overlap."""
BURN_IN, SENSITIVITY = 10, 30
CONFIDENCE_LEVELS = 98


def one_pass(clip: Clip, runs: Runs, layout: str) -> Tally:
    return _summed([_one_pass(clip, run.regions, layout, 1 / len(runs)) for _, run in runs])


def _one_pass(clip: Clip, result: Regions, layout: str, weight: float) -> Tally:
    truth, visible, boxes = clip.truth.boxes, clip.truth.present & clip.scored, result.boxes.copy()
    boxes[clip.start] = truth[clip.start]
    if layout == "LaSOT":
        boxes = boxes[np.maximum.accumulate(np.arange(len(clip)) * ((boxes[:, 2] > 0) & (boxes[:, 3] > 0)))]
    overlaps = _overlaps(clip, range(len(clip)), result) if layout in ("VOT", "DAVIS") else box_overlaps(boxes, truth)
    overlaps[clip.start] = 1
    (x, y, width, height), (true_x, true_y, true_width, true_height) = boxes.T, truth.T
    dx = (x + (width - 1) / 2) - (true_x + (true_width - 1) / 2)
    dy = (y + (height - 1) / 2) - (true_y + (true_height - 1) / 2)
    with np.errstate(all="ignore"):
        errors, shares = np.sqrt(dx * dx + dy * dy), np.sqrt((dx / true_width) ** 2 + (dy / true_height) ** 2)
    counted = clip.scored if layout in ("OTB", "LaSOT") else visible
    later = visible.copy()
    later[clip.start] = False
    if clip.truth.points:
        counted = later
    answered, pooled = counted & np.isfinite(errors), overlaps
    tally: Tally = {"centre_error": _share(errors[answered].sum(), answered.sum(), weight)}
    if layout == "LaSOT":
        odd = visible & (truth.min(1) <= 0)
        overlaps, errors, shares = (np.where(odd, 0, values) for values in (overlaps, errors, shares))
    count = counted.sum()
    tally["precision_curve"] = _share(_at_most(errors[counted], DISTANCES), count, weight)
    if not result.points:
        tally["half_box"] = _share((counted & (abs(dx) < width / 2) & (abs(dy) < height / 2)).sum(), count, weight)
    if clip.truth.points:
        return tally
    if layout == "GOT-10k":
        pooled = box_overlaps(bounded(boxes, clip.size), bounded(truth, clip.size))
    held = clip.start + _frames_held(overlaps[clip.start :], visible[clip.start :])
    return tally | {
        "success_curve": _share(count - _at_most(overlaps[counted], OVERLAPS), count, weight),
        "normalised_precision_curve": _share(_at_most(shares[counted], SHARES), count, weight),
        "overlap": _share(overlaps[counted].sum(), count, weight),
        "ao": (pooled[later].sum(), later.sum()),
        "sr50": ((pooled[later] > 0.5).sum(), later.sum()),
        "sr75": ((pooled[later] > 0.75).sum(), later.sum()),
        "tracking_length": ((held - clip.start) * weight, weight),
        "accuracy": (overlaps[:held][later[:held]].sum(), later[:held].sum()),
        "robustness": (held - clip.start, len(clip) - clip.start),
    }


def reset(clip: Clip, runs: Runs, longest: int) -> Tally:
    """VOT 2013 to 2019. `longest` is the length of the expected overlap curve."""
    tallies, length = [], len(clip)
    for frames, (result, _, _) in runs:
        overlaps, counted = _overlaps(clip, frames, result), result.codes == SHAPE
        starts, failures = np.flatnonzero(result.codes == STARTED), np.flatnonzero(result.codes == FAILED)
        for start in starts:
            counted[start : start + BURN_IN] = False
        gaps = np.diff(failures, append=failures[:1] + length) / length
        spread = len(failures) > 1
        tally: Tally = {
            "accuracy": _share(overlaps[counted].sum() / max(counted.sum(), 1), 1, length / len(runs)),
            "failures": _share(len(failures), 1, length / len(runs)),
            "length": (length / len(runs), 1 / len(runs)),
            "failure_rate": (100 * len(failures) / len(runs), length / len(runs)),
            "tracking_length": _share(failures[0] if len(failures) else length, 1, 1 / len(runs)),
            "fragmentation": _share(-(gaps @ np.log(gaps)) / np.log(max(len(failures), 2)), spread, 1 / len(runs)),
        }
        ends = [*failures, length]
        pieces = [(overlaps[start:end], end < length) for start, end in zip(starts, ends, strict=False)]
        tallies += [tally, *({"eao_curve": _expected(piece, failed, longest)} for piece, failed in pieces)]
        tallies += [{"reached": (np.arange(longest) < len(piece), 1)} for piece, _ in pieces]
    return _summed(tallies)


def anchors(clip: Clip, runs: Runs, longest: int) -> Tally:
    """VOT 2020 to 2022."""
    tallies: list[Tally] = []
    total = sum(len(frames) for frames, _ in runs)
    for frames, (result, _, _) in runs:
        overlaps = _overlaps(clip, frames, result)
        held = _frames_held(overlaps, clip.truth.present[list(frames)])
        overlaps[held:] = 0
        curve, active = _expected(overlaps, held < len(frames), longest)
        # Past the end of a failed run, the toolkit divides by one frame fewer.
        past = np.arange(max(len(frames), 2), longest)
        curve[past] *= past / (past - 1)
        tallies.append(
            {
                "accuracy": (overlaps.sum(), held),
                "robustness": (held / total * len(clip), len(frames) / total * len(clip)),
                "tracking_length": (held / len(runs), 1 / len(runs)),
                "eao_curve": (curve, active),
            }
        )
    return _summed(tallies)


def confidences_of(run: Run) -> Array:
    """A file of plain boxes without confidences is sure wherever it has a box."""
    if run.confidences is not None:
        return run.confidences
    return run.regions.present * float(not (run.regions.codes == STARTED).any())


def confidence_levels(runs: Sequence[Run]) -> Array:
    """The thresholds of the long-term curves: spaced by rank over all of a tracker's confidences."""
    values = np.concatenate([confidences_of(run) for run in runs])
    values = np.sort(values[~np.isnan(values)])[::-1]
    if len(values) > CONFIDENCE_LEVELS:
        margin = len(values) // CONFIDENCE_LEVELS
        values = values[np.linspace(margin, len(values) - margin, CONFIDENCE_LEVELS).round().astype(int)]
    return np.r_[np.inf, values, -np.inf]


def long_term(clip: Clip, runs: Runs, levels: Array) -> Tally:
    tallies: list[Tally] = []
    for frames, run in runs:
        doubts, overlaps = -confidences_of(run)[clip.scored], _overlaps(clip, frames, run.regions)[clip.scored]
        order = np.argsort(doubts)
        kept = np.searchsorted(doubts[order], -levels, "right")
        sums = np.r_[0, np.cumsum(overlaps[order])][kept]
        precision = np.where(kept > 0, sums / np.maximum(kept, 1), 1)
        recall = _share(sums, (clip.truth.codes == SHAPE)[clip.scored].sum(), 1 / len(runs))
        tallies.append({"lt_precision_curve": _share(precision, 1, 1 / len(runs)), "lt_recall_curve": recall})
    return _summed(tallies)


def speed(runs: Runs, layout: str) -> Tally:
    """`fps` is frames over their total time. `mean_fps` is got10k's: the mean of each frame's own rate."""
    seconds = np.concatenate([np.empty(0), *(run.seconds for _, run in runs if run.seconds is not None)])
    seconds = seconds[seconds > 0]
    rates = ((1 / seconds).sum(), len(seconds))
    return {"fps": (len(seconds), seconds.sum()), "mean_fps": rates if layout == "GOT-10k" else _share(*rates, 1)}


def combine(tallies: Sequence[Tally], weights: Array | None, eao_range: tuple[int, int]) -> dict[str, Array]:
    """Every measure for each row of `weights`, which is (rows, clips); without it, for each clip. NaN is undefined."""
    found = {}
    with np.errstate(all="ignore"):
        for name in dict.fromkeys(name for tally in tallies for name in tally):
            terms = [np.broadcast_arrays(*tally.get(name, (0.0, 0.0))) for tally in tallies]
            above, below = np.array(terms, float).swapaxes(0, 1)
            found[name] = above / below if weights is None else weights @ above / (weights @ below)
        if "precision_curve" in found:
            found["precision"] = found["precision_curve"][:, 20]
        if "success_curve" in found:
            found["success"] = found["success_curve"].mean(1)
            found["normalised_precision"] = found["normalised_precision_curve"][:, 20]
        if "failures" in found:
            found["robustness"] = np.exp(-SENSITIVITY * found["failures"] / found.pop("length"))
            # The toolkit's curve ends with the longest piece.
            found["eao_curve"][~(found.pop("reached") > 0)] = np.nan
        elif "eao_curve" in found:
            found["eao_curve"] = np.nan_to_num(found["eao_curve"][:, :-1])
        if "eao_curve" in found:
            part = found["eao_curve"][:, eao_range[0] :]
            found["eao"] = np.nansum(part, 1) / np.isfinite(part).sum(1)
        if "lt_recall_curve" in found:
            precision, recall = found["lt_precision_curve"], found["lt_recall_curve"]
            scores = np.nan_to_num(2 * precision * recall / (precision + recall))
            best = np.arange(len(scores)), scores.argmax(1)
            found |= {"f": scores[best], "lt_precision": precision[best], "lt_recall": recall[best]}
    return found


def _overlaps(clip: Clip, frames: range, result: Regions) -> Array:
    whole = frames == range(len(clip))
    truth, ignored = (
        (clip.truth, clip.ignored) if whole else (clip.truth[frames], clip.ignored and clip.ignored[frames])
    )
    return pixel_overlaps(result, truth, clip.size, ignored)


def _frames_held(overlaps: Array, visible: Array) -> int:
    low = np.r_[0, np.cumsum((overlaps <= FAILS_AT) & visible)]
    failures = np.flatnonzero(low[GRACE:] - low[:-GRACE] == GRACE)
    return int(failures[0]) if len(failures) else len(overlaps)


def _expected(overlaps: Array, failed: bool, longest: int) -> tuple[Array, Array]:
    """A piece's mean overlap over its first 1, 2, ... frames, and for which it counts. A failure leaves zeros."""
    padded, lengths = np.zeros(longest), np.arange(longest)
    padded[1 : len(overlaps)] = overlaps[1:longest]
    counts = (lengths < len(overlaps)) | failed
    return np.cumsum(padded) / np.maximum(lengths, 1) * counts, counts.astype(float)


def _at_most(values: Array, thresholds: Array) -> Array:
    return np.searchsorted(np.sort(values), thresholds, "right")


def _share(part: Any, whole: Any, weight: float) -> tuple[Any, float]:
    """A clip's own ratio, to be averaged with the others'. A clip that has none gets no weight."""
    return (part / whole * weight, weight) if whole else (part * 0.0, 0.0)


def _summed(tallies: Sequence[Tally]) -> Tally:
    total: Tally = {}
    for name, (above, below) in (item for tally in tallies for item in tally.items()):
        before = total.get(name, (0.0, 0.0))
        total[name] = before[0] + above, before[1] + below
    return total
