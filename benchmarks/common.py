"""What the benchmark scripts share."""

import os
import sys
import time
from pathlib import Path

import numpy as np

import limpet


def on_one_core():
    """Start again on a single core, so that every library sizes its thread pool for that."""
    if hasattr(os, "sched_getaffinity") and len(cores := os.sched_getaffinity(0)) > 1:
        os.sched_setaffinity(0, {max(cores)})
        os.execv(sys.executable, [sys.executable, *sys.argv])


def timed(function, *arguments, **options):
    began = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - began


def clips(folder, longest=np.inf):
    """Each subfolder's name, RGB frames and x,y,w,h rows, from its video.mp4 and groundtruth.txt."""
    for clip in sorted(Path(folder).iterdir()):
        truth = np.loadtxt(clip / "groundtruth.txt", delimiter=",")
        if len(truth) <= longest:
            yield clip.name, [frame.rgb() for frame in limpet.Video(clip / "video.mp4")], truth


def woven(frames):
    """Top fields from the even frames, and bottom ones from the odd."""
    pairs = zip(frames[::2], frames[1::2], strict=False)
    return [np.stack([top[::2], bottom[1::2]], 1).reshape(top.shape) for top, bottom in pairs]
