"""End-point error and one-core time of dense flow on Middlebury pairs, beside OpenCV's.

python benchmarks/flow.py PAIRS      (folders with frame10.png, frame11.png and flow10.flo; needs any OpenCV)
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from common import on_one_core, timed

from limpet import flow

METHODS = {
    "lucas_kanade": flow.lucas_kanade,
    "horn_schunck": flow.horn_schunck,
    "OpenCV Farneback": lambda a, b: cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 5, 15, 3, 5, 1.2, 0),
    "OpenCV DIS, medium": lambda a, b: cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(a, b, None),
}


def score(method, pair):
    pictures = [cv2.imread(str(pair / f"frame{number}.png"), cv2.IMREAD_GRAYSCALE) for number in (10, 11)]
    truth = cv2.readOpticalFlow(str(pair / "flow10.flo"))
    found, seconds = min((timed(method, *pictures) for _ in range(3)), key=lambda run: run[1])
    return np.linalg.norm((found - truth)[abs(truth).max(2) < 1e3], axis=1).mean(), seconds


if __name__ == "__main__":
    on_one_core()
    for name, method in METHODS.items():
        error, seconds = np.mean([score(method, pair) for pair in Path(sys.argv[1]).iterdir()], 0)
        print(f"{name:20} {error:.3f} px, {1000 * seconds:.0f} ms")
