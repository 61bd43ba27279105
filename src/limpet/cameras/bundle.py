"""Bundle adjustment: every camera and every pose of the board, fitted together by Levenberg-Marquardt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from limpet.cameras.boards import View
from limpet.cameras.camera import Camera
from limpet.core.frame import Array

Views = dict[int, View]
"""One camera's, by moment."""

STEPS, HUBER = 60, 1.0
"""At the most; and the pixels beyond which an error counts less."""
PER_CAMERA = 15
"""fx, fy, cx, cy; five of distortion; three each of turn and shift."""


def adjust(
    cameras: Sequence[Camera], free: Sequence[int], views: Sequence[Views], poses: dict[int, Array], points: Array
) -> tuple[list[Camera], list[Array]]:
    """The refined cameras, of which the first stays where it is, and each one's (n, 2) errors.

    `free` is how many of each one's nine inner parameters may change. `poses` are 4x4, from the board to the world.
    """
    order = {moment: number for number, moment in enumerate(poses)}
    seen = [(n, order[moment], view) for n, own in enumerate(views) for moment, view in own.items()]
    by, when = (np.concatenate([[each[k]] * len(each[2].corners) for each in seen]) for k in (0, 1))
    corners, pixels = (
        points[np.concatenate([view.corners for *_, view in seen])],
        np.vstack([v.pixels for *_, v in seen]),
    )
    starts, first = np.array(list(poses.values())), PER_CAMERA * len(cameras)
    turned, unit = np.einsum("nij,nj->ni", starts[when, :3, :3], corners), np.ptp(points)

    def moved(changes: Array) -> list[Camera]:
        return [
            _changed(camera, own, unit)
            for camera, own in zip(cameras, changes[:first].reshape(-1, PER_CAMERA), strict=True)
        ]

    def errors(changes: Array) -> Array:
        boards = changes[first:].reshape(-1, 6)[when]
        world = Rotation.from_rotvec(boards[:, :3]).apply(turned) + starts[when, :3, 3] + unit * boards[:, 3:]
        return np.vstack([camera.project(world[by == n]) for n, camera in enumerate(moved(changes))]) - pixels

    def cost(misses: Array) -> float:
        lengths = np.linalg.norm(misses, axis=1)
        return float(np.where(lengths < HUBER, lengths**2, HUBER * (2 * lengths - HUBER)).sum())

    # An error depends on one camera and one pose, so the same parameter of all of them is nudged at once.
    columns = np.column_stack(
        [PER_CAMERA * by[:, None] + np.arange(PER_CAMERA), first + 6 * when[:, None] + np.arange(6)]
    )
    changes = np.zeros(first + 6 * len(poses))
    movable = np.r_[
        [k < count if k < 9 else n > 0 for n, count in enumerate(free) for k in range(PER_CAMERA)],
        [True] * 6 * len(poses),
    ]
    misses, damping = errors(changes), 1e-3
    for _ in range(STEPS):
        nudges = (1e-7 * np.isin(np.arange(len(changes)), each) for each in columns.T)
        slopes = np.stack([(errors(changes + nudge) - misses) / 1e-7 for nudge in nudges], 2)
        weights = np.sqrt(HUBER / np.linalg.norm(misses, axis=1).clip(HUBER))[:, None]
        places = np.arange(misses.size).repeat(columns.shape[1]), columns.repeat(2, 0).ravel()
        jacobian = sparse.csc_array(((slopes * weights[..., None]).ravel(), places), (misses.size, len(changes)))[
            :, movable
        ]
        normal, slope, before = (jacobian.T @ jacobian).toarray(), jacobian.T @ (misses * weights).ravel(), cost(misses)
        while damping < 1e8:
            tried = changes.copy()
            tried[movable] -= np.linalg.solve(normal + np.diag(damping * normal.diagonal() + 1e-9), slope)
            if cost(new := errors(tried)) < before:
                changes, misses, damping = tried, new, damping / 10
                break
            damping *= 10
        if cost(misses) > before * (1 - 1e-6):
            break
    return moved(changes), [misses[by == n] for n in range(len(cameras))]


def _changed(camera: Camera, changes: Array, unit: float) -> Camera:
    matrix, lens = camera.matrix.copy(), np.pad(camera.distortion, (0, max(5 - len(camera.distortion), 0)))
    matrix[(0, 1, 0, 1), (0, 1, 2, 2)] += changes[:4] * camera.matrix[0, 0]
    lens[:5] += changes[4:9]
    turn = Rotation.from_rotvec(changes[9:12]).as_matrix()
    pose = {"rotation": turn @ camera.rotation, "translation": turn @ camera.translation + unit * changes[12:]}
    return replace(camera, matrix=matrix, distortion=lens[: len(camera.distortion)], **pose)
