"""A particle filter on colour histograms."""

from dataclasses import dataclass

import numpy as np

from limpet.core.frame import Frame
from limpet.parts.algebra import blend
from limpet.parts.histograms import quarter_likeness, quarters, take_bins
from limpet.parts.kalman import MODELS
from limpet.parts.lens import Lens
from limpet.parts.particles import Particles
from limpet.parts.window import Guess, Window
from limpet.trackers.follower import Follower
from limpet.trackers.recipe import check_settings

PIXELS, PADDING = 72, 2.0
SHARPNESS, ZOOM = 60.0, 0.005
"""The log likelihood for each unit of likeness, and the deviation of a step in log size."""


@dataclass(kw_only=True)
class Particle(Follower):
    """Colour-based probabilistic tracking (Pérez et al., ECCV 2002), with a histogram for each quarter of the box."""

    particles: int = 200
    """More are steadier, and cost time in proportion."""
    motion: str = "constant-velocity"
    """How each moves: random-walk, constant-velocity or constant-acceleration."""
    spread: float = 0.13
    """The deviation of each one's random step, in target sizes."""
    learning_rate: float = 0.01
    """More follows a changing light sooner, and drifts sooner too."""
    seed: int = 0
    """Of the random numbers."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_settings(self, motion=list(MODELS), spread=(0.001, 2))

    def begin(self, frame: Frame, window: Window) -> None:
        self._lens = lens = Lens(frame, PIXELS, window.padded(PADDING))
        self._particles = Particles(self.particles, self.motion, self.spread, ZOOM, self.seed)
        self._model = quarters(take_bins(lens, frame, window), np.array([lens.middle, lens.middle, *lens.target]))

    def locate(self, frame: Frame, window: Window) -> Guess:
        lens = self._lens
        self._bins = take_bins(lens, frame, window)
        fits = quarter_likeness(self._bins, self._model, self._particles.scatter(lens))
        found = self._particles.weigh(SHARPNESS * fits, lens, window)
        self._box = np.array([*lens.place_of(window, found), *lens.target])
        return Guess(found, max(fits.max(), quarter_likeness(self._bins, self._model, self._box[None])[0]) ** 2)

    def learn(self, frame: Frame, window: Window) -> None:
        blend(self._model, quarters(self._bins, self._box), self.learning_rate)
