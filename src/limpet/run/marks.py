"""Refining a user's marks before tracking."""

from collections.abc import Mapping, Sequence

from limpet.core.errors import MarkError
from limpet.core.shapes import Mark, Point
from limpet.parts.fingertip import find_fingertip
from limpet.video.source import Source, as_video


def snap_to_fingertips(source: Source, targets: Mapping[str, Sequence[Mark]]) -> dict[str, list[Mark]]:
    """Move each point to the tip of the finger that it is near, and add `NAME.axis`, a point further up that finger."""
    video = as_video(source)
    if not video.seekable:
        raise MarkError(f"Finding fingertips needs {video.name} a second time; record it to a file, and track that.")
    snapped: dict[str, list[Mark]] = {}
    for name, marks in targets.items():
        if not any(isinstance(mark.shape, Point) for mark in marks):
            snapped[name] = list(marks)
            continue
        if f"{name}.axis" in targets:
            raise MarkError(f"{name}.axis is the name of the point that is added to {name}; give yours another.")
        tips, axes = snapped.setdefault(name, []), snapped.setdefault(f"{name}.axis", [])
        for mark in marks:
            pair = [mark, mark]
            if isinstance(mark.shape, Point):
                mark.shape.check(video.width, video.height)
                if (found := find_fingertip(video[mark.frame], mark.shape)) is None:
                    raise MarkError(
                        f"There is no fingertip near {name} on frame {mark.frame}; click nearer, where the finger "
                        "stands out from its background, or go without --fingertip."
                    )
                pair = [Mark(point, mark.frame) for point in found]
            tips.append(pair[0])
            axes.append(pair[1])
    return snapped
