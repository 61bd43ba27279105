import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from benchmark_trees import plain_set
from helpers import command, encode, glide

import limpet
from limpet.scenes import ladybird_walk

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    encode(folder / "reach.mp4", glide(size=(900, 480), x=121.5 + np.arange(40) / 2, y=80.0, target=(64, 80)))
    encode(folder / "ladybird.mp4", ladybird_walk()[:60])
    plain_set(folder / "clips")
    return folder


@pytest.mark.parametrize(
    "page", ["README.md", "docs/tracking.md", "docs/video.md", "docs/trackers.md", "docs/measuring.md", "docs/bench.md"]
)
def test_the_examples_run(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    text, names = (ROOT / page).read_text(encoding="utf-8"), {}
    for line in re.findall(r"^ *limpet ((?:track|measure|export|bench|score) (?!.*--depth).*)$", text, re.MULTILINE):
        done = command(*shlex.split(line, comments=True))
        assert done.returncode == 0, done.stderr
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, names)
    assert "limpet" in names


def test_the_examples_on_faces_run(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "talk.mp4", (frame.rgb() for frame in limpet.Video(data / "faces/video/bbaf2n.mpg")))
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/faces.md").read_text(encoding="utf-8"), re.DOTALL)[1], names)
    assert len(names["tracks"]) == 5 * 75
