import json

import numpy as np
import pytest
from helpers import command, encode
from PIL import Image

import limpet
from limpet.scenes import Reach


def label(folder, name, place, picture=None, size=(400, 300)):
    if picture is not None:
        Image.fromarray(picture).save(folder / f"{name}.png")
    shapes = [{"label": "tip", "points": [[place[0] + 0.5, place[1] + 0.5]], "shape_type": "point"}]
    about = {"imagePath": f"{name}.png", "imageData": None, "imageWidth": size[0], "imageHeight": size[1]}
    (folder / f"{name}.json").write_text(json.dumps({"shapes": shapes, **about}))


@pytest.fixture
def clip(tmp_path):
    """Its pictures are numbered from 1, as FFmpeg does it."""
    reach, folder = Reach(seconds=0.6), tmp_path / "set" / "reach"
    folder.mkdir(parents=True)
    encode(folder / "video.mp4", reach)
    for frame in (4, 15, 26):
        label(folder, f"cam2_{frame + 1:04}", reach.tips[frame], reach[frame])
    return reach, folder


def test_every_kind_of_shape_in_labelmes_own_example(data):
    marks = limpet.load_marks(data / "marks/primitives.json", [np.zeros((450, 560), np.uint8)])
    shapes = {name: each[0].shape for name, each in marks.items()}
    assert shapes["rectangle"] == (32, 35, 100, 100) and shapes["rectangle2"] == (391, 33, 151, 102)
    assert shapes["point"] == (344.5, 173.5) and shapes["line.2"] == (159.5, 223.5) and len(shapes) == 11
    assert shapes["circle"].width == pytest.approx(2 * np.hypot(30, 41)) and shapes["polygon"] == (45, 318, 153, 88)
    assert shapes["octagon"][2:] == pytest.approx((100, 100))


def test_the_pictures_tell_how_their_names_count(clip):
    _, folder = clip
    assert [mark.frame for mark in limpet.load_marks(folder, folder / "video.mp4")["tip"]] == [4, 15, 26]
    assert [mark.frame for mark in limpet.load_marks(folder, folder)["tip"]] == [0, 1, 2]


def test_as_marks_and_as_sparse_truth(clip, tmp_path):
    reach, folder = clip
    done = command("track", folder / "video.mp4", "--marks", folder, "--fingertip", "--stop", "tip@28", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    tip, axis = (limpet.load(tmp_path / "video.tracks.csv")[name] for name in ("tip", "tip.axis"))
    way = np.array([reach.pose(frame / 50)[2] for frame in range(28)])
    np.testing.assert_allclose(tip["x"] + 1j * tip["y"], reach.tips[:28] @ (1, 1j) + 14 * way, atol=1)
    assert abs(np.angle((tip["x"] - axis["x"] + 1j * (tip["y"] - axis["y"])) / way, deg=True)).max() < 2
    (only,) = limpet.datasets.load(folder.parent).clips
    assert only.truth.points and np.flatnonzero(only.scored).tolist() == [4, 15, 26]


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda folder: label(folder, "crop9", (5, 5), size=(100, 100)), "is for a picture of 100x100"),
        (lambda folder: label(folder, "again5", (5, 5)), "Several files"),
        (lambda folder: label(folder, "still", (5, 5)), "has no frame number"),
        (
            lambda folder: (folder / "7.json").write_text('{"imagePath": "7.png", "sha'),
            "7.json cannot be read",
        ),
    ],
)
def test_a_bad_file_is_named(clip, spoil, problem):
    spoil(clip[1])
    with pytest.raises(limpet.LimpetError, match=problem):
        limpet.load_marks(clip[1], clip[1] / "video.mp4")
