"""From the user's marks to the stretches that trackers have to cover."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral

from limpet.core.errors import LimpetError, MarkError
from limpet.core.limits import MAX_TARGETS
from limpet.core.shapes import Face, Mark, Point, Shape, as_shape

Targets = Mapping[str, Shape | Face | Mark | Iterable[Mark]]
ENDLESS = 2**62


@dataclass(frozen=True)
class Leg:
    """One tracker's stretch: from a mark, in one direction, up to but not including `stop`."""

    target: int
    shape: Shape | Face
    frame: int
    stop: int
    joined: bool = False
    """Whether it lies between two marks of a point, and so is tracked both ways."""

    @property
    def direction(self) -> int:
        return 1 if self.stop > self.frame else -1


@dataclass(frozen=True)
class Plan:
    marks: dict[str, list[Mark]]
    start: int
    end: int | None
    step: int

    @classmethod
    def of(cls, targets: Targets, start: int = 0, end: int | None = None, step: int = 1) -> "Plan":
        """Check the request. A bare point or box is a mark on the frame `start`."""
        whole = all(isinstance(value, Integral) for value in (start, step, 0 if end is None else end))
        if not whole or start < 0 or step < 1 or (end is not None and end <= start):
            raise LimpetError(
                f"The range from {start} to {end} in steps of {step} holds no frame; give whole numbers, "
                "a start from 0, an end after it and a step from 1."
            )
        if not isinstance(targets, Mapping) or not targets:
            raise MarkError('There is nothing to track; name a target, as in {"cup": limpet.Box(90, 40, 64, 80)}.')
        if len(targets) > MAX_TARGETS:
            raise MarkError(f"There are {len(targets)} targets, over the limit of {MAX_TARGETS}; split the run.")
        marks = {name: _checked_marks(name, given, start, end) for name, given in targets.items()}
        marks = dict(sorted(marks.items(), key=lambda item: isinstance(item[1][0].shape, Face)))
        return cls(marks, int(start), None if end is None else int(end), int(step))

    def legs(self) -> list[Leg]:
        return self.forward() + self.backward()

    def forward(self) -> list[Leg]:
        """From each mark to the next."""
        limit = self.end or ENDLESS
        return [
            Leg(target, mark.shape, mark.frame, min(following.frame, limit), isinstance(following.shape, Point))
            for target, marks in enumerate(self.marks.values())
            for mark, following in itertools.pairwise([*marks, Mark(None, ENDLESS)])
            if mark.shape is not None
        ]

    def backward(self) -> list[Leg]:
        """From each target's first mark back to the start, and from a point's later marks back to the one before."""
        joined = [
            Leg(target, mark.shape, mark.frame, before.frame, True)
            for target, marks in enumerate(self.marks.values())
            for before, mark in itertools.pairwise(marks)
            if before.shape is not None and isinstance(mark.shape, Point)
        ]
        return joined + [
            Leg(target, first.shape, first.frame, self.start - 1)
            for target, (first, *_) in enumerate(self.marks.values())
            if first.shape is not None and first.frame > self.start and first.shape != Face()
        ]

    def joints(self) -> dict[int, list[int]]:
        """The marked frames of each target that has a joined leg."""
        marks = list(self.marks.values())
        targets = {leg.target for leg in self.backward() if leg.joined}
        return {target: [mark.frame for mark in marks[target] if mark.shape is not None] for target in targets}

    def frames_to_track(self, length: int | None) -> int | None:
        """About how many frames the two passes cover, in a source of about `length`."""
        forward, backward = self.forward(), self.backward()
        stop = min(max(leg.stop for leg in forward), length or ENDLESS)
        if stop == ENDLESS:
            return None
        behind = max(leg.frame for leg in backward) - min(leg.stop + 1 for leg in backward) if backward else 0
        return -(-(stop - min(leg.frame for leg in forward) + behind) // self.step)


def _checked_marks(name: str, given: Shape | Face | Mark | Iterable[Mark], start: int, end: int | None) -> list[Mark]:
    if not isinstance(name, str) or not name or name != name.strip() or not name.isprintable():
        raise MarkError(f"{name!r} cannot name a target; use printable text with no space at either end.")
    items: list[object] = list(given) if isinstance(given, Iterable) else [given]
    marks = sorted((item for item in items if isinstance(item, Mark)), key=lambda mark: mark.frame)
    if not marks or len(marks) < len(items):
        marks = [Mark(given if isinstance(given, Face) else as_shape(given), start)]
    if marks[0].shape is None:
        raise MarkError(f"{name} ends on frame {marks[0].frame}, before it is marked; give a point or box first.")
    if len({type(mark.shape) for mark in marks if mark.shape is not None}) > 1:
        raise MarkError(f"{name} is marked as more than one of a point, a box and a face; use one kind, or two names.")
    for mark, following in itertools.pairwise(marks):
        if mark.frame == following.frame:
            raise MarkError(f"{name} has two marks on frame {mark.frame}; keep one, or give them different names.")
    for mark in marks:
        if mark.shape is not None and not start <= mark.frame < (end or ENDLESS):
            side = f"before the start, {start}" if mark.frame < start else f"not before the end, {end}"
            raise MarkError(f"{name} is marked on frame {mark.frame}, which is {side}; widen the range.")
    return marks
