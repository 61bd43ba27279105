"""A project's tracks, kept up to date by tracking only what an edit has changed.

Trackers are causal and deterministic, so the rows from a mark in one direction never change, however far they are
needed. They are kept by mark, in memory and in a folder beside the project, and the table is put together from them.
"""

import hashlib
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import limpet
from limpet.core.errors import LimpetError
from limpet.core.estimate import Estimate, Status
from limpet.core.files import replacing, writing
from limpet.core.frame import Array
from limpet.core.masks import Mask
from limpet.core.shapes import LANDMARKS, Face
from limpet.run.api import maker
from limpet.run.joining import join
from limpet.run.loop import follow
from limpet.run.plan import Leg, Plan
from limpet.run.project import Project
from limpet.tracks.masks import Masks, load_masks, save_masks
from limpet.tracks.meta import Meta
from limpet.tracks.rows import ROW, Row, row_of
from limpet.tracks.table import Tracks

PUBLISH_SECONDS, SAVE_SECONDS = 0.1, 2.0
UNFOUND = [Estimate(0, 0, 0, 0, 0, 0, Status.LOST)] * len(LANDMARKS)


@dataclass
class _Pass:
    """Rows from one mark, in the order of tracking."""

    rows: Array = field(default_factory=lambda: np.zeros(0, ROW))
    masks: Masks = field(default_factory=dict)
    """With no name in their keys."""
    unsaved: bool = False

    def needed_by(self, leg: Leg) -> Array:
        return self.rows[(leg.stop - self.rows["frame"]) * leg.direction > 0]

    def covered(self, leg: Leg) -> int:
        """Frames, from the mark on."""
        return abs(int(self.rows["frame"][-1]) - leg.frame) + (leg.direction > 0) if len(self.rows) else 0


class Workbench:
    def __init__(self, project: Project) -> None:
        self.project, self.video = project, project.video
        self.length: int | None = None
        """The video's frames, once they have been counted."""
        self.version = 0
        """Grows whenever the tracks change."""
        self.error: str | None = None
        self._folder = project.path.with_suffix(".cache")
        self._passes: dict[str, _Pass] = {}
        self._table: tuple[int, Tracks] | None = None
        self._lock, self._control, self._stop = threading.RLock(), threading.RLock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._running: dict[str, Leg] = {}
        needed = {key for key, _ in self._legs()}
        for file in self._folder.glob("*.rows.npy"):
            with suppress(OSError, ValueError, EOFError, LimpetError):  # what cannot be read is tracked again
                if (key := file.name.partition(".")[0]) not in needed:
                    file.unlink()
                    self._masks_path(key).unlink(missing_ok=True)
                elif (rows := np.load(file)).dtype == ROW:
                    self._passes[key] = _Pass(rows, load_masks(self._masks_path(key)))

    @property
    def running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    @property
    def has_masks(self) -> bool:
        with self._lock:
            return any(self._passes[key].masks for key, _ in self._legs() if key in self._passes)

    def count_frames(self) -> None:
        self.length = len(self.video)
        self._changed()

    def change(self, work: dict[str, Any]) -> None:
        """Save new work. A run that is under way goes on with what is now needed."""
        with self._control:
            with self._lock:
                self.project.change(work)
                self._changed()
            if self.running and self._running != self._missing():
                self.run()

    def frames_left(self) -> dict[str, int]:
        """By target, about how many frames are still to be tracked."""
        left = dict.fromkeys(self.project.marks, 0)
        with self._lock:
            for key, leg in self._legs():
                left[list(self.project.marks)[leg.target]] += self._left(key, leg)
        return left

    def run(self, only: str | None = None) -> None:
        """Track what is missing, of one target or of all, in the background."""
        with self._control:
            only = None if self.running else only
            self.stop()
            self.error, self._running = None, self._missing(only)
            if self._running:
                plan = Plan.of(self.project.marks)
                self._thread = threading.Thread(target=self._track, args=(plan, self.project.trackers, self._running))
                self._thread.start()

    def stop(self) -> None:
        with self._control:
            self._stop.set()
            if self._thread:
                self._thread.join()
            self._stop.clear()

    def tracks(self) -> Tracks:
        """All that has been tracked of the present marks."""
        with self._lock:
            if self._table is None or self._table[0] != self.version:
                parts: dict[bool, list[Array]] = {False: [np.zeros(0, ROW)], True: [np.zeros(0, ROW)]}
                marks = self.project.marks
                groups = [
                    [f"{name}.{end}" for end in LANDMARKS] if isinstance(each[0].shape, Face) else [name]
                    for name, each in marks.items()
                ]
                firsts = np.cumsum([0, *map(len, groups)])
                masks: Masks = {}
                for key, leg in self._legs():
                    kept = self._passes.get(key, _Pass())
                    rows, name = kept.needed_by(leg), groups[leg.target][0]
                    frames = rows["frame"].tolist() if kept.masks else ()
                    masks = {
                        (frame, name): kept.masks[frame, ""] for frame in frames if (frame, "") in kept.masks
                    } | masks
                    rows["target"] += firsts[leg.target]
                    parts[leg.joined and leg.direction < 0].append(rows)
                rows = join(
                    np.concatenate(parts[False]), np.concatenate(parts[True]), Plan.of(marks).joints() if marks else {}
                )
                meta = Meta.of(self.video, marks=marks, tracker=self.project.trackers, notes=self.video.damage)
                self._table = (
                    self.version,
                    Tracks(rows, [name for group in groups for name in group], meta, masks=masks),
                )
            return self._table[1]

    def _masks_path(self, key: str) -> Path:
        return self._folder / f"{key}.masks.npz"

    def _changed(self) -> None:
        with self._lock:
            self.version += 1

    def _legs(self) -> list[tuple[str, Leg]]:
        """Each leg, with a key that holds all that its rows depend on."""
        project, video = self.project, self.video
        trackers, about = (
            [project.trackers[name] for name in project.marks],
            (limpet.__version__, project.fingerprint, video.fps, video.field_order),
        )
        legs = Plan.of(project.marks).legs() if project.marks else []
        causes = (
            (
                about,
                trackers[leg.target],
                leg.shape if isinstance(leg.shape, Face) else tuple(leg.shape),
                leg.frame,
                leg.direction,
            )
            for leg in legs
        )
        return [
            (hashlib.sha256(repr(cause).encode()).hexdigest()[:24], leg)
            for cause, leg in zip(causes, legs, strict=True)
        ]

    def _left(self, key: str, leg: Leg) -> int:
        # Until the frames are counted, the end is never taken as reached.
        length = self.length or max(self.video.expected_length or 0, leg.frame) + 1
        needed = min(leg.stop, length) - leg.frame if leg.direction > 0 else leg.frame - leg.stop - 1
        return max(needed - self._passes.get(key, _Pass()).covered(leg), 0)

    def _missing(self, only: str | None = None) -> dict[str, Leg]:
        with self._lock:
            names = list(self.project.marks)
            legs = sorted(self._legs(), key=lambda each: abs(each[1].stop - each[1].frame))
            return {key: leg for key, leg in legs if self._left(key, leg) and only in (None, names[leg.target])}

    def _track(self, plan: Plan, trackers: dict[str, str], legs: dict[str, Leg]) -> None:
        fresh: dict[Leg, list[Row]] = {leg: [] for leg in legs.values()}
        fresh_masks: dict[Leg, Masks] = {leg: {} for leg in fresh}
        done, published, saved = dict.fromkeys(legs, 0), 0.0, time.monotonic()

        def publish() -> None:
            # A pass that was stopped starts again from its mark, and what it had is kept until it gets further.
            with self._lock:
                for key, leg in legs.items():
                    kept = self._passes.setdefault(key, _Pass())
                    new = np.array(fresh[leg][max(len(kept.rows) - done[key], 0) :], ROW)
                    done[key] += len(fresh[leg])
                    fresh[leg].clear()
                    kept.masks |= fresh_masks[leg]
                    fresh_masks[leg].clear()
                    if len(new):
                        kept.rows, kept.unsaved = np.concatenate([kept.rows, new]), True
                self._changed()

        try:
            try:
                with closing(follow(self.video, plan, list(fresh), maker(plan, trackers, None))) as steps:
                    for frame, found in steps:
                        for leg, answer in found:
                            estimates = [answer] if isinstance(answer, Estimate) else list(answer.values()) or UNFOUND
                            fresh[leg] += [row_of(frame.index, frame.time, *each) for each in enumerate(estimates)]
                            if estimates[0].mask is not None:
                                fresh_masks[leg][frame.index, ""] = Mask.of(estimates[0].mask)
                        if self._stop.is_set():
                            break
                        if (now := time.monotonic()) > published + PUBLISH_SECONDS:
                            publish()
                            published, saved = now, self._save() if now > saved + SAVE_SECONDS else saved
            finally:
                publish()
                self._save()
        except Exception as error:
            self.error = str(error) if isinstance(error, LimpetError) else f"Tracking failed: {error!r}"

    def _save(self) -> float:
        """Write the passes that have grown, and return the time."""
        for key, kept in list(self._passes.items()):
            if kept.unsaved:
                kept.unsaved = False
                with writing(self._folder):
                    self._folder.mkdir(exist_ok=True)
                save_masks(kept.masks, self._masks_path(key))
                with replacing(Path(self._folder, f"{key}.rows.npy")) as draft:
                    np.save(draft, kept.rows)
        return time.monotonic()
