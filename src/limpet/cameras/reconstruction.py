"""Tracks from several cameras as paths in space."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from limpet.cameras.camera import Camera, intersect
from limpet.cameras.files import load_cameras, named
from limpet.cameras.series import Series
from limpet.cameras.sync import WORST_PIXELS, offset_by_tracks
from limpet.core.errors import LimpetError
from limpet.core.frame import Array
from limpet.tracks.cells import Sheet
from limpet.tracks.paths import Paths
from limpet.tracks.reading import load
from limpet.tracks.table import Tracks

Trials = Sequence[tuple[Tracks, float]]
"""Short clips of one camera in their order, each with its rough start on the first camera's clock."""


def triangulate(
    tracks: Mapping[str, Tracks | Trials],
    calibration: Sequence[Camera] | str | os.PathLike[str],
    *,
    sync: bool = False,
    offsets: Mapping[str, float] | None = None,
    within: float = 2.0,
) -> Paths:
    """Each target that two cameras have by one name, on the first camera's frames and clock.

    The other cameras start with the first, unless `offsets` gives the seconds by which they start later, or `sync`
    finds those. One of them may have trials, each of which is sought `within` so many seconds of its rough start.
    """
    names, offsets = list(tracks), dict(offsets or {})
    cameras = named(load_cameras(calibration) if isinstance(calibration, str | os.PathLike) else calibration, names)
    with_trials = [name for name in names if not isinstance(tracks[name], Tracks)]
    if len(names) < 2 or names[0] in with_trials or len(with_trials) > 1 or not offsets.keys() <= set(names[1:]):
        raise LimpetError("Give two cameras or more. The first sets the clock; offsets and trials are for the others.")
    clips = {name: [(each, 0.0)] if isinstance(each, Tracks) else list(each) for name, each in tracks.items()}
    for camera in cameras:
        for meta in (clip.meta for clip, _ in clips[camera.name]):
            if meta and camera.size not in (None, (meta.width, meta.height)):
                raise LimpetError(
                    f"The tracks of {camera.name} are from {meta.width}x{meta.height} pictures, but it was "
                    "calibrated on {}x{}; check which table is which camera's.".format(*camera.size or ())
                )
    if not cameras[0].either_way_up:
        return _paths(cameras, clips, offsets, sync, with_trials, within)
    results, problem = [], None
    for option in (cameras, [_from_the_bottom(camera, clips[camera.name][0][0]) for camera in cameras]):
        try:
            results.append(_paths(option, clips, offsets, sync, with_trials, within))
        except LimpetError as error:
            problem = problem or error
    results.sort(key=lambda paths: paths.table["error"].median())
    if len(results) == 2 and results[1].table["error"].median() < 1.5 * results[0].table["error"].median():
        raise LimpetError(
            "These DLT coefficients fit whether rows count from the top or the bottom; use limpet calibrate."
        )
    if problem and not results:
        raise problem
    return results[0]


def read_trials(path: str | os.PathLike[str]) -> Trials:
    """A table with the columns `clip`, which is the path of a tracks CSV, and `start` in seconds."""
    sheet = Sheet(Path(path), "table of trials", ("clip", "start"), ("start",), ("clip",))
    (codes, files), starts = sheet.words("clip"), sheet.numbers("start")
    sheet.refuse(~(np.diff(starts, prepend=-np.inf) > 0), "start", "should be seconds, after the trial before")
    if not len(starts):
        raise LimpetError(f"{path} lists no trial; add a row for each clip.")
    return [(load(Path(path).parent / files[code]), start) for code, start in zip(codes, starts.tolist(), strict=True)]


def place_trials(
    first: Tracks, trials: Trials, cameras: Sequence[Camera] | None, names: Sequence[str], within: float
) -> Trials:
    """Each trial with its exact start, which is after that of the one before."""
    placed, earliest = [], -math.inf
    for number, (clip, rough) in enumerate(trials, 1):
        times = first.rows["time"]
        near = first.rows[
            (times > rough - within - 1) & (times < rough + within + 1 + clip.rows["time"].max(initial=0))
        ]
        between, title = (max(rough - within, earliest), rough + within), f"trial {number} of {names[1]}"
        start = offset_by_tracks(
            Tracks(near, first.names), clip, cameras, between=between, names=(names[0], title)
        ).seconds
        placed.append((clip, start))
        earliest = start + 0.5 * float(np.ptp(clip.rows["time"]))
    return placed


def _paths(
    cameras: list[Camera],
    clips: Mapping[str, Trials],
    offsets: Mapping[str, float],
    sync: bool,
    with_trials: list[str],
    within: float,
) -> Paths:
    first, placed = clips[cameras[0].name][0][0], dict(clips)
    for camera in cameras[1:]:
        name, pair = camera.name, (cameras[0], camera)
        if name in with_trials:
            placed[name] = place_trials(first, clips[name], pair, (cameras[0].name, name), within)
        elif name in offsets:
            placed[name] = [(clips[name][0][0], offsets[name])]
        elif sync:
            offset = offset_by_tracks(first, clips[name][0][0], pair, names=(cameras[0].name, name))
            logging.getLogger("limpet").info("%s starts at %.5f s, which fits to %.2f px.", name, *offset)
            placed[name] = [(clips[name][0][0], offset.seconds)]
    frames, firsts = np.unique(first.rows["frame"], return_index=True)
    times, targets = (
        first.rows["time"][firsts],
        [{t: 1 for clip, _ in each for t in clip.names} for each in placed.values()],
    )
    trial, tables, misses = np.zeros(len(frames), int), [], []
    for number, (clip, start) in enumerate(placed[with_trials[0]] if with_trials else (), 1):
        trial[(times >= start + clip.rows["time"].min()) & (times <= start + clip.rows["time"].max())] = number
    for target in dict.fromkeys(t for own in targets for t in own if sum(t in other for other in targets) > 1):
        pixels = np.array([_seen(placed[camera.name], target, camera.name, frames, times) for camera in cameras])
        points, errors = intersect(cameras, pixels)
        seen = np.flatnonzero(np.isfinite(points[:, 0]))
        table = pd.DataFrame(
            {"frame": frames, "time": times, "target": target, **dict(zip("xyz", points.T, strict=True))}
        )
        table["error"] = pd.DataFrame(errors).mean(axis=1)
        if len(seen):
            tables.append(table.assign(trial=trial)[trial > 0] if with_trials else table.iloc[seen[0] : seen[-1] + 1])
            few = seen[:: len(seen) // 2000 + 1]
            misses.append(np.linalg.norm([camera.project(points[few]) for camera in cameras] - pixels[:, few], axis=2))
    if not tables:
        raise LimpetError("No two cameras see a target of one name at one time; check the names and the offsets.")
    _check_fit(cameras, np.hstack(misses))
    files = [file for each in clips.values() for clip, _ in each for file in clip.inputs]
    return Paths(pd.concat(tables).sort_values("frame", kind="stable", ignore_index=True), files)


def _seen(clips: Trials, target: str, camera: str, frames: Array, times: Array) -> Array:
    """A camera's pixels at these times. Where no camera has a clock, frames of the same number go together."""
    pixels = np.full((len(frames), 2), np.nan)
    for clip, start in ((clip, start) for clip, start in clips if target in clip.names):
        if np.isnan(times).all() and np.isnan(clip.rows["time"]).all() and not start:
            found = Series(clip[target]["frame"] * 1.0, np.c_[clip[target]["x"], clip[target]["y"]])(frames * 1.0)
        else:
            found = Series.of(clip, target, camera)(times - start)
        pixels = np.where(np.isnan(found), pixels, found)
    return pixels


def _check_fit(cameras: list[Camera], misses: Array) -> None:
    typical = (
        pd.DataFrame(misses.T).median().fillna(0).to_numpy()
        if np.ptp([c.position for c in cameras], axis=0).any()
        else None
    )
    if typical is None or typical.max() > WORST_PIXELS / 2:
        odd = [camera.name for n, camera in enumerate(cameras) if typical is None or typical[n] > typical.max() / 3]
        by = "" if typical is None else f", by {typical.max():.1f} px"
        raise LimpetError(
            f"The tracks of {' and '.join(odd)} do not fit the calibration{by}; check that no camera has moved or been "
            "swapped, and add --sync if they did not start together."
        )


def _from_the_bottom(camera: Camera, tracks: Tracks) -> Camera:
    height = tracks.picture("the picture's height").height
    return replace(camera, matrix=np.array([[1, 0, 0], [0, -1, height - 1], [0, 0, 1]]) @ camera.matrix)
