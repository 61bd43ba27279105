"""A structured-output SVM on a budget, learned online by LaRank (Bordes et al., ICML 2007).

A pattern is one frame's candidates, of which the first is right. Each candidate has a loss, and a weight that is
positive only for the right one. Those with a weight are the support vectors, and a pattern's weights sum to 0.
"""

from typing import NamedTuple

import numpy as np

from limpet.core.frame import Array
from limpet.parts.algebra import multiply
from limpet.parts.jit import kernel

REVISITS, POLISHES = 4, 10
"""Old patterns in which a support vector is sought after each new one, and steps among the present ones."""


class _Supports(NamedTuple):
    """A row for each support vector, and a few to spare. A free row has the pattern -1."""

    features: Array
    patterns: Array
    candidates: Array
    weights: Array
    slopes: Array
    """Of the dual objective: less the candidate's loss, less its score."""
    gram: Array


class StructuredSVM:
    """The kernel is `exp(-sharpness * squared distance)`, and `limit` is the SVM's C."""

    def __init__(self, length: int, budget: int, sharpness: float, limit: float, seed: int) -> None:
        size, self._budget, self._sharpness, self._limit = budget + 2, budget, sharpness, limit
        self._supports = _Supports(
            np.zeros((size, length), np.float32),
            np.full(size, -1),
            np.full(size, -1),
            np.zeros(size),
            np.zeros(size),
            np.zeros((size, size)),
        )
        self._patterns: dict[int, tuple[Array, Array]] = {}
        self._random, self._count = np.random.default_rng(seed), 0

    def score(self, candidates: Array) -> Array:
        """For (length, candidates) features."""
        features, weights = self._supports.features, self._supports.weights
        closeness = multiply(features * (2 * self._sharpness), candidates)
        closeness -= self._sharpness * np.einsum("ij,ij->i", features, features)[:, None]
        far = np.exp(-self._sharpness * np.einsum("ij,ij->j", candidates, candidates))
        return weights.astype(np.float32) @ np.exp(closeness, out=closeness) * far

    def learn(self, candidates: Array, losses: Array) -> None:
        """From a new pattern, whose features are (candidates, length)."""
        self._count += 1
        self._patterns[self._count] = np.ascontiguousarray(candidates.T), losses
        pattern = self._count
        for _ in range(REVISITS + 1):
            features, losses = self._patterns[pattern]
            slopes = -losses - self.score(features)
            _recruit(self._supports, pattern, features, slopes, self._sharpness, self._limit)
            _polish(self._supports, self._random.random(POLISHES), self._limit, self._budget)
            self._patterns = {n: self._patterns[n] for n in sorted(set(self._supports.patterns.tolist()) - {-1})}
            if not self._patterns:
                return
            pattern = list(self._patterns)[self._random.integers(len(self._patterns))]


@kernel
def _recruit(supports: _Supports, pattern: int, features: Array, slopes: Array, sharpness: float, limit: float) -> None:
    """Make a pattern's right candidate and its worst offender support vectors, and take a step on the pattern."""
    for candidate in (0, np.argmin(slopes)):
        row = -1
        for other in range(len(supports.patterns)):
            if supports.patterns[other] == pattern and supports.candidates[other] == candidate:
                row = -1
                break
            row = other if supports.patterns[other] < 0 else row
        if row < 0:
            continue
        supports.patterns[row], supports.candidates[row], supports.slopes[row] = pattern, candidate, slopes[candidate]
        for k in range(len(features)):
            supports.features[row, k] = features[k, candidate]
        for other in range(len(supports.patterns)):
            distance = np.float32(0)
            for k in range(len(features)):
                distance += (supports.features[row, k] - supports.features[other, k]) ** 2
            supports.gram[row, other] = supports.gram[other, row] = np.exp(-sharpness * distance)
    _step(supports, pattern, limit)


@kernel
def _step(supports: _Supports, pattern: int, limit: float) -> None:
    """Sequential minimal optimisation: move weight between the pattern's two support vectors that gain the most."""
    _, patterns, candidates, weights, slopes, gram = supports
    up = down = -1
    for row in range(len(patterns)):
        if patterns[row] == pattern:
            if weights[row] < limit * (candidates[row] == 0) and (up < 0 or slopes[row] > slopes[up]):
                up = row
            down = row if down < 0 or slopes[row] < slopes[down] else down
    if up >= 0 and up != down:
        best = (slopes[up] - slopes[down]) / (2 - 2 * gram[up, down] + 1e-6)
        _move(supports, up, down, min(best, limit * (candidates[up] == 0) - weights[up]))
    for row in range(len(patterns)):
        if patterns[row] == pattern and abs(weights[row]) < 1e-8:
            patterns[row], weights[row] = -1, 0.0


@kernel
def _move(supports: _Supports, up: int, down: int, amount: float) -> None:
    supports.weights[up] += amount
    supports.weights[down] -= amount
    for row in range(len(supports.slopes)):
        supports.slopes[row] -= amount * (supports.gram[up, row] - supports.gram[down, row])


@kernel
def _polish(supports: _Supports, draws: Array, limit: float, budget: int) -> None:
    """Take steps on random patterns. Then keep to the budget, by folding into its pattern's right candidate the
    support vector whose going changes the classifier least."""
    _, patterns, candidates, weights, _, gram = supports
    for draw in draws:
        if patterns[int(draw * len(patterns))] >= 0:
            _step(supports, patterns[int(draw * len(patterns))], limit)
    while (patterns >= 0).sum() > budget:
        least, wrong, right = np.inf, 0, 0
        for other in range(len(patterns)):
            for row in range(len(patterns) if patterns[other] >= 0 and candidates[other] == 0 else 0):
                change = weights[row] ** 2 * (1 - gram[row, other])
                if patterns[row] == patterns[other] and row != other and change < least:
                    least, wrong, right = change, row, other
        _move(supports, wrong, right, -weights[wrong])
        patterns[wrong], weights[wrong] = -1, 0.0
        if weights[right] < 1e-8:
            patterns[right], weights[right] = -1, 0.0
        if least == np.inf:
            return
