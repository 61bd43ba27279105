"""Interlacing: telling it from the pictures, and splitting a frame into its two fields."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from limpet.core.frame import Array, Frame

FIELD_ORDERS = ("tff", "bff", "progressive")
MOVING, FAINT = 14, 4
"""Changes in grey level between frames: one that is not noise, and one that may be."""


def judge(runs: Iterable[list[Array]], flagged: str | None) -> str:
    """One of `FIELD_ORDERS`, from runs of consecutive pictures. The flags decide only if nothing moves."""
    votes: Counter[str | None] = Counter()
    for number, run in enumerate(runs):
        votes.update(_vote(a, b) for a, b in itertools.pairwise(run) if a.shape == b.shape)
        # Few unflagged files are interlaced, and a combed one shows it at once.
        if number and not (flagged or votes["tff"] or votes["bff"]):
            break
    order = max(("tff", "bff"), key=lambda name: votes[name])
    against = votes["progressive"] + votes["tff"] + votes["bff"] - votes[order]
    if flagged:
        return flagged if votes[order] + against == 0 else order if votes[order] > against else "progressive"
    return order if votes[order] > max(4 * against, 1) else "progressive"


def _vote(earlier: Array, later: Array) -> str | None:
    """Weave the lines of two pictures in each possible way, and see which weaves are combed where things move.

    A progressive picture is far smoother than a weave of it with the next. An interlaced one is as combed as the weave
    of its second field with the next one's first, since both span one field's time, and the other weave spans three.
    """
    rows, skip = len(earlier) // 2 * 2, 1 + earlier.shape[1] // 400
    a, b = (picture[:rows, ::skip].astype(np.int16) for picture in (earlier, later))
    change = abs(a - b)
    plain = np.count_nonzero(change > MOVING) >= 60
    changed = change > (MOVING if plain else FAINT)
    moving = changed[1:-1] | changed[2:] | changed[:-2]
    moving = moving[::2] | moving[1::2]
    if not plain and moving.mean() < 0.01:
        return None

    def combing(top: Array, bottom: Array) -> float:
        woven = np.stack([top[::2], bottom[1::2]], 1).reshape(rows, -1)
        # A lower order would take a sharp edge that creeps up or down for a comb.
        teeth = np.square(np.diff(np.pad(woven, ((2, 2), (0, 0)), "reflect"), 4, axis=0), dtype=np.float32)
        return float((teeth[1:-1:2] + teeth[2::2])[moving].mean())

    own, tff, bff = (combing(a, a) + combing(b, b)) / 2, combing(b, a), combing(a, b)
    near, far = sorted((tff, bff))
    if far > (1.25 if plain else 2) * near and near - own < 0.4 * (far - near):
        return "tff" if tff < bff else "bff"
    return "progressive" if near > (1.5 if plain else 3) * own else None


def field_of(frame: Frame, parity: int, index: int, time: float | None) -> Frame:
    """The stored lines of one parity, at their true heights in a picture of the full size. Nothing is copied."""
    planes = []
    for plane in frame.planes:
        placement = plane.placement * [[1], [0.5]] - [[0, 0, 0], [0, 0, parity / 2]]
        lines = (plane.height + 1 - parity) // 2
        data = plane.data[parity * plane.stride :]
        planes.append(plane._replace(data=data, height=lines, stride=2 * plane.stride, placement=placement))
    return replace(frame, planes=tuple(planes), index=index, time=time, render=functools.partial(_bob, frame, parity))


def _bob(frame: Frame, parity: int) -> Array:
    """The whole picture, with the other field's lines interpolated from this one's."""
    picture = frame.rgb()
    _, upright, start = frame.planes[0].placement[1]
    lines = picture if upright else picture.transpose(1, 0, 2)
    parity = int(parity + start) % 2
    above, below = lines[parity:-2:2], lines[parity + 2 :: 2]
    lines[parity + 1 : -1 : 2] = (above | below) - ((above ^ below) >> 1)  # their mean, without overflow
    if parity:
        lines[0] = lines[1]
    if (len(lines) - parity) % 2 == 0:
        lines[-1] = lines[-2]
    return picture
