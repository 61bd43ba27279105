import numpy as np

from limpet.parts.haar import Haar
from limpet.parts.learning.linear import laprls, most_informative, svm
from limpet.parts.learning.structured import StructuredSVM


def test_unlabelled_examples_carry_a_label_along_their_arc():
    turns = np.r_[np.linspace(0, 1.5, 40), np.linspace(1.9, 2.1, 10)]
    gram = np.exp(-4 * (turns - turns[:, None]) ** 2).astype(np.float32)
    labels = np.zeros(50, np.float32)
    labels[[0, 45]] = 1, -1
    alone, together = ((gram + 1) @ laprls(gram, labels, 1e-3, smoothness) for smoothness in (0, 1))
    assert alone[39] < 0 < together[:40].min() and together[40:].max() < 0


def test_active_selection_takes_one_from_each_cluster():
    points = np.eye(3).repeat(8, 0) + np.random.default_rng(0).normal(0, 0.02, (24, 3))
    assert sorted(n // 8 for n in most_informative(points @ points.T, 3, 0.1, 0.01)) == [0, 1, 2]


def test_the_svm_finds_the_widest_margin():
    points, labels = np.float32([[1, 0], [3, 5], [-1, 0], [-4, 1]]), np.float32([1, 1, -1, -1])
    np.testing.assert_allclose(svm(points @ points.T, labels, 100.0, 200) @ points, [1, 0], atol=1e-3)


def test_the_structured_svm_ranks_by_loss():
    candidates, losses = np.eye(20, dtype=np.float32)[:3], np.array([0, 0.3, 1.0])
    learner = StructuredSVM(20, 10, 1.0, 100.0, 0)
    learner.learn(candidates, losses)
    scores = learner.score(candidates.T)
    assert (scores[0] - scores >= losses - 0.02).all()


def test_haar_features_move_with_the_picture_and_ignore_light():
    haar, picture = Haar(24, 24, 64), np.random.default_rng(0).random((64, 64), np.float32)
    haar.look(picture)
    before = haar.at(np.array([0]), np.array([0]))
    haar.look(2 * np.roll(picture, (3, -5), (0, 1)) + 1)
    np.testing.assert_allclose(haar.at(np.array([-5]), np.array([3])), before, atol=2e-3)
