"""Joining the forward and backward passes between two marks of a point, so that the track meets both."""

import numpy as np

from limpet.core.frame import Array

AGREEING = 8.0
"""Passes that are within so many pixels follow the same thing, and are blended."""


def join(forward: Array, backward: Array, marks: dict[int, list[int]]) -> Array:
    """The forward rows, with those between marks mended. `marks` has the marked frames of each target to be joined.

    Each mark starts a tracker at an angle of 0, so angles are also made to run on through the marks.
    """
    rows = forward.copy() if marks else forward
    for target, frames in marks.items():
        own = np.flatnonzero(rows["target"] == target)
        own = own[np.argsort(rows["frame"][own], kind="stable")]
        track, others = rows[own], np.sort(backward[backward["target"] == target], order="frame")
        turned = 0.0
        for first, last, after in zip(frames, frames[1:], [*frames[2:], np.inf], strict=False):
            here, there = (slice(*each["frame"].searchsorted([first + 1, last])) for each in (track, others))
            a, b = track[here], others[there]
            if len(a) == len(b):
                offsets = (a["angle"] - b["angle"])[_apart(a, b) < AGREEING]
                known = a["angle"][np.isfinite(a["angle"])]
                turned = np.median(offsets) if len(offsets) else known[-1] if len(known) else turned
                b["angle"] += turned
                track[here] = _blend(a, b)
            track["angle"][slice(*track["frame"].searchsorted([last, after]))] += turned
        rows[own] = track
    return rows


def _apart(a: Array, b: Array) -> Array:
    return np.hypot(a["x"] - b["x"], a["y"] - b["y"])


def _blend(a: Array, b: Array) -> Array:
    """Go over from `a` to `b` along the frames where they agree; if there are none, at once, where that is surest."""
    agree = _apart(a, b) < AGREEING
    if agree.any():
        share = np.cumsum(agree) / (agree.sum() + 1)
        share[len(agree) - agree[::-1].argmax() :] = 1
    else:
        lead = np.nan_to_num(a["confidence"] - b["confidence"]) + np.linspace(0.1, -0.1, len(a))
        share = 1.0 * (np.arange(len(a)) >= np.r_[0, np.cumsum(lead)].argmax())
    joined = np.where(np.isnan(a["x"]) | ((share > 0.5) & ~np.isnan(b["x"])), b, a)
    for column in ("x", "y", "angle", "confidence"):
        joined[column][agree] = (a[column] + share * (b[column] - a[column]))[agree]
    return joined
