"""Landmarks on labelled stills, and on a video beside dlib's 68-point predictor on every frame.

python benchmarks/faces.py STILLS VIDEO shape_predictor_68_face_landmarks.dat
"""

import sys
from pathlib import Path

import dlib
import numpy as np
from common import on_one_core, timed

import limpet
from limpet.datasets.stills import labelled_stills
from limpet.faces.geometry import OF_68, as_places


def errors(found, truth):
    return abs(found - truth).mean(-1) / abs(truth[..., 0] - truth[..., 1])


def main(stills, video, predictor):
    on_one_core()
    misses = [
        min(errors(as_places(face.landmarks), as_places(points[OF_68])) for face in limpet.faces.detect(picture))
        for _, picture, points in labelled_stills(Path(stills))
    ]
    print(f"stills: AUC to 0.08 {np.mean((1 - np.array(misses) / 0.08).clip(0)):.3f}")
    tracks, seconds = timed(limpet.track, video, {"face": limpet.Face()})
    ours = (tracks.rows["x"] + 1j * tracks.rows["y"]).reshape(-1, 5)
    find, place, theirs = dlib.get_frontal_face_detector(), dlib.shape_predictor(predictor), []
    for picture in (frame.rgb() for frame in limpet.Video(video)):
        theirs.append([complex(p.x, p.y) for p in place(picture, find(picture, 0)[0]).parts()])
    theirs = np.array(theirs)[:, OF_68]
    gaps, mouths = errors(ours, theirs), [abs(places[:, 3] - places[:, 4]) for places in (ours, theirs)]
    print(f"video: {len(ours) / seconds:.0f} fps; from dlib: median {np.median(gaps):.3f}, worst {gaps.max():.3f}")
    print(f"  the mouths' widths correlate by {np.corrcoef(mouths)[0, 1]:.2f}")
    for name, places in (("limpet", ours), ("dlib", theirs)):
        print(f"  {name}'s median change of velocity: {np.median(abs(np.diff(places, 2, 0))):.2f} px")


if __name__ == "__main__":
    main(*sys.argv[1:])
