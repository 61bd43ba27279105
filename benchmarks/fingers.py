"""Trackers on rendered fingers, from an interlaced camera and a high-speed one; and ATOM under each de-interlacer.

python benchmarks/fingers.py
"""

import numpy as np
from common import woven

import limpet
from limpet.scenes import CASES, Reach
from limpet.video.deinterlacing.methods import METHODS

CAMERAS = {"interlaced": {"rate": 50}, "high-speed": {"rate": 500, "seconds": 0.9}}


def distances(reach, video, tracker):
    """From the tip's centre on each frame; NaN where it is lost or more than a radius away."""
    mark = limpet.Point(*reach.tips[0]) if tracker == "point" else reach.box()
    rows = limpet.track(video, {"tip": mark}, tracker=tracker.replace("point", "default"))["tip"]
    away = np.hypot(rows["x"] - reach.tips[:, 0], rows["y"] - reach.tips[:, 1])
    return np.where(away < [reach.box(n).width / 2.6 for n in range(len(reach))], away, np.nan)


def report(title, runs):
    cases = " ".join(f"{case} {np.nanmean(run):.1f}" for case, run in zip(CASES, runs, strict=True))
    print(f"{title:22} {np.nanmean(runs):.2f} px, {np.isfinite(runs).mean():4.0%} tracked | {cases}", flush=True)


for camera, settings in CAMERAS.items():
    reaches = [Reach(case, **settings) for case in CASES]
    clips = [[frame[..., 0].copy() for frame in reach] for reach in reaches]
    order = "tff" if camera == "interlaced" else None
    clips = list(map(woven, clips)) if order else clips
    rows = [(tracker, None) for tracker in ("ldes", "atom", "dimp", "prdimp", "default", "point")]
    for tracker, method in rows + [("atom", method) for method in METHODS if order]:
        videos = (limpet.Video(clip, field_order=order, deinterlace=method) for clip in clips)
        runs = [distances(reach, video, tracker) for reach, video in zip(reaches, videos, strict=True)]
        report(f"{camera} {method or tracker}", runs)
