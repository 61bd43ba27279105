import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import command, encode, errors, glide, modules_after
from PIL import Image

import limpet
from limpet.cli.options import add_stops, parse_targets

BOX = "50.5,74.5,40,32"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("clip") / "a.mp4", glide())


def test_track_writes_everything(tmp_path, clip):
    done = command("track", clip, "--box", f"cup={BOX}", "--overlay", "b.mp4", "--plot", "b.png", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "") and "cup: held on 40 of 40" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tracks.csv", "a.tracks.meta.json", "b.mp4", "b.png"]
    assert errors(limpet.load(tmp_path / "a.tracks.csv")["cup"], glide()).max() < 0.6


def test_rows_on_stdout(tmp_path, clip):
    done = command("track", clip, "--box", BOX, "--end", 3, "--fps", 1000, "-o", "-", cwd=tmp_path)
    assert [line.split(",")[1] for line in done.stdout.splitlines()] == ["time", "0", "0.001", "0.002"]
    assert not list(tmp_path.iterdir())


def test_marks_as_text():
    targets = parse_targets(["1,2,3,4", "box=5,6,7,8@9", "box=1, 1, 2, 2@20"], ["=1+1=3,4"], start=5)
    add_stops(targets, ["box@30"])
    assert [mark.frame for mark in targets["box"]] == [9, 20, 30] and targets["box"][2].shape is None
    assert targets["box2"] == [limpet.Mark(limpet.Box(1, 2, 3, 4), 5)]
    assert targets["=1+1"] == [limpet.Mark(limpet.Point(3, 4), 5)]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "nothing to track"),
        (["--box", "1,2,3"], "X,Y,W,H"),
        (["--box", f"{BOX}@900"], "no frame 900"),
        (["--box", BOX, "-o", "nowhere/a.csv"], "does not exist"),
        (["--box", BOX, "--overlay", "CLIP"], "is an input"),
        (["--box", BOX, "-o", "CLIP"], "is an input"),
        (["--box", BOX, "--plot", "a.gif"], ".png"),
        (["--box", BOX, "--field-order", "odd"], "tff"),
    ],
)
def test_bad_input_gets_one_sentence(tmp_path, clip, words, cause):
    done = command("track", clip, *(clip if word == "CLIP" else word for word in words), cwd=tmp_path)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1 and cause in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_plot_does_not_replace_a_frame(tmp_path):
    for number, picture in enumerate(glide(3)):
        Image.fromarray(picture).save(tmp_path / f"{number}.png")
    assert "is an input" in command("track", ".", "--box", BOX, "--plot", "1.png", cwd=tmp_path).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_keeps_the_rows(tmp_path, clip):
    boxes = [word for _ in range(300) for word in ("--box", BOX)]
    words, partial = [sys.executable, "-m", "limpet", "track", clip, *boxes, "-o", "a.csv"], tmp_path / "a.partial.csv"
    with subprocess.Popen(
        words,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while process.poll() is None and not (partial.exists() and partial.stat().st_size > 30_000):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 130 and "Traceback" not in said
    last = int(re.search(r"Stopped at frame (\d+); .* a.partial.csv", said)[1])
    assert len(limpet.load(partial)) >= 300 * (last + 1) and not (tmp_path / "a.csv").exists()


def test_info(clip):
    said = command("info", clip).stdout
    assert all(fact in said for fact in ("240x180", "progressive", "25 frames a second", "frames   40", "0 to 1.56 s"))


def test_demo(tmp_path):
    done = command("demo", cwd=tmp_path)
    distance, size, angle = map(float, re.findall(r"\d+\.\d+", done.stdout))
    assert distance < 0.5 and size < 3 and angle < 2
    rows = limpet.load(tmp_path / "limpet-demo" / "ladybird.csv").rows
    assert 5 < np.isnan(rows["x"]).sum() < 60 and not np.isnan(rows["x"][-50:]).any()
    assert len(list((tmp_path / "limpet-demo").iterdir())) == 5


def test_help_imports_nothing_heavy():
    loaded = modules_after("from limpet.cli import app\napp(['--help'], standalone_mode=False)")
    assert "typer" in loaded and not loaded & {"numba", "cv2", "av", "pandas", "scipy", "matplotlib"}
