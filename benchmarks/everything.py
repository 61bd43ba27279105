"""Every feature through the command, the library and the page, each beside its floor or its peer.

python benchmarks/everything.py FOLDER [REGEX]     FOLDER keeps the footage, 2 GB; REGEX chooses rows

Each figure is a whole process's seconds and peak memory. The peers need opencv-contrib-python-headless.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import footage
import numpy as np
from common import timed

import limpet
from limpet.tracks.exports import FORMATS
from limpet.tracks.meta import Meta
from limpet.tracks.rows import ROW

OPEN = """import av; v = av.open(sys.argv[1]); v.streams.video[0].codec_context.thread_type = 'AUTO'
all_ = v.decode(video=0)"""
FLOORS = {
    "decoding": f"{OPEN}\nfor _ in all_: pass",
    "transcoding": f"""{OPEN}
out = av.open(sys.argv[1] + '.copy.mp4', 'w'); s = out.add_stream('libx264', 25, {{'crf': '18', 'preset': 'superfast'}})
c = s.codec_context; c.width, c.height, c.thread_type = 1920, 1080, 'AUTO'
for f in all_: f.pict_type = 0; out.mux(s.encode(f))
out.mux(s.encode()); out.close()""",
    "OpenCV's LK": """import cv2, numpy as np
v = cv2.VideoCapture(sys.argv[1]); a = cv2.cvtColor(v.read()[1], 6)
p = np.float32(np.random.rand(200, 1, 2) * 900 + 90)
while (f := v.read())[0]: b = cv2.cvtColor(f[1], 6); p, a = cv2.calcOpticalFlowPyrLK(a, b, p, None)[0], b""",
    "OpenCV's imread": "import cv2, pathlib\nfor f in pathlib.Path(sys.argv[1]).iterdir(): cv2.imread(f)",
    "pandas' read_csv": "import pandas; pandas.read_csv(sys.argv[1])",
    "importing": "import av, numba; numba.njit(lambda: 0)()",
}
PEAK = """import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(-1).ru_maxrss)"""


def cost(*words, **options):
    """A small launcher keeps this script's own memory out of the count."""
    words = [sys.executable, "-S", "-c", PEAK, sys.executable, *map(str, words)]
    done, seconds = timed(subprocess.run, words, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(done.stderr)
    return f"{seconds:6.1f} s {int(done.stdout) / 1024:5.0f} MB"


def long_table(path, minutes):
    """Five targets at 50 Hz."""
    if not path.exists():
        rows = np.zeros((3000 * minutes, 5), ROW)
        rows["frame"], rows["target"] = np.indices(rows.shape)
        rows["time"], rows["confidence"], rows["status"], rows["width"], rows["height"] = (
            rows["frame"] / 50,
            1,
            1,
            40,
            30,
        )
        for axis in "xy":
            noise = np.random.default_rng(0).normal(0, 0.1, rows.shape)
            rows[axis] = 500 + 200 * np.sin(rows["time"] + rows["target"]) + noise
        limpet.Tracks(rows.ravel(), list("abcde"), Meta(source=None, width=1920, height=1080, rate=50)).save(path)
    return path


def rows(folder, out):
    """Each row's title; what makes its input; its floor; and Python's arguments, where None stands for the input."""

    def clip(*about, **options):
        return lambda: footage.video(folder, *about, **options)

    def track(*marks):
        return "-m", "limpet", "track", None, "-o", out / "a.csv", *marks

    def box(*about, frame=0):
        return "--box={},{},{},{}".format(*footage.box_at(*about, frame)) + f"@{frame}"

    def point(*about):
        return "--point={},{}".format(*footage.box_at(*about).centre)

    hd, sd = (1920, 1080, 120), (720, 576, 60)
    places = np.mgrid[100:1900:90, 90:1000:100].reshape(2, -1).T
    points = [f"--point={x},{y}" for x, y in places]
    boxes = [f"--box={x},{y},70,70" for x, y in places[::10] + np.arange(20)[:, None] % 2 * (0, 800)]
    for title, mark in (("box", box(*hd)), ("point", point(*hd))):
        yield f"first run, 20 frames, a {title}", clip(*hd, 100), "importing", track(mark, "--end", 20)
        yield f"20 frames, a {title}", clip(*hd, 100), "importing", track(mark, "--end", 20)
        yield f"1080p x 1,000, a {title}", clip(*hd, 1000), "decoding", track(mark)
    yield "1080p x 10,000, a box", clip(*hd, 10_000), "decoding", track(box(*hd))
    program = f"import limpet, sys; limpet.track(sys.argv[1], {{'a': limpet.{footage.box_at(*hd)}}}).to_pandas()"
    yield "1080p x 1,000, the library", clip(*hd, 1000), "decoding", ("-c", program, None)
    yield "1080p x 1,000, backward", clip(*hd, 1000), "decoding", track(box(*hd, frame=999))
    yield "1080p x 1,000, the overlay", clip(*hd, 1000), "transcoding", track(box(*hd), "--overlay", out / "a.mp4")
    yield "1080p x 300, 20 boxes", clip(*hd, 300), "decoding", track(*boxes)
    yield "1080p x 300, 200 points", clip(*hd, 300), "OpenCV's LK", track(*points)
    for side in (10, 1000):
        yield f"4K x 300, a {side} px box", clip(3840, 2160, side, 300), "decoding", track(box(3840, 2160, side))
    for count in (1000, 10_000):
        stills = lambda count=count: footage.images(folder, *sd, count)  # noqa: E731
        yield f"{count:,} JPEG images, a box", stills, "OpenCV's imread", track(box(*sd))
    for minutes in (9, 90):
        fields = clip(*sd, 3000 * minutes, interlaced=True)
        yield f"576i x {minutes} minutes, a point", fields, "decoding", track(point(*sd))
    for method in ("bwdif", "best"):
        words = "-m", "limpet", "deinterlace", None, "-o", out / "a.mkv", "--method", method
        yield f"deinterlace 576i x 300, {method}", clip(*sd, 300, interlaced=True), "decoding", words
    for minutes in (9, 90):
        table = lambda minutes=minutes: long_table(folder / f"{minutes}.csv", minutes)  # noqa: E731
        words = "-m", "limpet", "measure", None, "-o", out / "a.csv"
        yield f"measure 5 targets x {minutes} minutes", table, "pandas' read_csv", words
    for name in (name for name in FORMATS if name != "masks"):
        words = "-m", "limpet", "export", None, "--to", name, "-o", out / "export"
        yield f"export those to {name}", table, "pandas' read_csv", words


def main(folder, chosen=""):
    (folder := Path(folder)).mkdir(exist_ok=True)
    floors = {}
    with tempfile.TemporaryDirectory() as out:
        for number, (title, make, floor, words) in enumerate(rows(folder, Path(out))):
            if re.search(chosen, title):
                source, cache = make(), {"NUMBA_CACHE_DIR": f"{out}/{number}"} if "first run" in title else {}
                ours = cost(*(source if word is None else word for word in words), env=os.environ | cache)
                if (floor, source) not in floors:
                    floors[floor, source] = cost("-c", f"import sys\n{FLOORS[floor]}", source)
                print(f"{title:34} {ours}   | {floor:17} {floors[floor, source]}", flush=True)
    if re.search(chosen, "the page"):
        import page

        page.report(footage.video(folder, 1920, 1080, 120, 135_000 // 10))


if __name__ == "__main__":
    main(*sys.argv[1:])
