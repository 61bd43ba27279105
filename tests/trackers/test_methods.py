"""What each short-term method has of its own."""

import numpy as np
import pytest
from helpers import errors, glide
from PIL import Image, ImageDraw

import limpet
from limpet.parts.window import Window
from limpet.scenes import Actor, Scene, card, poses, texture


def rows_of(name, scene, frames=None, **settings):
    return limpet.track(frames or scene, {"a": scene.box()}, tracker=name, settings=settings).rows


def test_mosse_ignores_light_and_stops_learning_while_lost():
    scene = glide(30)
    frames = [(frame * (0.3 if n % 2 else 1)).astype("u1") for n, frame in enumerate(scene)]
    frames[15] = np.asarray(texture(240, 180, 77))
    rows = rows_of("mosse", scene, frames)
    assert np.isnan(rows["x"]).nonzero()[0].tolist() == [15] and np.nanmax(errors(rows, scene)) < 1.5


def test_a_threshold_of_zero_never_reports_a_loss():
    scene = glide(10)
    frames = [*scene[:5], *[np.zeros_like(scene[0])] * 5]
    assert np.isfinite(rows_of("kcf", scene, frames, threshold=0)["x"]).all()


@pytest.mark.parametrize("name", ["dsst", "csrdcf", "medianflow", "aest"])
@pytest.mark.parametrize("zoom", [0.7, 1.5])
def test_a_known_zoom(name, zoom):
    scene = glide(60, target=(50, 44), scale=zoom ** np.linspace(0, 1.2, 60).clip(max=1))
    assert rows_of(name, scene)["width"][-1] == pytest.approx(50 * zoom, rel=0.15 if name == "aest" else 0.05)


def test_ldes_recovers_a_turn_and_a_zoom():
    t = np.linspace(0, 1.2, 60).clip(max=1)
    last = rows_of("ldes", glide(60, target=(50, 44), scale=1.6**t, angle=-100 * t))[-1]
    assert last["width"] == pytest.approx(80, rel=0.05) and last["angle"] == pytest.approx(-100, abs=3)


def test_csrdcf_masks_the_background_in_its_box():
    picture = texture(240, 180, 1).convert("L").convert("RGB")
    ImageDraw.Draw(picture).polygon([(90, 60), (150, 60), (90, 120)], "red")
    tracker = limpet.create("csrdcf")
    tracker.init(np.asarray(picture), limpet.Box(90, 60, 60, 60))
    mask = tracker.mask()
    assert mask[1:4, 1:4].min() > 0.9 and mask[-3:, -2:].max() == 0


def test_medianflow_outvotes_a_part_that_moves_otherwise():
    scene = glide(12, target=(70, 70), x=100.0 + 2 * np.arange(12), y=90.0)
    scene.actors.append(Actor(card(26, 26, 9), poses(np.full(12, 92.0), 72.0 + 2 * np.arange(12))))
    assert errors(rows_of("medianflow", scene), scene).max() < 1


def test_meanshift_holds_a_colour_through_any_change_of_shape():
    random, ground, frames = np.random.default_rng(0), texture(240, 180, 1).convert("L").convert("RGB"), []
    for n in range(30):
        picture, turns = ground.copy(), np.linspace(0, 6, 12)
        outline = (60 + 4 * n + 90j) + random.uniform(12, 20, 12) * np.exp(1j * turns)
        ImageDraw.Draw(picture).polygon([(z.real, z.imag) for z in outline], "orange")
        frames.append(np.asarray(picture))
    rows = limpet.track(frames, {"a": limpet.Box.around(60, 90, 34, 34)}, tracker="meanshift").rows
    assert np.hypot(rows["x"] - 60 - 4 * np.arange(30), rows["y"] - 90).max() < 4


def test_particles_with_a_velocity_keep_up_where_a_random_walk_does_not():
    sprite, x = Image.new("RGBA", (72, 72), "red"), 30 + 0.16 * np.arange(50.0) ** 2
    scene = Scene(texture(480, 120, 1), [Actor(sprite, poses(x, 60.0))])
    walk, velocity = (
        np.nan_to_num(errors(rows_of("particle", scene, motion=motion, spread=0.1), scene)[-1], nan=99)
        for motion in ("random-walk", "constant-velocity")
    )
    assert velocity < 12 and walk > 50
    assert rows_of("particle", scene, seed=1)["x"][5] != rows_of("particle", scene)["x"][5]


def test_struck_keeps_to_its_budget():
    scene, tracker = glide(40), limpet.create("struck", budget=12)
    tracker.init(scene[0], scene.box())
    last = [tracker.update(frame) for frame in scene[1:]][-1]
    assert 8 < (tracker._svm._supports.patterns >= 0).sum() <= 12 and len(tracker._svm._patterns) <= 6
    assert (last.x, last.y) == pytest.approx(scene.poses[-1, :2], abs=2.5)


def test_the_first_stage_lets_only_boxes_on_the_target_through():
    scene, tracker = glide(2), limpet.create("two-stage")
    tracker.init(scene[0], scene.box())
    candidates = tracker._candidates
    candidates.look(limpet.Frame.of(scene[0]), Window.on(scene.box()))
    boxes = candidates.middle + np.random.default_rng(0).normal(0, 10, (500, 4)) * (1, 1, 0, 0)
    kept = tracker.judge(candidates.describe(boxes)) > -2
    assert 10 <= kept.sum() < 200 and candidates.overlaps(boxes[kept]).min() > 0.45
