"""A target's surface as points in space, and its pose by iterative closest points (Chen and Medioni, 1992)."""

import math

import numpy as np

from limpet.core.frame import Array, Depth
from limpet.parts.jit import kernel
from limpet.parts.learning.store import Store
from limpet.parts.window import Window

POINTS, STEPS = 1500, 6
MATCHED, NEW = 0.12, 0.04
"""In target sizes: how near a point has to be to the model to count, and how far from it to be added."""
DAMPING = 2.0
"""How many points the last pose counts for, since a flat face does not say how far it has slid."""


def surface(depth: Depth, window: Window, shape: tuple[int, ...], span: tuple[float, float]) -> Array:
    """(rows, columns, 3): x, y and z on a grid that covers `span` target sizes. NaN where nothing was measured."""
    x, y = (
        np.round(centre + np.linspace(-0.5, 0.5, 2 * count + 1)[1::2] * sizes * side).astype(int)
        for centre, count, sizes, side in zip(window[:2], shape[::-1], span, window[2:4], strict=True)
    )
    (rows, columns), y = depth.values.shape, y[:, None]
    z = depth.values[y.clip(0, rows - 1), x.clip(0, columns - 1)].astype(float)
    z[(z <= 0) | (x < 0) | (x >= columns) | (y < 0) | (y >= rows)] = np.nan
    return np.dstack([(x - depth.cx) / depth.fx * z, (y - depth.cy) / depth.fy * z, z])


class Cloud:
    """`size` is the target's, in the units of depth. `turn` takes the model's directions to the camera's."""

    def __init__(self, points: Array, size: float) -> None:
        self._size, self._model = size, Store(POINTS, 6, np.random.default_rng(0))
        self.turn, self._centre, self._seen = np.eye(3), np.zeros(3), np.zeros(3)
        self.fuse(points)

    def fuse(self, points: Array) -> float:
        """Align the model to a (rows, columns, 3) surface, and add what is new. Gives the share that was known."""
        normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
        normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-12
        valid = np.isfinite(normals + points).all(2)
        points, normals = points[valid] / self._size, normals[valid]
        if len(points) < 12:
            return 0.0
        gaps = np.full(len(points), np.inf)
        self._centre += points.mean(0) - self._seen
        if len(self._model):
            gaps = self._align(points)
        self._seen, known = points.mean(0), float(np.mean(gaps < MATCHED))
        if known > 0.6 or not len(self._model):
            self._model.add(np.column_stack([(points - self._centre) @ self.turn, normals @ self.turn])[gaps > NEW])
        return known

    def _align(self, points: Array) -> Array:
        """Each step solves for the small turn and shift that bring the points onto the planes of their nearest."""
        from scipy.spatial.transform import Rotation

        for _ in range(STEPS):
            own = (points - self._centre) @ self.turn
            numbers, gaps = _closest(own.astype(np.float32), self._model.rows[:, :3].T.copy())
            own, nearest = own[gaps < MATCHED], self._model.rows[numbers[gaps < MATCHED]]
            slopes = np.column_stack([np.cross(own, nearest[:, 3:]), nearest[:, 3:]])
            errors = ((nearest[:, :3] - own) * nearest[:, 3:]).sum(1)
            step = np.linalg.solve(slopes.T @ slopes + DAMPING * np.diag([0.02] * 3 + [1] * 3), slopes.T @ errors)
            self.turn = self.turn @ Rotation.from_rotvec(step[:3]).as_matrix().T
            self._centre -= self.turn @ step[3:]
        return gaps


def degrees_between(first: Array, second: Array) -> float:
    return math.degrees(math.acos(min(max((np.trace(first.T @ second) - 1) / 2, -1), 1)))


@kernel
def _closest(points: Array, model: Array) -> tuple[Array, Array]:
    """For (n, 3) points and a (3, m) model. At this size, trying them all is faster than building a tree."""
    numbers, gaps, squares = (
        np.zeros(len(points), np.int64),
        np.empty(len(points)),
        np.empty(model.shape[1], np.float32),
    )
    for n in range(len(points)):
        for k in range(len(squares)):
            squares[k] = (
                (model[0, k] - points[n, 0]) ** 2
                + (model[1, k] - points[n, 1]) ** 2
                + (model[2, k] - points[n, 2]) ** 2
            )
        numbers[n] = squares.argmin()
        gaps[n] = math.sqrt(squares[numbers[n]])
    return numbers, gaps
