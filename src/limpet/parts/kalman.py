"""Kalman filtering of a position, and Rauch-Tung-Striebel smoothing.

A model's state is, for each axis, the position and its first few derivatives; white noise drives the last of them.
The axes share one covariance, so filtering several costs little more than one.
"""

import math

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.frame import Array
from limpet.parts.jit import kernel

MODELS = {"random-walk": 1, "constant-velocity": 2, "constant-acceleration": 3}
"""The length of each model's state."""
VAGUE = 1e5
"""The variance of a state that nothing is known about, where that of a measurement is 1. More loses digits."""


def order_of(model: str) -> int:
    if model not in MODELS:
        raise LimpetError(f"There is no motion model named {model!r}; use one of {', '.join(MODELS)}.")
    return MODELS[model]


class Kalman:
    """A causal filter, which any tracker can ask where to look next.

    `agility` is the density of the driving noise over the variance of a measurement: more follows more closely.
    """

    def __init__(self, position: tuple[float, ...], model: str = "constant-velocity", agility: float = 10.0) -> None:
        order = order_of(model)
        self.state = np.zeros((order, len(position)))
        """(derivatives, axes)."""
        self.state[0] = position
        self.covariance = np.diag([1.0] + [1e4] * (order - 1))
        self._agility = float(agility)

    def predict(self, elapsed: float = 1.0) -> tuple[float, ...]:
        """Advance by `elapsed`, in any unit of time, and return the expected position."""
        _predict(self.state, self.covariance, float(elapsed), self._agility)
        return tuple(self.state[0].tolist())

    def correct(self, *position: float) -> None:
        """Take in a measurement made at the time of the last prediction."""
        if len(position) != self.state.shape[1]:
            raise ValueError(f"A measurement needs {self.state.shape[1]} numbers.")
        _correct(self.state, self.covariance, np.array(position, float))


def smooth(times: Array, positions: Array, model: str, agility: float) -> Array:
    """(samples, derivatives, axes): the best estimate of each state from all of `positions`, (samples, axes).

    `times` may be uneven, and a row of NaN is a missing measurement. With constant acceleration, this is the quintic
    smoothing spline (Wecker and Ansley, JASA 1983).
    """
    times, positions, order = *_checked(times, positions), order_of(model)
    states, covariances = np.empty((len(times), order, positions.shape[1])), np.empty((len(times), order, order))
    _filter(times, positions, float(agility), states, covariances)
    _smooth(times, float(agility), states, covariances)
    return states


def surprise(times: Array, positions: Array, model: str, agility: float) -> tuple[float, float, int]:
    """For a likelihood: the sum of squared standardised innovations, that of their log variances, and their count."""
    times, positions, order = *_checked(times, positions), order_of(model)
    return _filter(
        times, positions, float(agility), np.empty((1, order, positions.shape[1])), np.empty((1, order, order))
    )


def _checked(times: Array, positions: Array) -> tuple[Array, Array]:
    if np.ndim(positions) != 2 or np.shape(times) != np.shape(positions)[:1]:
        raise ValueError("Give times as (samples,) and positions as (samples, axes).")
    return np.array(times, float), np.array(positions, float, order="C")


@kernel
def _carry(values: Array, elapsed: float) -> None:
    """Multiply (derivatives, anything) by the transition matrix, in place: a Taylor step."""
    for row in range(len(values)):
        factor = 1.0
        for higher in range(row + 1, len(values)):
            factor *= elapsed / (higher - row)
            for column in range(values.shape[1]):
                values[row, column] += factor * values[higher, column]


@kernel
def _spread(covariance: Array, elapsed: float, agility: float) -> None:
    """Advance a covariance in place."""
    order = len(covariance)
    _carry(covariance, elapsed)
    for row in range(order):
        for column in range(row):
            covariance[row, column], covariance[column, row] = covariance[column, row], covariance[row, column]
    _carry(covariance, elapsed)
    # The noise reaches a derivative that is k integrations away as elapsed^k / k!.
    down = agility * elapsed
    for i in range(order):
        across = down
        for j in range(order):
            covariance[order - 1 - i, order - 1 - j] += across / (i + j + 1)
            across *= elapsed / (j + 1)
        down *= elapsed / (i + 1)


@kernel
def _predict(state: Array, covariance: Array, elapsed: float, agility: float) -> None:
    _carry(state, elapsed)
    _spread(covariance, elapsed, agility)


@kernel
def _correct(state: Array, covariance: Array, position: Array) -> tuple[float, float]:
    """Returns the squared innovation, summed over the axes, and its variance."""
    order, variance, square = len(state), covariance[0, 0] + 1, 0.0
    for axis in range(len(position)):
        innovation = position[axis] - state[0, axis]
        square += innovation * innovation
        for row in range(order):
            state[row, axis] += covariance[row, 0] / variance * innovation
    for row in range(order - 1, -1, -1):
        for column in range(row, -1, -1):
            covariance[row, column] -= covariance[row, 0] * covariance[column, 0] / variance
            covariance[column, row] = covariance[row, column]
    return square, variance


@kernel
def _filter(
    times: Array, positions: Array, agility: float, states: Array, covariances: Array
) -> tuple[float, float, int]:
    """Fill as much of `states` and `covariances` as they have room for, and return the parts of the likelihood."""
    order, axes = states.shape[1], states.shape[2]
    state, covariance, squares, logs, seen = np.zeros((order, axes)), np.zeros((order, order)), 0.0, 0.0, 0
    for row in range(order):
        covariance[row, row] = VAGUE
    for i in range(len(times)):
        if i:
            _predict(state, covariance, times[i] - times[i - 1], agility)
        if positions[i, 0] == positions[i, 0]:
            for axis in range(axes if seen == 0 else 0):
                state[0, axis] = positions[i, axis]
            square, variance = _correct(state, covariance, positions[i])
            seen += 1
            if seen > order:  # the first few only fix the start
                squares, logs = squares + square / variance, logs + axes * math.log(variance)
        for row in range(order if i < len(states) else 0):
            for axis in range(axes):
                states[i, row, axis] = state[row, axis]
            for column in range(order):
                covariances[i, row, column] = covariance[row, column]
    return squares, logs, max(seen - order, 0) * axes


@kernel
def _smooth(times: Array, agility: float, states: Array, covariances: Array) -> None:
    """The backward pass: x += P F' inverse(predicted P) (smoothed next x - predicted x)."""
    order, axes = states.shape[1], states.shape[2]
    gap, predicted, carried = np.empty((order, axes)), np.empty((order, order)), np.empty((order, order))
    for i in range(len(times) - 2, -1, -1):
        for row in range(order):
            for axis in range(axes):
                gap[row, axis] = states[i, row, axis]
            for column in range(order):
                predicted[row, column] = carried[row, column] = covariances[i, row, column]
        _predict(gap, predicted, times[i + 1] - times[i], agility)
        _carry(carried, times[i + 1] - times[i])
        for row in range(order):
            for axis in range(axes):
                gap[row, axis] = states[i + 1, row, axis] - gap[row, axis]
        for pivot in range(order):
            for row in range(order):
                factor = predicted[row, pivot] / predicted[pivot, pivot] if row != pivot else 0.0
                for column in range(order):
                    predicted[row, column] -= factor * predicted[pivot, column]
                for axis in range(axes):
                    gap[row, axis] -= factor * gap[pivot, axis]
        for row in range(order):
            for k in range(order):
                for axis in range(axes):
                    states[i, row, axis] += carried[k, row] * gap[k, axis] / predicted[k, k]
