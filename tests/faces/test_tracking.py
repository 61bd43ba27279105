import json
import threading
import time

import numpy as np
import pytest
from helpers import command, encode, glide

import limpet
from limpet.core.models import model_file
from limpet.datasets.stills import labelled_stills
from limpet.faces import LANDMARKS
from limpet.faces.animation import animate
from limpet.faces.geometry import OF_68, USUAL, as_places, as_points
from limpet.faces.landmarkers import Steady
from limpet.faces.tracker import FaceTracker


@pytest.fixture(scope="module")
def stills(data):
    return [still[1:] for still, _ in zip(labelled_stills(data / "faces/test"), range(4), strict=False)]


@pytest.fixture(scope="module")
def talk(stills):
    frames, points = zip(*animate(*stills[0], 240), strict=True)
    return list(frames), as_places(np.array(points)[:, OF_68])


def places_of(tracks, name="face"):
    return np.array([tracks[f"{name}.{each}"]["x"] + 1j * tracks[f"{name}.{each}"]["y"] for each in LANDMARKS]).T


def test_a_still_face_does_not_shake_and_a_covered_eye_is_doubted(talk):
    random, (x, y) = np.random.default_rng(0), as_points(talk[1][0, 0]).astype(int)
    frames = [(talk[0][0] + random.normal(0, 4, (320, 400, 1))).clip(0, 255).astype("u1") for _ in range(70)]
    for frame in frames[50:]:
        frame[y - 18 : y + 18, x - 18 : x + 28] = 90
    tracks = limpet.track(frames, {"face": limpet.Face()})
    places = places_of(tracks)
    assert (
        np.median(abs(np.diff(places[10:50], axis=0))) < 0.2 and (abs(places[-1] - places[45]) < (5, 1, 1, 1, 1)).all()
    )
    confidences = tracks.rows["confidence"][-5:]
    assert confidences[0] < 0.4 and confidences[1:].min() > 0.7


def test_a_fast_mouth_is_followed_without_lag(talk):
    frames, truth = talk
    ours, true = (
        abs(z[:, 3] - z[:, 4]) / abs(z[:, 0] - z[:, 1])
        for z in (places_of(limpet.track(frames, {"face": limpet.Face()})), truth)
    )
    fits = [np.corrcoef(np.roll(ours, -lag)[5:-5], true[5:-5])[0, 1] for lag in (0, 1)]
    assert fits[0] > max(fits[1], 0.93) and ours.std() == pytest.approx(true.std(), rel=0.3)


def test_a_late_and_often_wrong_detector_in_tandem_beats_either_alone(talk):
    (frames, truth), random = talk, np.random.default_rng(0)
    seen = truth + random.normal(0, 0.5, (*truth.shape, 2)) @ [1, 1j]
    seen[40::50] += np.array([[25], [-120j], [18 + 18j], [0]]) + random.normal(0, [[8], [1], [1], [12]], (4, 5))
    frames = [frame.copy() for frame in frames]
    for n, frame in enumerate(frames):  # a bar passes, and drags the flow
        frame[:, max(9 * (n - 50), 0) : max(9 * (n - 50) + 24, 0)] = 60
    numbers = {frame.tobytes(): n for n, frame in enumerate(frames)}

    def error(interval):
        def detector(image):
            return [as_points(seen[numbers[image.tobytes()]])]

        settings = {"detector": detector, "landmarker": lambda: Steady(None), "interval": interval, "latency": 10}
        tracks = limpet.track(frames, {"face": limpet.Face()}, settings=settings)
        misses = places_of(tracks) - truth
        assert len(tracks.names) == 5
        return abs(misses).mean(), abs(np.diff(misses[100:], axis=0)).max()

    detector_alone = abs(seen[(np.arange(240) // 10 * 10 - 10).clip(0)] - truth).mean()
    (tandem, jump), (tracker_alone, _) = error(10), error(1000)
    assert tandem < 0.8 * tracker_alone and tandem < 0.2 * detector_alone and jump < 1.5


def test_faces_keep_their_names_as_they_enter_leave_and_return(stills):
    a, b, c = ([frame for frame, _ in animate(*stills[n], 60, n)] for n in range(3))
    wall = [np.full_like(a[0], 120)] * 20
    left, right = a[:40] + wall + c[:20] + wall + b[40:], wall + b[:40] + wall * 2 + a[40:]
    tracks = limpet.track(
        [np.hstack(pair) for pair in zip(left, right, strict=True)],
        {"face": limpet.Face()},
        settings={"interval": 5, "latency": 3},
    )
    assert [name for name in tracks.names if name.endswith("nose")] == ["face.nose", "face2.nose", "face3.nose"]
    first, second = tracks["face.nose"]["x"], tracks["face2.nose"]["x"]
    assert first[30] < 400 < first[-1] and second[-1] < 400 < second[5] and np.isnan(first[45:100]).all()


def test_near_chooses_a_face_and_it_is_tracked_both_ways_beside_a_box(stills):
    frames = [np.hstack([a, b]) for (a, _), (b, _) in zip(*(animate(*still, 12) for still in stills[:2]), strict=True)]
    targets = {"her": limpet.Mark(limpet.Face(near=limpet.Point(600, 100)), 6), "box": limpet.Box(180, 140, 40, 40)}
    tracks = limpet.track(frames, targets, settings={"interval": 4, "searches": 1})
    assert len(tracks) == 6 * 12 and places_of(tracks, "her").real.min() > 400


def test_on_a_file_timing_changes_nothing_and_a_live_source_never_waits():
    scene, gate = glide(30, target=(90, 90)), threading.Event()
    frames, face = scene[:], [as_points(40 * USUAL + 70 + 90j)]

    def run(detector, **settings):
        tracker = FaceTracker(detector=detector, landmarker=lambda: Steady(None), interval=6, latency=3, **settings)
        return tracker, [tracker.init(frames[0]), *map(tracker.update, frames[1:])]

    assert run(lambda _: face)[1] == run(lambda _: time.sleep(0.03) or face)[1]
    tracker, answers = run(lambda _: gate.wait(60) and face, live=True)
    assert answers == [{}] * 30
    gate.set()
    while not (answer := tracker.update(frames[-1])):
        time.sleep(0.01)
    assert (answer[".nose"].x, answer[".nose"].y) == pytest.approx(scene.poses[-1, :2] + (0, 0.8), abs=1)


def test_a_video_without_a_face_says_so(tmp_path, data):
    done = command("track", encode(tmp_path / "a.mp4", glide(12)), "--face", cwd=tmp_path)
    assert done.returncode == 1 and "No face was found" in done.stderr and not list(tmp_path.glob("*.csv"))


def test_offline_the_error_says_what_to_put_where(tmp_path, monkeypatch):
    monkeypatch.setenv("LIMPET_MODELS", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(limpet.LimpetError, match=f"huggingface.co/some/where/resolve/main/a.onnx into {tmp_path}"):
        model_file("some/where", "a.onnx", "b.onnx")
    (tmp_path / "b.onnx").touch()
    assert model_file("some/where", "a.onnx", "b.onnx") == tmp_path / "b.onnx"


@pytest.mark.parametrize("tracker", ["default", "ert", "kcf"])
def test_the_command_on_real_speech(tmp_path, data, tracker):
    done = command("track", data / "faces/video/bbaf2n.mpg", "--face", "--tracker", tracker, "-o", tmp_path / "a.csv")
    assert done.returncode == 0, done.stderr
    tracks = limpet.load(tmp_path / "a.csv")
    last = as_places(limpet.faces.detect(limpet.Video(tracks.source)[74])[0].landmarks)
    assert len(tracks) == 5 * 75 and abs(places_of(tracks)[-1] - last).max() < 3.5


def test_the_study(tmp_path, data):
    assert (
        command(
            "faces", "animate", data / "faces/test", "-o", tmp_path / "set", "--clips", 1, "--frames", 40
        ).returncode
        == 0
    )
    words = ["bench", tmp_path / "set", "-o", tmp_path / "out", "--json", "--tracker", "lk", "--tracker", "static"]
    scores = json.loads(command(*words, "--sweep", "--interval", 10).stdout)
    assert scores["lk"]["auc"] > 0.7 and scores["static"]["auc"] < 0.3 and scores["static"]["by_age"]["mean"][0] == 0
    assert scores["lk"]["by_interval"]["5"] > scores["lk"]["by_interval"]["50"] and len(scores["lk"]["by_window"]) == 3
    assert np.mean(scores["lk"]["cumulative"]) == pytest.approx(scores["lk"]["auc"], abs=0.02)
    assert 0.3 < json.loads(command(*words, "--restart", "detector").stdout)["lk"]["auc"] < scores["lk"]["auc"]
