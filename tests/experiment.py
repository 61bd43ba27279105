"""The footage of `docs/experiment.md`: a board and a finger, before an interlaced camera and a fast one."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from helpers import RIG, encode, wander, weave
from scipy.spatial.transform import Rotation

TOP, SIDE = (replace(camera, distortion=np.zeros(5)) for camera in RIG[:2])
REACHES = {"reach1": 1.013, "reach2": 2.442}


def tip(times):
    """In millimetres. It is at the origin, in the middle of both views, on every whole second."""
    return wander(times) * np.sin(np.pi * times)[:, None] ** 2


def finger(camera, times):
    y, x = np.mgrid[:480, :640].astype("f4")
    for across, down in camera.project(tip(times)):
        picture, rows = np.full((480, 640), 30, "f4"), slice(int(down) - 20, int(down) + 20)
        inside = 14 - np.hypot(np.maximum(x[rows] - across, 0), y[rows] - down)
        picture[rows] += (inside / 2 + 0.5).clip(0, 1) * (120 + 5 * inside)
        yield cv2.cvtColor(picture.astype("u1"), cv2.COLOR_GRAY2RGB)


def write_experiment():
    squares = np.pad(np.indices((7, 10)).sum(0) % 2 * 255, 1, constant_values=255).astype("u1")
    board, random = squares.repeat(25, 0).repeat(25, 1), np.random.default_rng(0)
    corners = np.float32([[0, 0], [300, 0], [300, 225], [0, 225]])
    for number in range(12):
        turn = Rotation.from_euler("xyz", random.uniform(-20, 20, 3) - np.r_[0, 25, 0], degrees=True)
        places = turn.apply(np.c_[corners - (150, 112), np.zeros(4)]) + random.uniform(-110, 110, 3)
        for name, camera in (("top", TOP), ("side", SIDE)):
            Path(f"{name}-board").mkdir(exist_ok=True)
            matrix = cv2.getPerspectiveTransform(corners - 0.5, 2 * camera.project(places).astype("f4") + 0.5)
            fine = cv2.warpPerspective(board, matrix, (1280, 960), borderValue=255)
            cv2.imwrite(f"{name}-board/{number}.png", cv2.resize(fine, (640, 480), interpolation=cv2.INTER_AREA))
    quick = {"crf": "12", "preset": "ultrafast"}
    encode("top.MTS", weave(finger(TOP, np.arange(200) / 50), "tff"), options=quick | {"x264-params": "tff=1"})
    for name, start in REACHES.items():
        # FFmpeg goes by what a file holds, and cannot write a .cine.
        encode(Path(f"{name}.mp4"), finger(SIDE, start + np.arange(400) / 500), rate=500, options=quick).rename(
            f"{name}.cine"
        )
    place = SIDE.project(tip(np.r_[REACHES["reach2"]]))[0] + (9, 3)
    shapes = [{"label": "tip", "points": [place.tolist()], "shape_type": "point"}]
    about = {"imagePath": "a.png", "imageWidth": 640, "imageHeight": 480}
    Path("reach2.json").write_text(json.dumps({"shapes": shapes, **about}))
