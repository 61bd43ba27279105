"""Every kind of file that limpet reads, damaged at random: a command either works or says one sentence.

python tests/fuzzing.py FIRST_SEED COUNT [FILE]     a longer search than the tests', in 4 GB and 10 s a case
"""

import contextlib
import io
import json
import os
import random
import re
import struct
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import cv2
import numpy as np
import tifffile
from benchmark_trees import boxes_of, got10k_clip, otb_clip, vot_clip, write_images, write_rows
from helpers import RIG, encode, film, glide, wander
from PIL import Image

import limpet
from limpet.cameras import save_cameras, triangulate
from limpet.cli import app
from limpet.core.masks import Mask
from limpet.datasets.published import read_pts
from limpet.datasets.stills import pts_text
from limpet.faces import ert
from limpet.run.batch import _from_table
from limpet.run.project import Project

TRACK, BOTH = "--box 50,74,40,32 --tracker static -o out.csv", "a=a.csv b=b.csv -o out.csv --calibration"
READERS = {
    **{name: [f"info {name}", f"track {name} {TRACK}"] for name in ("v.mp4", "v.mkv", "v.ts", "v.avi", "v.tif")},
    "images/2.jpg": [f"track images {TRACK}"],
    "t.csv": ["measure t.csv", "export t.csv --to cvat", "export t.csv --to dlc"],
    "t.meta.json": ["measure t.csv", "export t.csv --to cvat", "export t.csv --to after-effects"],
    "t.masks.npz": ["export t.csv --to masks"],
    "v.limpet.json": ["track v.limpet.json -o out.csv"],
    "marks.json": ["track v.mp4 --marks marks.json --tracker static -o out.csv"],
    "marks.csv": [lambda: _from_table(Path("marks.csv"), "static")],
    "xyz.csv": ["measure xyz.csv --unit mm", "export xyz.csv --to anipose", "export xyz.csv --to trc --unit mm"],
    "b.csv": [f"triangulate {BOTH} rig.toml --sync"],
    **{name: [f"triangulate {BOTH} {name}"] for name in ("rig.toml", "rig.yml", "dlt.csv")},
    "trials.csv": ["triangulate a=a.csv --trials b=trials.csv --calibration rig.toml -o out.csv"],
    "otb/c/groundtruth_rect.txt": ["score otb results"],
    "results/c.txt": ["score otb results"],
    "plain/c/groundtruth.txt": ["score plain results"],
    **{f"got/c/{name}": ["score got results"] for name in ("cover.label", "meta_info.ini")},
    **{
        f"vot/{name}": ["score vot binary --protocol one-pass"]
        for name in ("c/groundtruth.txt", "c/sequence", "list.txt")
    },
    "binary/c/c_001.bin": ["score vot binary --protocol one-pass"],
    "davis/Annotations/480p/c/00000001.png": ["score davis results"],
    "a.pts": [lambda: read_pts(Path("a.pts"))],
    "model.npz": [lambda: ert.load("model.npz")],
}
ODD = [
    "",
    "-1",
    "0",
    "1e999",
    "1e300",
    "nan",
    "999999999999",
    "9" * 30,
    "0.5",
    "null",
    "[]",
    "{}",
    '"',
    "é",
    "[" * 2000,
]


def write_samples():
    """A sound file of each kind, in the current folder."""
    scene = glide(12)
    for name, codec in (("v.mp4", "libx264"), ("v.mkv", "libx264"), ("v.ts", "mpeg2video"), ("v.avi", "mpeg4")):
        encode(name, scene, codec)
    tifffile.imwrite("v.tif", np.array(scene[:5])[..., 0])
    write_images(Path("images"), scene[:3], 1)
    tracks = limpet.track("v.mp4", {"cup": scene.box(), "tip": limpet.Point(70, 90)}, tracker="static")
    tracks.masks = {(frame, "cup"): Mask.of(np.eye(5), 60, 80) for frame in range(3)}
    tracks.save("t.csv")
    target = {"name": "cup", "tracker": "static", "marks": [{"frame": 1, "box": [50, 74, 40, 32]}]}
    Project.beside("v.mp4").change({"targets": [target], "space": {"scale": [[0, 0], [9, 9], 5], "unit": "mm"}})
    shapes = [{"label": "a", "points": [[50, 74], [90, 106]], "shape_type": kind} for kind in ("rectangle", "line")]
    about = {"imagePath": "images/1.jpg", "imageData": None, "imageWidth": 240, "imageHeight": 180}
    Path("marks.json").write_text(json.dumps({"shapes": shapes, **about}))
    Path("marks.csv").write_text("video,target,x,y,width,height,frame,end,fps\nv.mp4,a,50,74,40,32,1,9,50\n")

    views = {camera.name: film(camera, wander, 50, 1) for camera in RIG[:2]}
    for name, view in views.items():
        view.save(f"{name}.csv")
    triangulate(views, RIG).save("xyz.csv")
    save_cameras(RIG, "rig.toml")
    a, b = RIG[:2]
    storage, turn = cv2.FileStorage("rig.yml", cv2.FILE_STORAGE_WRITE), b.rotation @ a.rotation.T
    stereo = a.matrix, a.distortion[None], b.matrix, b.distortion[None], turn, [b.translation - turn @ a.translation]
    for key, value in zip(("M1", "D1", "M2", "D2", "R", "T"), stereo, strict=True):
        storage.write(key, np.array(value))
    storage.release()
    projections = np.array([(c.matrix @ np.c_[c.rotation, c.translation]).ravel() for c in (a, b)])
    write_rows(Path("dlt.csv"), (projections[:, :11] / projections[:, 11:]).T)
    Path("trials.csv").write_text("clip,start\nb.csv,0.1\n")

    boxes = boxes_of(scene)[:3]
    otb_clip(Path("otb/c"), boxes), got10k_clip(Path("got/c"), boxes, np.full(3, 8))
    vot_clip(Path("vot/c"), ["50,74,40,32", "50,74,90,74,90,106,50,106", "m50,74,4,4,1,6,2,5"])
    write_images(Path("plain/c"), scene[:3], 2), write_images(Path("davis/JPEGImages/480p/c"), scene[:3])
    write_rows(Path("plain/c/groundtruth.txt"), np.c_[[0, 2], boxes[::2]]), write_rows(Path("results/c.txt"), boxes)
    for folder in ("binary/c", "davis/Annotations/480p/c"):
        Path(folder).mkdir(parents=True)
    regions = struct.pack("<hIBIB4fBhhHH4H", 1, 3, 0, 1, 1, 50, 74, 40, 32, 3, 50, 74, 4, 4, 3, 1, 6, 2)
    Path("binary/c/c_001.bin").write_bytes(regions)
    for number in (1, 2):
        Image.fromarray(np.uint8(scene[0][..., 0] > 170)).save(f"davis/Annotations/480p/c/{number:08}.png")
    Path("a.pts").write_text(pts_text(np.random.default_rng(0).uniform(60, 140, (68, 2))))
    model = ert.load()
    ert.ERT(model.mean, model.anchors[:1], model.offsets[:1], *(part[:1, :2] for part in model[3:6])).save(
        Path("model.npz")
    )


def damaged(data, seed):
    """Seed 0 empties it, and 1 to 3 cut it short. Others change its bytes, or if it is text, mostly its words."""
    if seed < 4:
        return data[: (0, 9, len(data) // 2, len(data) - 3)[seed]]
    chance, data = random.Random(seed), bytearray(data)
    for _ in range(chance.choice((1, 1, 1, 2, 5))):
        words = list(re.finditer(rb'-?\d[\d.e+-]*|"[^"\n]*"|\w+', data)) if data.isascii() else []
        at = int(len(data) * chance.choice((chance.random(), chance.random() ** 4, 1 - chance.random() ** 4)))
        if words and chance.random() < 0.8:
            data[slice(*chance.choice(words).span())] = chance.choice(ODD).encode()
        elif chance.random() < 0.7:
            data[at : at + 1] = bytes([chance.choice((0, 127, 255, chance.randrange(256)))])
        else:
            data[at : at + chance.randrange(60)] = data[at - 30 : at] * chance.randrange(2)
    return bytes(data)


def read(reader):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        reader() if callable(reader) else app(reader.split(), standalone_mode=False)


def try_damaged(name, damage):
    """Run what reads a file on a damaged version of it, and return how many refused."""
    sound, refusals = Path(name).read_bytes(), 0
    try:
        Path(name).write_bytes(damage(sound))
        for reader in READERS[name]:
            try:
                with warnings.catch_warnings(action="ignore"):
                    read(reader)
            except (limpet.LimpetError, OSError):  # for which `main` prints a sentence
                refusals += 1
    finally:
        Path(name).write_bytes(sound)
    return refusals


def search(first, count, only=""):
    import resource
    import signal

    def too_slow(*_):
        raise AssertionError("too slow")

    write_samples()
    for readers in READERS.values():
        list(map(read, readers))
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30,) * 2)
    signal.signal(signal.SIGALRM, too_slow)
    found = set()
    for name in (name for name in READERS if only in name):
        for seed in range(int(first), int(first) + int(count)):
            signal.alarm(10)
            try:
                try_damaged(name, lambda data: damaged(data, seed))  # noqa: B023
            except Exception as error:
                place = [step for step in traceback.extract_tb(error.__traceback__) if "limpet" in step.filename][-1]
                if (fault := (name, type(error), place.filename, place.lineno)) not in found:
                    found.add(fault)
                    print(
                        f"{name} seed {seed}: {error!r:.110} at {Path(place.filename).name}:{place.lineno}", flush=True
                    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        search(*sys.argv[1:])
