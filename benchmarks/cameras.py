"""Triangulation beside aniposelib's, and finding a clip in a long track.

python benchmarks/cameras.py CALIBRATION.toml
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from aniposelib.cameras import CameraGroup
from common import timed

import limpet
from limpet.cameras import load_cameras, offset_by_tracks, save_cameras
from limpet.cameras.camera import intersect

cameras, random = load_cameras(sys.argv[1]), np.random.default_rng(0)
middle = intersect(cameras, np.array([[np.divide(camera.size, 2)] for camera in cameras]))[0][0]
reach = 0.03 * np.linalg.norm(cameras[0].position - middle)


def seen(camera, points):
    return camera.project(points) + random.normal(0, 0.1, (len(points), 2))


def wander(times):
    hertz, phases = np.random.default_rng(1).uniform(0, [[[2]], [[6]]], (2, 3, 12))
    return middle + reach * np.sin(2 * np.pi * hertz * times[:, None, None] + phases).sum(2) / 3


with tempfile.TemporaryDirectory() as folder:
    save_cameras(cameras, Path(folder, "ours.toml"))
    theirs = CameraGroup.load(str(Path(folder, "ours.toml")))
    points = middle + reach * random.standard_normal((10**6, 3))
    pixels = np.array([seen(camera, points) for camera in cameras[:4]])
    theirs = theirs.subset_cameras(range(len(pixels)))
    results = {}
    for name, run in (
        ("limpet", lambda: intersect(cameras[:4], pixels)[0]),
        ("aniposelib", lambda: theirs.triangulate(pixels)),
    ):
        run()
        results[name], seconds = timed(run)
        print(f"{name}: {seconds:.2f} s, a median {np.median(np.linalg.norm(results[name] - points, axis=1)):.4f} off")
    print(f"They are a median {np.median(np.linalg.norm(np.subtract(*results.values()), axis=1)):.4f} apart.")

    tracks = []
    for camera, rate, seconds, start in ((cameras[0], 50, 5400, 0), (cameras[1], 500, 2, 4321.2345)):
        times, path = np.arange(rate * seconds) / rate, Path(folder, f"{rate}.csv")
        rows = np.c_[np.arange(len(times)), times, seen(camera, wander(times + start))]
        header = "frame,time,target,x,y,width,height,angle,confidence,status"
        np.savetxt(path, rows, "%d,%.4f,tip,%.3f,%.3f,0,0,0,1,tracked", header=header, comments="")
        tracks.append(limpet.load(path, video=[np.zeros(camera.size[::-1], np.uint8)]))
    offset, seconds = timed(offset_by_tracks, *tracks, cameras[:2])
    print(f"2 s in 90 minutes: {1000 * abs(offset.seconds - start):.3f} ms off, in {seconds:.1f} s")
