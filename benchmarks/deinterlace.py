"""Compare the de-interlacers on progressive videos that are woven into fields, and on rendered fingers.

python benchmarks/deinterlace.py VIDEO ...
"""

import sys
from collections import deque

import av
import numpy as np
from common import timed, woven

import limpet
from limpet.scenes import Reach
from limpet.video.deinterlacing.methods import METHODS, deinterlaced


def path_of(frames, points, **reading):
    tracks = limpet.track(limpet.Video(frames, **reading), {str(n): limpet.Point(*p) for n, p in enumerate(points)})
    return np.stack([np.c_[tracks[name]["x"], tracks[name]["y"]] for name in tracks.names], 1)


def distances(frames, truth, method):
    found = path_of(woven(frames), truth[0], field_order="tff", deinterlace=method)
    return np.nan_to_num(np.linalg.norm(found - truth, axis=2), nan=np.inf).ravel()


clips = [
    [frame.to_ndarray(format="yuv420p")[: frame.height] for frame in av.open(path).decode(video=0)][:30]
    for path in sys.argv[1:]
]
grid = np.mgrid[0.3:0.7:4j, 0.3:0.7:4j].reshape(2, -1).T
# Real clips have no true paths, so the ones tracked before weaving stand in.
paths = [path_of(clip, grid * clip[0].shape[::-1]) for clip in clips]
fingers = [(reach[:], reach.tips[:, None]) for reach in (Reach(seed=seed) for seed in range(4))]
large = woven([np.tile(frame, (8, 12))[:1080, :1920] for frame in clips[0]])
large = [[frame, frame[::2, ::2].copy(), frame[1::2, ::2].copy()] for frame in large]

print("method      PSNR dB   MSE   real px  finger px  1080i fields/s")
for method in (None, *METHODS):
    real = np.median(np.concatenate([distances(*each, method) for each in zip(clips, paths, strict=True)]))
    finger = np.sqrt(np.mean(np.square([distances(*each, method) for each in fingers])))
    if method is None:
        print(f"{'fields':27} {real:6.3f} {finger:9.3f}")
        continue
    errors = []
    for clip in clips:
        made = [planes[0] for planes in deinterlaced(([frame] for frame in woven(clip)), method, "tff")]
        errors.append(np.square(np.subtract(made, clip, dtype=np.float32))[2:-2].mean((1, 2)))
    psnr = np.mean([10 * np.log10(255**2 / each).mean() for each in errors])
    mse, rate = np.concatenate(errors).mean(), 2 * len(large) / timed(deque, deinterlaced(large, method, "tff"), 0)[1]
    print(f"{method:10} {psnr:8.2f} {mse:7.1f} {real:6.3f} {finger:9.3f} {rate:12.1f}", flush=True)
