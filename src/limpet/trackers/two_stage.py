"""An SVM in front of AEST."""

from dataclasses import dataclass

import numpy as np

from limpet.core.frame import Array
from limpet.parts.learning.linear import svm
from limpet.trackers.aest import AEST

LIMIT, SWEEPS = 10.0, 30
"""The SVM's C, and its passes over the examples."""
FEWEST = 10
"""If the SVM calls fewer candidates positive, so many of its best go on."""


@dataclass(kw_only=True)
class TwoStage(AEST):
    """Kaushik, Mekkayil and Ramasangu: a linear SVM keeps the candidates that it calls positive, and LapRLS picks
    among them. Both learn from the same labelled examples."""

    def judge(self, features: Array) -> Array:
        margins = features @ self._normal + self._offset
        kept = margins >= min(0.0, np.sort(margins)[-FEWEST])
        scores = np.full(len(features), -2.0)
        scores[kept] = super().judge(features[kept])
        return scores

    def train(self, examples: Array, gram: Array, labels: Array) -> None:
        super().train(examples, gram, labels)
        count = np.count_nonzero(labels)
        weights = svm(np.ascontiguousarray(gram[:count, :count]), labels[:count], LIMIT, SWEEPS)
        self._normal, self._offset = weights @ examples[:count], weights.sum()
