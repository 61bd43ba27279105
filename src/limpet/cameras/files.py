"""Calibration files: Anipose's TOML, which limpet also writes; Caliscope's; OpenCV's YAML; and DLT coefficients."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import rq
from scipy.spatial.transform import Rotation

from limpet.cameras.camera import Camera
from limpet.core.errors import LimpetError
from limpet.core.extras import opencv
from limpet.core.files import parsing, read_text, replacing
from limpet.datasets.text import Lines


def load_cameras(path: str | os.PathLike[str]) -> list[Camera]:
    """In the file's order. Where it has no names, they are 1, 2 and so on."""
    path = Path(path)
    reader = {".toml": _from_toml, ".yml": _from_yaml, ".yaml": _from_yaml, ".xml": _from_yaml}.get(path.suffix.lower())
    with parsing(path, "a calibration", "check the file"):
        cameras = (reader or _from_dlt)(path)
        if not cameras:
            raise ValueError("it holds no camera")
        return cameras


def save_cameras(cameras: Sequence[Camera], path: str | os.PathLike[str], **metadata: Any) -> None:
    """As Anipose's `calibration.toml`. Its tables load in the order of their names, so those are of one length."""
    import tomli_w

    tables = {}
    for number, camera in enumerate(cameras):
        if camera.either_way_up or camera.size is None:
            raise LimpetError(f"The camera {camera.name} has no picture size, which Anipose's file needs.")
        tables[f"cam_{number:0{len(str(len(cameras) - 1))}d}"] = {
            "name": camera.name,
            "size": list(camera.size),
            "matrix": camera.matrix.tolist(),
            "distortions": camera.distortion.tolist(),
            "rotation": Rotation.from_matrix(camera.rotation).as_rotvec().tolist(),
            "translation": camera.translation.tolist(),
        } | ({"fisheye": True} if camera.fisheye else {})
    with replacing(Path(path)) as draft:
        draft.write_text(tomli_w.dumps(tables | {"metadata": metadata}), "utf-8")


def named(cameras: Sequence[Camera], names: Sequence[str]) -> list[Camera]:
    """The cameras with these names; or all of them in order, if they have only numbers and are as many."""
    known = {camera.name: camera for camera in cameras}
    if not known.keys() & set(names) and len(names) == len(cameras) and all(name.isdecimal() for name in known):
        known = {name: replace(camera, name=name) for name, camera in zip(names, cameras, strict=True)}
    for name in (name for name in names if name not in known):
        raise LimpetError(f"The calibration has no camera named {name}; its cameras are {', '.join(known)}.")
    return [known[name] for name in names]


def _camera(name: object, stored: Mapping[str, Any]) -> Camera:
    matrix, turn = np.reshape(stored["matrix"], (3, 3)).astype(float), np.array(stored.get("rotation", [0] * 3), float)
    lens, shift = np.ravel(stored["distortions"]).astype(float), np.reshape(stored.get("translation", [0.0] * 3), 3)
    if (
        not np.isfinite([*matrix.flat, *turn.flat, *lens, *shift]).all()
        or not matrix[0, 0] * matrix[1, 1]
        or lens[8:].any()
    ):
        raise ValueError(f"camera {name} has a NaN, no focal length, or over 8 terms of distortion")
    rotation = turn.reshape(3, 3) if turn.size == 9 else Rotation.from_rotvec(turn.reshape(3)).as_matrix()
    width, height = map(int, stored.get("size") or (0, 0))
    size = (width, height) if width else None
    return Camera(str(name), size, matrix, lens[:8], rotation, shift.astype(float), bool(stored.get("fisheye")))


def _from_toml(path: Path) -> list[Camera]:
    tables = tomllib.loads(read_text(path))
    tables = tables.get("cameras") or {key: tables[key] for key in sorted(tables) if key != "metadata"}
    return [_camera(table.get("name", key), table) for key, table in tables.items()]


def _from_yaml(path: Path) -> list[Camera]:
    """As OpenCV's samples write one camera, or a stereo pair."""
    cv2 = opencv("Reading OpenCV's calibration files")
    storage = cv2.FileStorage(read_text(path), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    nodes = {key: storage.getNode(key) for key in storage.root().keys()}  # noqa: SIM118
    found = {key: node.mat() if node.isMap() else node.real() for key, node in nodes.items()}
    size = {"size": (found["image_width"], found["image_height"])} if "image_width" in found else {}
    if "camera_matrix" in found:
        return [_camera(1, size | {"matrix": found["camera_matrix"], "distortions": found["distortion_coefficients"]})]
    first, second = (size | {"matrix": found[f"M{n}"], "distortions": found[f"D{n}"]} for n in (1, 2))
    pose = {"rotation": found["R"], "translation": found["T"]} if "R" in found else {}
    return [_camera(1, first), _camera(2, second | pose)]


def _from_dlt(path: Path) -> list[Camera]:
    table, cameras = Lines(path).table(), []
    if table is None or len(table) != 11 or np.isnan(table).any():
        raise ValueError("DLT coefficients are 11 rows of numbers, with a column for each camera")
    for number, column in enumerate(table.T, 1):
        projection = np.r_[column, 1].reshape(3, 4)
        upper, turn = rq(projection[:, :3])
        signs = np.sign(upper.diagonal())
        upper, turn = upper * signs, turn * signs[:, None]
        shift = np.linalg.solve(upper, projection[:, 3])
        cameras.append(Camera(str(number), None, upper / upper[2, 2], np.zeros(5), turn, shift, either_way_up=True))
    return cameras
