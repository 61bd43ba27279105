"""Linear classifiers, from the Gram matrix of their examples. Each gives a weight for each example."""

import numpy as np

from limpet.core.frame import Array
from limpet.parts.jit import kernel

NEIGHBOURS = 5


def laplacian(gram: Array) -> Array:
    """Of the graph that joins each example to its nearest few, weighted by their likeness."""
    bar = np.sort(gram, 1)[:, -min(NEIGHBOURS + 1, len(gram))]
    joins = np.where((gram >= bar) | (gram >= bar[:, None]), gram.clip(0) ** 4, 0)
    return np.diag(joins.sum(1)) - joins


def laprls(gram: Array, labels: Array, ridge: float, smoothness: float) -> Array:
    """Laplacian regularised least squares (Belkin et al., JMLR 2006). An example with a label of 0 has none, but
    still asks to be scored like its neighbours."""
    stiffness = smoothness * laplacian(gram)
    stiffness[np.diag_indices(len(gram))] += labels != 0
    return np.linalg.solve(stiffness @ (gram + 1) + ridge * np.eye(len(gram), dtype=np.float32), labels)


def most_informative(gram: Array, count: int, ridge: float, smoothness: float) -> list[int]:
    """The examples whose labels would most reduce the variance of LapRLS over all of them, chosen one by one."""
    prior = np.linalg.solve(ridge * np.eye(len(gram)) + smoothness * gram @ laplacian(gram), gram)
    chosen: list[int] = []
    for _ in range(min(count, len(gram))):
        gains = np.einsum("ij,ij->j", prior, prior) / (prior.diagonal() + 1)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        prior -= np.outer(prior[best], prior[best] / (prior[best, best] + 1))
    return chosen


@kernel
def svm(gram: Array, labels: Array, limit: float, sweeps: int) -> Array:
    """A soft-margin SVM with a bias, by coordinate ascent on its dual (Hsieh et al., ICML 2008). Labels are 1 or -1."""
    weights, scores = np.zeros(len(labels), np.float32), np.zeros(len(labels), np.float32)
    for _ in range(sweeps):
        for i in range(len(labels)):
            wanted = labels[i] * weights[i] + (1 - labels[i] * scores[i]) / (gram[i, i] + 1)
            change = np.float32(labels[i] * min(max(wanted, 0.0), limit) - weights[i])
            weights[i] += change
            for j in range(len(labels) if change else 0):
                scores[j] += change * (gram[i, j] + np.float32(1))
    return weights
