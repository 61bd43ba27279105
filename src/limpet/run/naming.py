"""The targets of a run. A face's are its landmarks, and more come as more faces do."""

from collections.abc import Iterable, Iterator, Mapping

from limpet.core.errors import MarkError
from limpet.core.estimate import Estimate
from limpet.core.shapes import Face
from limpet.run.plan import Leg, Plan

Answer = Estimate | Mapping[str, Estimate]


class Names:
    def __init__(self, plan: Plan) -> None:
        self._given = list(plan.marks)
        self.names = [name for name, marks in plan.marks.items() if not isinstance(marks[0].shape, Face)]
        """It grows. The plan has its faces last, so the other targets keep their numbers."""
        self._numbers: dict[tuple[int, str], int] = {}

    def spread(self, found: Iterable[tuple[Leg, Answer]]) -> Iterator[tuple[Leg, int, Estimate]]:
        """Each estimate with its leg and the number of its target."""
        for leg, answer in found:
            if isinstance(answer, Estimate):
                yield leg, leg.target, answer
            else:
                yield from ((leg, self._number(leg.target, ending), each) for ending, each in answer.items())

    def _number(self, target: int, ending: str) -> int:
        if (target, ending) not in self._numbers:
            name = self._given[target] + ending
            if name in self.names:
                raise MarkError(f"Two targets would be named {name}; give the face another name.")
            self._numbers[target, ending] = len(self.names)
            self.names.append(name)
        return self._numbers[target, ending]
