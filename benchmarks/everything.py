"""Whole commands: tracking beside decoding alone, a first run, and measuring and exporting a long table.

python benchmarks/commands.py VIDEO X,Y,W,H
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import timed

import limpet
from limpet.tracks.exports import FORMATS
from limpet.tracks.meta import Meta
from limpet.tracks.rows import ROW

DECODE = "import av, sys; v = av.open(sys.argv[1]); v.streams.video[0].thread_type = 'AUTO'; all(v.decode(video=0))"


def report(title, *words, **options):
    _, seconds = timed(subprocess.run, [sys.executable, *map(str, words)], check=True, capture_output=True, **options)
    print(f"{title:40} {seconds:5.1f} s", flush=True)


def long_table(path):
    """Five targets for 90 minutes at 50 Hz."""
    rows = np.zeros((270_000, 5), ROW)
    rows["frame"], rows["target"] = np.indices(rows.shape)
    rows["time"], rows["confidence"], rows["status"], rows["width"], rows["height"] = rows["frame"] / 50, 0.9, 1, 40, 30
    for axis in "xy":
        rows[axis] = (
            500 + 200 * np.sin(rows["time"] + rows["target"]) + np.random.default_rng(0).normal(0, 0.1, rows.shape)
        )
    limpet.Tracks(rows.ravel(), list("abcde"), Meta(source=None, width=1920, height=1080, rate=50)).save(path)


def main():
    video, box = sys.argv[1:]
    centre = ",".join(map(str, limpet.Box(*map(float, box.split(","))).centre))
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "a.csv")
        track = "-m", "limpet", "track", video, "-o", table
        for kind, mark in (("box", box), ("point", centre)):
            empty = {**os.environ, "NUMBA_CACHE_DIR": f"{folder}/{kind}"}
            report(f"first run, 20 frames of a {kind}", *track, f"--{kind}", mark, "--end", 20, env=empty)
            report("the same again", *track, f"--{kind}", mark, "--end", 20, env=empty)
        report("decoding alone", "-c", DECODE, video)
        report("a box", *track, "--box", box)
        report("a point", *track, "--point", centre)
        report("a box, backward", *track, "--box", f"{box}@{len(limpet.Video(video)) - 1}")
        report("a box, with the overlay", *track, "--box", box, "--overlay", Path(folder, "a.mp4"))
        long_table(table)
        report("measure 1,350,000 rows", "-m", "limpet", "measure", table)
        for name in FORMATS:
            report(f"export them to {name}", "-m", "limpet", "export", table, "--to", name)


if __name__ == "__main__":
    main()
