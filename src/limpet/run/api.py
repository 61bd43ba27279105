"""`track` and `stream`."""

import dataclasses
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, TextIO

from limpet.core.errors import LimpetError, LimpetWarning
from limpet.core.estimate import Estimate
from limpet.core.files import check_ending
from limpet.core.frame import Frame
from limpet.core.masks import Mask
from limpet.core.shapes import Face
from limpet.run.joining import join
from limpet.run.loop import Maker, Runner, follow
from limpet.run.naming import Names
from limpet.run.plan import Plan, Targets
from limpet.run.recording import Recorder, files_of
from limpet.run.registry import create
from limpet.tracks.masks import Masks
from limpet.tracks.meta import Meta
from limpet.tracks.outputs import TABLE_ENDINGS, check_outputs_of
from limpet.tracks.rows import RowLog, in_pieces, row_of
from limpet.tracks.table import Tracks
from limpet.video.source import Source, as_video


def track(
    source: Source,
    targets: Targets,
    *,
    tracker: str | Mapping[str, str] = "default",
    settings: Mapping[str, Any] | None = None,
    start: int = 0,
    end: int | None = None,
    step: int = 1,
    fps: float | None = None,
    field_order: str | None = None,
    output: str | os.PathLike[str] | TextIO | None = None,
    progress: Callable[[int, int | None], None] | None = None,
) -> Tracks:
    """Follow named targets through a source, forward and backward from their marks.

    A target is a `Box`, `Point` or `Face` on the frame `start`, a `Mark` on any frame, or a list of marks: later ones
    correct it, and one without a shape ends it. A face gives a target for each landmark.
    Between two marks, a point is tracked from both and the passes are joined.
    The frames from `start` up to but not including `end` are tracked, every `step`-th. `tracker` is a name, or one
    for each target, and `settings` are its parameters; `fps` and `field_order` are as for `Video`.

    With a path as `output`, rows stream to `NAME.partial.csv`, which outlives any failure, and the finished table is
    saved at the path. With a text stream, they are written to it in the order of tracking. `progress` is called with
    the frames done and about how many there are. Damage in the video is reported as a `LimpetWarning`.
    """
    plan = Plan.of(targets, start, end, step)
    video = as_video(source, fps, field_order)
    make, tracker = maker(plan, tracker, settings, video.live), tracker if isinstance(tracker, str) else dict(tracker)
    used = {key: value for leg in plan.forward() for key, value in _settings_of(make(leg)).items()}
    meta = Meta.of(video, tracker=tracker, settings=used, **vars(plan))
    log, returning, names, joints = RowLog(), RowLog(), Names(plan), plan.joints()
    output = Path(output) if isinstance(output, str | os.PathLike) else output
    if isinstance(output, Path):
        check_ending(output, TABLE_ENDINGS)
        check_outputs_of(video.path, files_of(output))
    recorder = None if output is None else Recorder(output, meta, names.names)
    # What a stream has been given cannot be mended, so it waits for the joins.
    waiting = bool(joints) and recorder is not None and recorder.path is None
    masks: Masks = {}
    expected = plan.frames_to_track(video.expected_length)
    try:
        with closing(follow(video, plan, plan.legs(), make)) as steps:
            for done, (frame, found) in enumerate(steps, 1):
                estimates = list(names.spread(found))
                rows = [row_of(frame.index, frame.time, target, estimate) for _, target, estimate in estimates]
                for _, target, estimate in estimates:
                    if estimate.mask is not None:
                        masks.setdefault((frame.index, names.names[target]), Mask.of(estimate.mask))
                if joints:
                    second = [leg.joined and leg.direction < 0 for leg, _, _ in estimates]
                    returning.extend([row for row, again in zip(rows, second, strict=True) if again])
                    rows = [row for row, again in zip(rows, second, strict=True) if not again]
                log.extend(rows)
                if recorder and rows and not waiting:
                    recorder.write(rows)
                if progress:
                    progress(done, expected)
        if not names.names:
            raise LimpetError(
                f"No face was found in {video.name}; it has to be upright, and over about 20 pixels tall."
            )
        tracks = Tracks(
            join(log.rows(), returning.rows(), joints),
            names.names,
            dataclasses.replace(meta, notes=video.damage),
            masks=masks,
        )
        for piece in in_pieces(tracks.rows) if waiting else ():
            assert recorder
            recorder.write(piece)
        if recorder and isinstance(output, Path):
            tracks.save(output)
            recorder.discard()
    except BaseException as error:
        if recorder and recorder.path and recorder.last_frame is not None:
            recorder.close()
            error.add_note(f"Stopped at frame {recorder.last_frame}; the rows so far are in {recorder.path}.")
        raise
    found_faces = {name.partition(".eye_left")[0] for name in names.names}
    faceless = [f"No face was found for {name}." for name in plan.marks if name not in found_faces]
    for note in video.damage + faceless:
        warnings.warn(note, LimpetWarning, stacklevel=2)
    return tracks


def stream(
    source: Source,
    targets: Targets,
    *,
    tracker: str | Mapping[str, str] = "default",
    settings: Mapping[str, Any] | None = None,
    start: int = 0,
    end: int | None = None,
    step: int = 1,
    fps: float | None = None,
    field_order: str | None = None,
) -> Iterator[tuple[Frame, dict[str, Estimate]]]:
    """Yield each frame with `{name: Estimate}` as it arrives, from the first mark on, and keep nothing.

    The arguments are those of `track`. Nothing is tracked backward, so the source may be endless.
    """
    plan = Plan.of(targets, start, end, step)
    video, names = as_video(source, fps, field_order), Names(plan)
    steps = follow(video, plan, plan.forward(), maker(plan, tracker, settings, video.live))
    return ((frame, {names.names[n]: estimate for _, n, estimate in names.spread(found)}) for frame, found in steps)


def maker(
    plan: Plan, tracker: str | Mapping[str, str], settings: Mapping[str, Any] | None, live: bool = False
) -> Maker:
    """What makes each leg's tracker. Bad names and settings are refused at once.

    In a run that has faces, the settings that a face tracker has are for those, and the rest for the other targets.
    """
    names = [tracker if isinstance(tracker, str) else tracker.get(target, "default") for target in plan.marks]
    for_faces, for_others = {}, dict(settings or {})
    faces = [isinstance(marks[0].shape, Face) for marks in plan.marks.values()]
    if any(faces):
        from limpet.faces.tracker import FaceTracker
        from limpet.run.faces import face_tracker

        own = {field.name for field in dataclasses.fields(FaceTracker)}
        for_faces = {key: for_others.pop(key) for key in list(for_others) if key in own or all(faces)}

    def make(name: str, face: bool) -> Runner:
        return face_tracker(name, for_faces, live) if face else create(name, **for_others)

    for kind in set(zip(names, faces, strict=True)):
        make(*kind)
    return lambda leg: make(names[leg.target], faces[leg.target])


def _settings_of(tracker: Any) -> dict[str, Any]:
    values = {field.name: getattr(tracker, field.name) for field in dataclasses.fields(tracker)}
    return {name: value for name, value in values.items() if isinstance(value, str | int | float)}
