from pathlib import Path

import numpy as np
import pytest
from helpers import command
from PIL import Image, ImageDraw

import limpet
from limpet.datasets.stills import labelled_stills, pts_text
from limpet.faces import ert
from limpet.faces.detection import regress
from limpet.faces.geometry import OF_68, USUAL, as_places, as_points, pose_of

DLIB = Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat")
needs_dlib = pytest.mark.skipif(not DLIB.exists(), reason="needs Debian's libdlib-data")


def cartoon(random):
    places = 50 * (USUAL + random.normal(0, 0.05, (5, 2)) @ [1, 1j]) + 80 + 80j
    picture = Image.new("L", (640, 640), 180)
    for x, y in 4 * as_points(places) + 1.5:
        ImageDraw.Draw(picture).ellipse((x - 16, y - 16, x + 16, y + 16), 30)
    return np.asarray(picture.reduce(4)), places


def test_the_command_trains_a_model_that_is_finer_than_a_pixel(tmp_path):
    random = np.random.default_rng(0)
    for number in range(40):
        picture, places = cartoon(random)
        Image.fromarray(picture).save(tmp_path / f"{number}.png")
        (tmp_path / f"{number}.pts").write_text(pts_text(as_points(places)))
    done = command(
        "faces", "train", tmp_path, "-o", tmp_path / "a.npz", "--stages", 5, "--trees", 60, "--samples", 1500
    )
    assert done.returncode == 0, done.stderr
    model, faces = ert.load(tmp_path / "a.npz"), [cartoon(random) for _ in range(20)]
    misses = [regress(model, limpet.Frame.of(picture), *pose_of(places)) - places for picture, places in faces]
    assert np.median(np.abs(misses)) < 0.7


@pytest.mark.parametrize("name", ["a.npz", "a.dat"])
@pytest.mark.parametrize("content", [b"", b"junk" * 50, b"\x01\x01\x81\x88\x81\x01\x01\x05"])
def test_a_damaged_model_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(limpet.LimpetError, match="landmark model"):
        ert.load(tmp_path / name)


def test_a_model_that_points_outside_itself_is_refused(tmp_path):
    ert.load()._replace(pairs=ert.load().pairs + 1000).save(tmp_path / "a.npz")
    with pytest.raises(limpet.LimpetError, match="do not fit"):
        ert.load(tmp_path / "a.npz")


@needs_dlib
def test_dlibs_predictor_gives_dlibs_answer(data):
    dlib = pytest.importorskip("dlib")
    theirs, ours, gaps = dlib.shape_predictor(str(DLIB)), ert.load(DLIB), []
    for _, picture, points in list(labelled_stills(data / "faces/test"))[:15]:
        grey = np.asarray(Image.fromarray(picture).convert("L"))
        (left, top), (right, bottom) = points.min(0).astype(int).tolist(), points.max(0).astype(int).tolist()
        wanted = [(point.x, point.y) for point in theirs(grey, dlib.rectangle(left, top, right, bottom)).parts()]
        matrix = np.array([[right - left, 0, left], [0, bottom - top, top]], float)
        gaps.append(abs(ours.fit(grey.astype(np.float32), matrix) - wanted).max())
    assert np.median(gaps) <= 0.501  # dlib rounds to whole pixels


@pytest.mark.parametrize("model", [None, pytest.param(DLIB, marks=needs_dlib)])
def test_landmarks_on_real_stills(data, model):
    errors = []
    for _, picture, points in list(labelled_stills(data / "faces/test"))[:25]:
        found, truth = limpet.faces.detect(picture, model=model)[0].landmarks, as_places(points[OF_68])
        assert len(found) == (68 if model else 5)
        errors.append(abs(as_places(found[OF_68] if model else found) - truth).mean() / abs(truth[0] - truth[1]))
    assert np.median(errors) < 0.03
