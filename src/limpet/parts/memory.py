"""What a target has looked like lately."""

import copy

import numpy as np

from limpet.core.frame import Array
from limpet.parts.colours import colour_response, count_colours, new_histograms
from limpet.parts.discriminant import Discriminant
from limpet.parts.jit import kernel
from limpet.parts.lanes import aligned_copy
from limpet.parts.matching import crop, new_template, similarity
from limpet.parts.view import BORDER, CELLS, MIDDLE, View

FIRST_STEPS = 6
"""More steps fit the marked frame better, and later frames worse."""
COLOUR = 0.5
"""The weight of colour beside the filter."""
TEMPLATE_RATE, COLOUR_RATE = 0.55, 0.25
"""As multiples of the filter's learning rate."""
USUAL_RATE = 0.03


class Memory:
    """A filter that tells the target from its surroundings, a template, its colours, and their usual fit."""

    def __init__(self, view: View, cells: tuple[float, float]) -> None:
        self._cells = cells
        self.filter = Discriminant(cells, BORDER)
        for _ in range(FIRST_STEPS):
            self.filter.learn(view.identity, MIDDLE, MIDDLE)
        self.template, self._histograms = new_template(), new_histograms()
        self._absorb(view, (MIDDLE, MIDDLE), (1.0, 1.0, 0.0), 1.0, 1.0)
        answers = self.answers(view)
        self._usual_peak, self._usual_colour = (
            max(float(answers[0][MIDDLE, MIDDLE]), 0.2),
            float(answers[1][MIDDLE, MIDDLE]),
        )
        self.usual_likeness = 0.8
        self.vouched = True
        """Whether it is sure to be of the target."""

    def copy(self) -> "Memory":
        twin = copy.copy(self)
        twin.filter, twin.template, twin._histograms = (
            self.filter.copy(),
            aligned_copy(self.template),
            self._histograms.copy(),
        )
        return twin

    def answers(self, view: View) -> tuple[Array, Array]:
        """The filter's response and the colours'."""
        colour = np.empty((2 * MIDDLE, 2 * MIDDLE), np.float32)
        colour_response(view.bins, self._histograms, 2 * self._cells[0], 2 * self._cells[1], colour)
        return self.filter.respond(view.identity), colour

    def recognises(self, view: View, place: tuple[float, float], seen: Array, inside: Array) -> float:
        """How much what is at a place is like this memory, by the filter and the template: about 0.8 for its own."""
        peak = self.filter.best_around(view.identity, *_cell_of(*place)) / self._usual_peak
        return (min(peak, 1.0) + similarity(self.template, seen, inside)) / 2

    def blend(self, answers: tuple[Array, Array]) -> Array:
        """One response, which is about 1 on the target."""
        return _mix(*answers, 1 / self._usual_peak, COLOUR, self._usual_colour)

    def learn(
        self,
        view: View,
        answers: tuple[Array, Array],
        place: tuple[float, float],
        shape: tuple[float, float, float],
        likeness: float,
        rate: float,
    ) -> None:
        """The target was at `place` of the response, with `shape` as for `crop`."""
        x, y = _cell_of(*place)
        self._usual_peak += USUAL_RATE * (max(answers[0].item(y, x), 0.2) - self._usual_peak)
        self._usual_colour += USUAL_RATE * (answers[1].item(y, x) - self._usual_colour)
        self.usual_likeness += 2.5 * USUAL_RATE * (likeness - self.usual_likeness)
        self.filter.learn(view.identity, *place, rate, answers[0])
        self._absorb(view, place, shape, TEMPLATE_RATE * rate, COLOUR_RATE * rate)

    def _absorb(
        self, view: View, place: tuple[float, float], shape: tuple[float, float, float], template: float, colours: float
    ) -> None:
        x, y = map(float, place)
        crop(view.detail, x + BORDER, y + BORDER, *shape, template, self.template)
        rim = CELLS // 2 - MIDDLE
        count_colours(
            view.bins, 2 * (x + rim), 2 * (y + rim), 2 * self._cells[0], 2 * self._cells[1], colours, self._histograms
        )


def _cell_of(x: float, y: float) -> tuple[int, int]:
    """The nearest cell of a response that is not on its rim."""
    return min(max(round(x), 1), 2 * MIDDLE - 2), min(max(round(y), 1), 2 * MIDDLE - 2)


@kernel
def _mix(response: Array, colour: Array, gain: float, weight: float, usual: float) -> Array:
    mixed = np.empty_like(response)
    for y in range(len(mixed)):
        for x in range(mixed.shape[1]):
            mixed[y, x] = gain * response[y, x] + weight * (colour[y, x] - usual)
    return mixed
