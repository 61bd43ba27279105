"""Calibrating cameras from their views of a board."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limpet.cameras.boards import Board, View, moments
from limpet.cameras.bundle import Views, adjust
from limpet.cameras.camera import Camera
from limpet.cameras.files import named, save_cameras
from limpet.core.errors import LimpetError
from limpet.core.extras import opencv
from limpet.core.files import replacing
from limpet.core.frame import Array

MOST_VIEWS, FEWEST_VIEWS = 120, 3
MODELS = {4: "no distortion", 5: "k1", 6: "k1, k2", 8: "k1, k2, p1, p2", 9: "k1, k2, p1, p2, k3", 0: "as given"}
"""By the number of inner parameters."""
GAIN, UNSURE = 0.015, 0.05
"""The share of the error that a richer lens model has to take off; and the most doubt in the focal length."""
WORST = 0.004
"""A camera whose error is over this share of its picture's width does not fit the others."""


@dataclass(frozen=True)
class Calibration:
    cameras: list[Camera]
    """The world is the first one's frame, in the unit of the board."""
    errors: list[float]
    """Each one's root mean square reprojection error, in pixels."""
    models: list[str]
    views: list[Views]

    def save(self, path: str | os.PathLike[str]) -> None:
        save_cameras(self.cameras, path, adjusted=True, error=float(np.mean(self.errors)), errors=self.errors)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Where each camera saw corners. Its lens is known only there."""
        from matplotlib.figure import Figure

        rows = -(-len(self.cameras) // 3)
        figure = Figure(figsize=(4.5 * min(len(self.cameras), 3), 3.6 * rows), layout="constrained")
        for n, (camera, views) in enumerate(zip(self.cameras, self.views, strict=True)):
            width, height = camera.size or (1, 1)
            axes = figure.add_subplot(
                rows, min(len(self.cameras), 3), n + 1, xlim=(0, width), ylim=(height, 0), aspect=1
            )
            axes.set_title(f"{camera.name}: {len(views)} views, {self.errors[n]:.2f} px", parse_math=False)
            axes.plot(*np.vstack([view.pixels for view in views.values()]).T, ".", markersize=3)
        with replacing(Path(path)) as draft:
            figure.savefig(draft)


def calibrate(
    sources: Mapping[str, str | os.PathLike[str]], board: Board, *, intrinsics: Sequence[Camera] = ()
) -> Calibration:
    """From each named camera's video, folder or pattern of images. Known `intrinsics` are kept as they are."""
    views, sizes = [], []
    for name, pictures in zip(
        sources, moments([os.fspath(each) for each in sources.values()], MOST_VIEWS), strict=True
    ):
        found, shapes, samples = {}, set(), []
        for count, (moment, grey) in enumerate(pictures):
            shapes.add(grey.shape[::-1])
            samples += [grey] * (count & (count - 1) == 0)
            if view := board.find(grey):
                found[moment] = view
        if len(shapes) != 1:
            raise LimpetError(f"The pictures of {name} are not all of one size; remove the odd ones.")
        if not found:
            raise LimpetError(f"The camera {name} never sees the board: {board.why_unseen(samples)}.")
        views.append(found)
        sizes.append(shapes.pop())
    return solve(list(sources), sizes, views, board, intrinsics)


def solve(
    names: list[str], sizes: list[tuple[int, int]], views: list[Views], board: Board, intrinsics: Sequence[Camera] = ()
) -> Calibration:
    known = {camera.name for camera in intrinsics} & set(names)
    given = (
        {c.name: c for c in named(intrinsics, [name for name in names if name in known or not known])}
        if intrinsics
        else {}
    )
    cameras, free, points = [], [], board.points
    for name, size, own in zip(names, sizes, views, strict=True):
        if name in given and given[name].size not in (None, size):
            raise LimpetError(
                f"The intrinsics of {name} are for {given[name].size} pictures, not {size}; give its own."
            )
        camera, count = (replace(given[name], size=size), 0) if name in given else _lens(name, size, own, points)
        cameras.append(camera)
        free.append(count)
    views = [dict(own) for own in views]
    cameras, poses = _placed(cameras, views, board)
    cameras, misses = adjust(cameras, free, views, poses, points)
    errors = [float(np.sqrt((each**2).sum(1).mean())) for each in misses]
    shares = np.nan_to_num([error / size[0] for error, size in zip(errors, sizes, strict=True)], nan=1)
    if shares.max() > WORST:
        odd = " and ".join(name for name, share in zip(names, shares, strict=True) if share > shares.max() / 2)
        raise LimpetError(
            f"The views of {odd} do not fit, by {max(errors):.1f} px; a picture may be mirrored, or the footage may "
            "not be in step."
        )
    return Calibration(cameras, errors, [MODELS[count] for count in free], views)


def _lens(name: str, size: tuple[int, int], views: Views, points: Array) -> tuple[Camera, int]:
    """The simplest model that no richer one clearly beats, among those that can be undone all over the picture."""
    cv2 = opencv("Calibrating")
    some = list(views.values())[:: len(views) // 40 + 1]
    seen = [points[view.corners].astype(np.float32) for view in some], [view.pixels.astype(np.float32) for view in some]
    fixed = [cv2.CALIB_FIX_K1, cv2.CALIB_FIX_K2, cv2.CALIB_ZERO_TANGENT_DIST, cv2.CALIB_FIX_K3]
    rim = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * size
    best: tuple[float, Camera, int] | None = None
    for level, count in enumerate((4, 5, 6, 8, 9) if len(views) >= FEWEST_VIEWS else ()):
        try:
            error, matrix, lens, _, _, doubts, *_ = cv2.calibrateCameraExtended(
                *seen, size, None, None, flags=sum(fixed[level:])
            )
        except cv2.error:
            continue
        camera = Camera(name, size, matrix, lens.ravel())
        sound = doubts.flat[0] < UNSURE * matrix[0, 0] and np.isfinite(camera.rays(0.9 * rim + 0.05 * rim[3])).all()
        if sound and (best is None or error < best[0] * (1 - GAIN)):
            best = error, camera, count
    if best is None:
        raise LimpetError(
            f"The {len(views)} views of {name} do not fix its lens; show the board at more tilts, or give intrinsics."
        )
    return best[1:]


def _placed(cameras: list[Camera], views: list[Views], board: Board) -> tuple[list[Camera], dict[int, Array]]:
    """First poses: each camera by the shared view that best explains its others. A checkerboard that a camera has
    numbered from the other end is renumbered in `views`."""
    points, poses, placed = board.points, dict[int, Array](), dict[int, Camera]()

    def numberings(view: View) -> list[View]:
        return [view] if board.marker else [view, View(view.corners, view.pixels[::-1])]

    def miss(camera: Camera, moment: int, view: View) -> float:
        world = points[view.corners] @ poses[moment][:3, :3].T + poses[moment][:3, 3]
        return float(np.linalg.norm(camera.project(world) - view.pixels, axis=1).mean())

    while len(placed) < len(cameras):
        n = max((n for n in range(len(cameras)) if n not in placed), key=lambda n: len(views[n].keys() & poses.keys()))
        shared = [moment for moment in views[n] if moment in poses]
        if placed and not shared:
            raise LimpetError(
                f"The camera {cameras[n].name} never sees the board at the same moment as "
                f"{' or '.join(camera.name for camera in placed.values())}; record it where both can."
            )
        some = shared[:: len(shared) // 20 + 1]
        options = [
            _pose(cameras[n], view, points) @ np.linalg.inv(poses[m]) for m in some for view in numberings(views[n][m])
        ]
        tried = [replace(cameras[n], rotation=pose[:3, :3], translation=pose[:3, 3]) for pose in options or [np.eye(4)]]
        placed[n] = camera = min(
            tried,
            key=lambda camera: sum(min(miss(camera, m, view) for view in numberings(views[n][m])) ** 0.5 for m in some),
        )
        to_world = np.linalg.inv(np.r_[np.c_[camera.rotation, camera.translation], [[0, 0, 0, 1]]])
        for moment, view in views[n].items():
            if moment in poses:
                views[n][moment] = min(numberings(view), key=lambda view: miss(camera, moment, view))
            else:
                poses[moment] = to_world @ _pose(camera, view, points)
    return [placed[n] for n in range(len(cameras))], poses


def _pose(camera: Camera, view: View, points: Array) -> Array:
    """4x4, from the board to the camera."""
    cv2 = opencv("Calibrating")
    rays = camera.rays(view.pixels)
    rays = np.where(np.isfinite(rays), rays, (view.pixels - camera.matrix[:2, 2]) / camera.matrix.diagonal()[:2])
    _, turn, shift = cv2.solvePnP(points[view.corners], rays, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
    return np.r_[np.c_[cv2.Rodrigues(turn)[0], shift], [[0, 0, 0, 1]]]
