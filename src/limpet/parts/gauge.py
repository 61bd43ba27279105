"""Confidence from a score whose scale depends on the method and on the clip."""

RATE = 0.03
FIRST_SHARE = 0.7
"""No later frame fits as the marked one does: the usual score starts at this share of its own."""
NONE, FULL = 0.15, 1.0
"""The shares of the usual score at which confidence is 0 and 1."""


class Gauge:
    """Compares a score with a running mean of those of the frames on which the target was held.

    That stays above `least` of the marked frame's score, so that it cannot get used to a poor fit.
    """

    def __init__(self, marked_score: float, least: float = 0.0) -> None:
        self._least = max(least * marked_score, 1e-9)
        self.usual, self._count = FIRST_SHARE * max(marked_score, 1e-9), 1

    def confidence(self, score: float) -> float:
        share = (score / self.usual - NONE) / (FULL - NONE)
        return min(float(share), 1.0) if share > 0 else 0.0

    def note(self, score: float) -> None:
        self._count += 1
        self.usual += max(1 / self._count, RATE) * (max(score, self._least) - self.usual)
