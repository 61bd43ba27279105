"""Every example in the docs runs, on rendered footage of the names that it uses."""

import contextlib
import re
import shlex
import shutil
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from benchmark_trees import boxes_of, got10k_clip, plain_set, write_images
from experiment import REACHES, tip, write_experiment
from helpers import encode, glide, viewing, weave
from PIL import Image

import limpet
from limpet.cli import app
from limpet.scenes import Actor, Scene, ball, ladybird_walk, poses, texture

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
WITH_FOOTAGE = ("docs/faces.md", "docs/experiment.md")
SMALLER = {
    "train": "hinge --episodes 1 --steps 2 --batch 2",
    "faces animate": "--clips 1 --frames 12",
    "bench clips -o study": "--tracker lk --tracker static",
}
"""What is added to the commands that would take minutes."""


def run_examples(page):
    """Its commands and its Python, in order. Returns how many there were."""
    blocks = re.findall(
        r"^ *```(\w*)\n(.*?)^ *```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )
    names, count = {"__name__": "__main__"}, 0
    for language, block in blocks:
        lines = re.findall(r"(?:^ *|&& )limpet (.*)$", block, re.MULTILINE)
        count += len(lines) + (language == "python")
        if language == "python":
            exec(block, names)
            Path("brightest.py").write_text(block)
        elif block.startswith("clip,start"):
            Path("trials.csv").write_text(block)
        for line in lines:
            line += "".join(f" {more}" for start, more in SMALLER.items() if line.startswith(start))
            if line.startswith("view"):
                with viewing(*line.split()[1:]) as (_, address), urllib.request.urlopen(address) as answer:
                    assert b"<canvas" in answer.read()
            else:
                assert not app(shlex.split(line, comments=True), standalone_mode=False)
    return count


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("docs")):
        scene = glide(size=(900, 480), x=121.5 + np.arange(40) / 2, y=80.0, target=(64, 80))
        shutil.copy(encode("reach.mp4", scene), "colour.mp4")
        Path("depth_folder").mkdir()
        for number in range(40):
            Image.fromarray(np.full((480, 900), 1000, "u2")).save(f"depth_folder/{number}.png")
        limpet.track("reach.mp4", {"cup": scene.box()}, output="reach.csv")
        encode("ladybird.mp4", ladybird_walk()[:60])
        encode(Path("tape.mp4"), weave((np.roll(scene[0], 3 * n, 1) for n in range(12)), "bff")).rename("tape.dv")
        Path("marks.csv").write_text("video,x,y\nladybird.mp4,70,105\n")
        plain_set(Path("clips"))
        got10k_clip(Path("GOT-10k/train/GOT-10k_Train_000001"), boxes_of(glide(3)), np.full(3, 8))
        thing = Actor(ball(80, (230, 40, 30)), poses(np.r_[100.0], 80))
        write_images(Path("pictures"), [Scene(texture(200, 160, seed, finest=30), [thing])[0] for seed in range(2)])
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if page not in WITH_FOOTAGE])
def test_the_examples_run(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert run_examples(page) or "```" not in (ROOT / page).read_text(encoding="utf-8")


def test_the_examples_on_faces_run(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode("talk.mp4", (frame.rgb() for frame in limpet.Video(data / "faces/video/bbaf2n.mpg")))
    shutil.copytree(data / "faces/test", "STILLS")
    run_examples("docs/faces.md")
    assert len(limpet.load("talk.csv")) == 5 * 75 and Path("study/report.html").exists()


def test_the_experiment_gives_the_fingers_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_experiment()
    run_examples("docs/experiment.md")
    table = pd.read_csv("xyz.csv").query("target == 'tip'")
    np.testing.assert_allclose(table.groupby("trial")["time"].min(), list(REACHES.values()), atol=0.021)
    # The snapped tip lies on the outline, which is not quite one point in space, so only the motion is compared.
    misses = table[["x", "y", "z"]].to_numpy() - tip(table["time"].to_numpy())
    assert table["error"].median() < 1 and misses.std(0).max() < 2


def test_the_example_tracker_follows_a_light(folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {"__name__": "__main__"}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)[1], names)
    scene, tracker = (
        Scene(Image.new("RGB", (99, 99)), [Actor(ball(12, (255,) * 3), poses(np.r_[40, 45.0], 50))]),
        names["Brightest"](),
    )
    tracker.init(scene[0], scene.box())
    assert tracker.update(scene[1]).x == pytest.approx(45, abs=0.3)


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text(encoding="utf-8")):
            target = (ROOT / page).parent / file if file else ROOT / page
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else ()
            slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert target.exists() and (not anchor or anchor in slugs), (page, file, anchor)
