"""Error and one-core speed of the point trackers on a photograph that is moved along a known path.

python benchmarks/points.py PHOTO ...      (the peers need any OpenCV; photographs of at least 560x380)
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from common import on_one_core, timed

import limpet
from limpet.video.writing import write_video

SIZE, FRAMES = (360, 240), 150
MOTIONS = {"drift": (6, 0.03, 0, 0), "turn and zoom": (20, 0.05, 0.6, 0.25), "fast": (45, 0.3, 0, 0)}
"""Reach in pixels, pace in radians a frame, turn in radians and log zoom."""


def pose(motion, t):
    """The 2x3 matrix from the first frame to frame t."""
    reach, pace, turn, zoom = motion
    z, middle = np.exp(zoom * np.sin(t / 21) + 1j * turn * np.sin(t / 33)), complex(*SIZE) / 2
    shift = middle * (1 - z) + reach * complex(np.sin(pace * t), 0.6 * np.sin(0.8 * pace * t))
    return np.array([[z.real, -z.imag, shift.real], [z.imag, z.real, shift.imag]])


def film(photo, motion):
    """Frames with a pixel's area, a shutter of a fifth of a frame, noise, and H.264."""
    corner, noise = (np.array(photo.shape[1::-1]) - SIZE) / 2, np.random.default_rng(0)

    def picture(t):
        matrix = pose(motion, t)
        matrix[:, 2] += 0.25 - matrix[:, :2] @ corner
        fine = cv2.warpAffine(
            photo, 2 * matrix, (2 * SIZE[0], 2 * SIZE[1]), None, cv2.INTER_LANCZOS4, cv2.BORDER_REFLECT
        )
        return cv2.resize(fine, SIZE, interpolation=cv2.INTER_AREA)

    exposed = (np.mean([picture(t + dt) for dt in (-0.07, 0, 0.07)], 0) for t in range(FRAMES))
    noisy = ((frame + noise.normal(0.5, 2, frame.shape)).clip(0, 255).astype("u1") for frame in exposed)
    with tempfile.TemporaryDirectory() as folder:
        write_video(Path(folder, "clip.mp4"), ((frame, t / 30) for t, frame in enumerate(noisy)), 30)
        return [frame.rgb() for frame in limpet.Video(Path(folder, "clip.mp4"))]


def ours(tracker):
    def run(frames, starts):
        rows = limpet.track(frames, {str(n): limpet.Point(*p) for n, p in enumerate(starts)}, tracker=tracker).rows
        return np.c_[rows["x"], rows["y"]].reshape(len(frames), -1, 2)

    return run


def opencv_lk(frames, starts):
    greys, path = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames], [starts]
    for before, after in zip(greys, greys[1:], strict=False):  # noqa: RUF007
        path.append(cv2.calcOpticalFlowPyrLK(before, after, path[-1], None)[0])
    return np.array(path)


def main():
    on_one_core()
    methods = {name: ours(name) for name in ("default", "template", "lk")} | {"OpenCV LK": opencv_lk}
    errors, seconds = {(method, motion): [] for method in methods for motion in MOTIONS}, {name: [] for name in methods}
    for file in sys.argv[1:]:
        for motion, numbers in MOTIONS.items():
            frames = film(cv2.imread(file)[..., ::-1].astype("f4"), numbers)
            middle = cv2.cvtColor(frames[0], cv2.COLOR_RGB2GRAY)[70:-70, 100:-100]
            starts = cv2.goodFeaturesToTrack(middle, 20, 0.01, 12, blockSize=7)[:, 0] + np.float32([100, 70])
            truth = np.array([np.c_[starts, np.ones(len(starts))] @ pose(numbers, t).T for t in range(FRAMES)])
            for name, method in methods.items():
                method(frames[:20], starts)
                path, took = timed(method, frames, starts)
                errors[name, motion].extend(np.nan_to_num(np.linalg.norm(path - truth, axis=2), nan=99).ravel())
                seconds[name].append(took / truth[..., 0].size)
    for name in methods:
        medians = ", ".join(f"{motion} {np.median(errors[name, motion]):.3f} px" for motion in MOTIONS)
        within = np.mean([np.mean(np.array(errors[name, motion]) < 0.5) for motion in MOTIONS])
        print(
            f"{name:10} {medians}; {within:.1%} within 0.5 px; {1e6 * np.mean(seconds[name]):.0f} µs a point and frame"
        )


if __name__ == "__main__":
    main()
