"""Losing the target and finding it again."""

import functools
import gc
import tracemalloc

import numpy as np
import pytest
from helpers import ON_PLAIN, command, dimmed, errors, glide
from PIL import Image
from solid_scenes import INTRINSICS, turning_block

import limpet
from limpet.bench.overlap import box_overlaps
from limpet.parts import embedding
from limpet.parts.cloud import degrees_between
from limpet.parts.consensus import largest_cluster, mlesac
from limpet.parts.learning.store import Store
from limpet.parts.window import Window
from limpet.run.registry import TRACKERS
from limpet.scenes import Actor, Scene, ball, card, poses, texture

RECOVERING = sorted(name for name, entry in TRACKERS.items() if entry.term == "LT1" and name != "otr")


def rows_of(name, frames, shape):
    return limpet.track(frames, {"a": shape}, tracker=name).rows


@functools.cache
def absence(size=(400, 240), jump=(190, 90), count=75, plain=False):
    scene = glide(count, size=size, target=(48, 40))
    scene.poses[15:35] = np.nan
    scene.poses[35:, :2] += jump
    return scene, (dimmed(scene) if plain else scene)[:]


@pytest.mark.parametrize("name", RECOVERING)
def test_gone_and_back_elsewhere(name):
    scene, frames = absence(plain=name in ON_PLAIN)
    rows = rows_of(name, frames, scene.box())
    assert np.isnan(rows["x"][17:35]).all() and errors(rows, scene)[60:].max() < 4 + 2 * (name in ON_PLAIN)


@pytest.mark.parametrize("as_box", [True, False])
def test_the_default_finds_it_across_a_large_picture(as_box):
    scene, frames = absence((1280, 720), (950, 520), 90)
    rows = rows_of("default", frames, scene.box() if as_box else limpet.Point(*scene.poses[0, :2]))
    assert np.isnan(rows["x"][16:35]).all() and errors(rows, scene)[85:].max() < 0.3


def test_no_frame_takes_more_than_its_budget_of_looks(monkeypatch):
    (scene, frames), looks, run = absence(), [], embedding.Embedding.run
    tracker = limpet.create(searches=2)
    tracker.init(frames[0], scene.box())
    monkeypatch.setattr(embedding.Embedding, "run", lambda self: (looks.append(looks.pop() + 1), run(self)))
    for frame in frames[1:]:
        looks.append(0)
        tracker.update(frame)
    assert max(looks) == 3 and looks[5] == 1


def test_a_marker_is_not_exchanged_for_its_twin_far_away():
    dot, ground = ball(14, (255, 255, 255)), Image.new("RGB", (640, 200), (40, 40, 40))
    path = poses(np.where(np.arange(60) < 10, 60.0, np.nan), 100.0)
    scene = Scene(ground, [Actor(dot, path), Actor(dot, poses(560.0 - np.arange(60), 90.0))])
    assert np.isnan(rows_of("default", scene, limpet.Point(60, 100))["x"][10:]).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_occluder_is_doubted_and_a_flexible_target_is_taken_back_from_it(seed):
    scene = glide(260, seed=seed, target=(44, 44), x=np.full(260, 120.0), y=90.0)
    scene.actors.append(Actor(card(80, 100, 50 + seed), poses(55.0 + 0.55 * np.arange(260), 90.0)))
    frames, rows = scene[:], np.arange(180)
    for n, frame in enumerate(frames):
        for row in rows:
            frame[row] = np.roll(frame[row], round(2.5 * np.sin(row / 5 + n / 3)), 0)
    rows = rows_of("default", frames, scene.box())
    assert np.median(rows["confidence"][110:150]) < 0.7 and rows["confidence"][20] > 0.85
    assert errors(rows, scene)[245:].max() < 5


def test_any_tracker_can_be_wrapped():
    class Stuck:
        starts = 0

        def init(self, image, box):
            self.box, self.starts = box, self.starts + 1

        def update(self, image):
            return True, self.box

    (scene, frames), own = absence(), Stuck()
    tracker = limpet.LongTerm(tracker=own)
    tracker.init(frames[0], scene.box())
    estimates = [tracker.update(frame) for frame in frames[1:]]
    assert estimates[3].box == pytest.approx(scene.box()) and estimates[25].status == "lost"
    assert 2 < own.starts < 12 and estimates[-1].box == pytest.approx(scene.box(-1), abs=20)


@pytest.mark.parametrize("name", RECOVERING)
def test_memory_stops_growing(name):
    (scene, frames), tracker, sizes = absence(), limpet.create(name), []
    tracker.init(frames[0], scene.box())
    tracemalloc.start()
    for _ in range(8 if name == "default" else 2):  # which learns from few frames, and so fills its memory late
        for frame in (frames[:25] + frames[14::-1]) * 3 + frames[:15] * 8:
            tracker.update(frame)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[-2] < 300_000


@pytest.mark.parametrize("name", ["alien", "cmt"])
def test_keypoints_give_a_turn_and_hold_a_half_covered_target(name):
    t = np.linspace(0, 1.2, 50).clip(max=1)
    scene = glide(50, target=(60, 60), x=np.full(50, 120.0), y=90.0, angle=40 * t)
    scene.actors.append(Actor(card(60, 120, 9), poses(np.where(np.arange(50) < 44, np.nan, 85.0), 90.0)))
    rows = rows_of(name, scene, scene.box())
    assert rows["angle"][-1] == pytest.approx(40, abs=4) and errors(rows, scene)[-1] < 2


def test_mlesac_and_clustering_ignore_most_of_the_matches():
    random = np.random.default_rng(0)
    own = random.uniform(-0.5, 0.5, (60, 2)) @ [1, 1j]
    seen = np.where(np.arange(60) < 20, 44 * np.exp(0.1j) * own + 100 + 50j, random.uniform(0, 200, (60, 2)) @ [1, 1j])
    window, inliers = mlesac(own, seen, Window(0, 0, 40, 40), 0.03, 0.3)
    assert window[:2] == pytest.approx((100, 50), abs=0.3) and window[3:5] == pytest.approx((44, 5.7), abs=1.5)
    assert (
        inliers.tolist() == largest_cluster(seen - 44 * np.exp(0.1j) * own, 1.0).tolist() == [True] * 20 + [False] * 40
    )


def test_a_full_store_keeps_its_first_rows():
    store = Store(10, 1, np.random.default_rng(0))
    for number in range(50):
        store.add(np.full((3, 1), number))
    assert len(store) == 10 and store.rows[:3].tolist() == [[0]] * 3 and (store.rows == 49).sum() == 3


@pytest.mark.parametrize("seed", range(3))
def test_depth_beats_colour_alone_on_a_turning_block_and_a_like_occluder(seed):
    pictures, depths, boxes, shown = turning_block(seed)
    frames, scores = list(limpet.Video(pictures, depth=depths, intrinsics=INTRINSICS)), {}
    for name in ("fucolot", "otr"):
        tracker = limpet.create(name)
        tracker.init(frames[0], limpet.Box(*boxes[0]))
        estimates = [tracker.update(frame) for frame in frames[1:31]]
        if name == "otr":
            assert degrees_between(np.eye(3), tracker._tracker._short.cloud.turn) == pytest.approx(55, abs=4)
            assert len(tracker._tracker._short.views) == 2
        estimates += [tracker.update(frame) for frame in frames[31:]]
        held = np.array([estimate.status != "lost" for estimate in estimates])
        scores[name] = (box_overlaps(np.array([e.box for e in estimates]), boxes[1:]) * held)[shown[1:] > 0.5].mean()
    assert scores["otr"] > scores["fucolot"] + 0.1 and not held[shown[1:] < 0.1].any()


def test_depth_from_the_command(tmp_path):
    pictures, depths, boxes, _ = turning_block(0, 12, 20)
    for name, images in (("colour", pictures), ("depth", depths)):
        (tmp_path / name).mkdir()
        for number, image in enumerate(images):
            Image.fromarray(image).save(tmp_path / name / f"{number}.png")
    words = [
        "track",
        "colour",
        "--tracker",
        "otr",
        "--box",
        ",".join(map(str, boxes[1])) + "@1",
        "--end",
        3,
        "-o",
        "a.csv",
    ]
    pinhole = ["--intrinsics", ",".join(map(str, INTRINSICS))]
    for more, cause in (
        ([], "needs depth"),
        (["--depth", "depth"], "intrinsics"),
        (["--depth", "colour", *pinhole], "16 bits"),
    ):
        assert cause in command(*words, *more, cwd=tmp_path).stderr
    assert command(*words, "--depth", "depth", *pinhole, cwd=tmp_path).returncode == 0
    tracks = limpet.load(tmp_path / "a.csv")
    assert tracks.rows["frame"].tolist() == [0, 1, 2] and tracks.meta.depth["intrinsics"] == list(INTRINSICS)


def test_depth_of_another_size_or_length_is_refused():
    pictures = [np.asarray(texture(32, 24, 0))] * 3
    for depths, cause in ((np.ones((3, 12, 16), "u2"), "register"), (np.ones((2, 24, 32), "u2"), "2 depth frames")):
        with pytest.raises(limpet.LimpetError, match=cause):
            limpet.Video(pictures, depth=depths, intrinsics=INTRINSICS)
