"""Faces in one picture: YuNet (Wu et al., 2023) finds them, and an ERT places their landmarks."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.extras import opencv
from limpet.core.frame import Array, Frame
from limpet.core.models import model_file
from limpet.core.shapes import Box
from limpet.core.workspaces import per_thread
from limpet.faces import ert
from limpet.faces.geometry import BOX, EYES, MIDDLE, OF_68, as_places, as_points, face_patch, pose_of

LEAST_SCORE, LONGEST_SIDE, STRIDE = 0.7, 960, 32
"""A larger picture is shrunk to this side for YuNet, which wants sides that are multiples of its stride."""
NUDGES = np.exp(2j * np.pi * np.arange(6) / 6)
YUNET_USUAL = np.array([-0.35 - 0.4j, 0.35 - 0.4j, 0.02j, -0.3 + 0.39j, 0.3 + 0.39j])
"""YuNet's own five points, which have the eyes' centres, on the usual face."""


@dataclass(frozen=True)
class FoundFace:
    box: Box
    landmarks: Array
    """(5, 2), in the order of `LANDMARKS`; or as many as the given model has."""
    confidence: float


def detect(image: Frame | Array, *, model: str | os.PathLike[str] | None = None) -> list[FoundFace]:
    """The faces in a picture, largest first. `model` is an ERT from `limpet faces train`, or dlib's `.dat` file."""
    frame, regressor, faces = Frame.of(image), ert.load(model), []
    for box, places, score in _yunet(frame):
        a, b = pose_of(places, YUNET_USUAL)
        if regressor.own:
            a, b = pose_of(regress(regressor, frame, a, b))
            # A cascade's answer varies a little with where it starts, so several are averaged.
            fits = [regress(regressor, frame, a * (1 + 0.03 * n * n), b + 0.025 * a * n) for n in NUDGES]
            places = np.mean(fits, 0)
        else:
            places = regress_all(regressor, frame, a, b)
        faces.append(FoundFace(box, as_points(places, frame.pixel_aspect), score))
    return sorted(faces, key=lambda face: -face.box.width * face.box.height)


def regress(model: ert.ERT, frame: Frame, a: complex, b: complex) -> Array:
    """The five places of a face that has about this pose."""
    if not model.own:
        places = regress_all(model, frame, a, b)
        if len(places) != 68:
            raise LimpetError("Tracking needs a landmark model with limpet's five points or iBUG's 68; choose another.")
        return places[OF_68]
    return (as_places(model.fit(face_patch(frame, a, b), BOX)) - MIDDLE) / EYES * a + b


def regress_all(model: ert.ERT, frame: Frame, a: complex, b: complex) -> Array:
    """By one of dlib's models, in the box that its own detector would give."""
    side, corner = 1.6 * a, b - (0.8 + 0.82j) * a
    matrix = np.array([[side.real, -side.imag, corner.real], [side.imag, side.real, corner.imag]])
    matrix[0] /= frame.pixel_aspect
    return as_places(model.fit(frame.rgb().mean(2, np.float32), matrix), frame.pixel_aspect)


def _network() -> Any:
    cv2 = opencv("Finding faces")
    path = model_file("opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx", "yunet_n_dynamic.onnx")
    log = getattr(cv2.utils, "logging", cv2)  # where OpenCV 4.10 has it
    level = log.setLogLevel(2)  # errors only
    try:
        return cv2.FaceDetectorYN.create(str(path), "", (STRIDE, STRIDE), LEAST_SCORE)
    except cv2.error:
        remedy = "fetch it again, or upgrade to OpenCV 5"
        raise LimpetError(f"OpenCV {cv2.__version__} cannot load {path}; {remedy}.") from None
    finally:
        log.setLogLevel(level)


def _yunet(frame: Frame) -> list[tuple[Box, Array, float]]:
    """Each face's box, its five places and its score."""
    network, cv2 = per_thread(_network), opencv("Finding faces")
    wide = frame.width * frame.pixel_aspect
    shrink = min(LONGEST_SIDE / max(wide, frame.height), 1)
    columns, rows = max(round(wide * shrink), 1), max(round(frame.height * shrink), 1)
    picture = cv2.cvtColor(cv2.resize(frame.rgb(), (columns, rows), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    picture = cv2.copyMakeBorder(picture, 0, -rows % STRIDE, 0, -columns % STRIDE, cv2.BORDER_CONSTANT)
    network.setInputSize(picture.shape[1::-1])
    found = network.detect(picture)[1]
    scale = np.array([frame.width / columns, frame.height / rows])
    return [
        (
            Box(*(row[:4] * np.tile(scale, 2)).tolist()),
            as_places(row[4:14].reshape(5, 2) * scale, frame.pixel_aspect),
            float(row[14]),
        )
        for row in (() if found is None else found)
    ]
