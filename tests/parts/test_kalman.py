import math

import numpy as np
import pytest

from limpet.parts import kalman


@pytest.mark.parametrize(("model", "order"), kalman.MODELS.items())
def test_the_smoother_is_the_batch_least_squares_solution(model, order):
    random = np.random.default_rng(order)
    times, positions = np.cumsum(random.uniform(0.5, 2, 25)), random.normal(size=(25, 2))
    positions[7:9] = np.nan
    system, side = np.zeros((25, order, 25, order)), np.zeros((25, order, 2))
    for i in np.flatnonzero(np.isfinite(positions[:, 0])):
        system[i, 0, i, 0], side[i, 0] = 1, positions[i]
    for i, dt in enumerate(np.diff(times)):
        step = np.array(
            [[dt ** (c - r) / math.factorial(c - r) if c >= r else 0 for c in range(order)] for r in range(order)]
        )
        away = np.arange(order)[::-1]
        noise = 0.3 * dt * np.outer(step[:, -1], step[:, -1]) / (away[:, None] + away + 1)
        both = np.c_[-step, np.eye(order)]
        system[i : i + 2, :, i : i + 2] += (both.T @ np.linalg.inv(noise) @ both).reshape(2, order, 2, order)
    expected = np.linalg.solve(system.reshape(25 * order, -1), side.reshape(-1, 2)).reshape(side.shape)
    np.testing.assert_allclose(kalman.smooth(times, positions, model, 0.3), expected, atol=1e-4)


@pytest.mark.parametrize(("model", "order"), kalman.MODELS.items())
def test_each_model_predicts_its_own_kind_of_motion_over_uneven_steps(model, order):
    path = np.polynomial.Polynomial([5, 3, -0.4][:order])
    motion, time = kalman.Kalman((path(0), 0), model), 0
    for elapsed in np.random.default_rng(0).uniform(0.3, 2, 20):
        time += elapsed
        motion.predict(elapsed)
        motion.correct(path(time), 0)
    assert motion.predict(3) == pytest.approx((path(time + 3), 0), abs=1e-3)
