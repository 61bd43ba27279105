"""What every tracker promises."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import ON_PLAIN, command, dimmed, glide

import limpet
from limpet import Box
from limpet.bench.overlap import box_overlaps
from limpet.run.registry import TRACKERS, settings_of
from limpet.scenes import Actor, card, ladybird_walk, poses, texture

SCORES = Path(__file__).with_name("scores.json")
every = pytest.mark.parametrize("name", sorted(TRACKERS.keys() - {"static"}))


def create(name):
    return limpet.create(name, **({"side": 192} if name == "sam2" else {}))


def given(name, frames):
    """With a flat wall for depth, where that is needed."""
    walls = [np.full(frames[0].shape[:2], 1000, "u2")] * len(frames)
    return list(limpet.Video(frames, depth=walls, intrinsics=(300, 300, 120, 90))) if name == "otr" else frames


def run(name, frames, shape):
    tracker, frames = create(name), given(name, frames)
    tracker.init(frames[0], shape)
    return [tracker.update(frame) for frame in frames[1:]]


@functools.cache
def clip(kind, plain=False):
    t = np.linspace(0, 1, 50)
    scene = {
        "glide": lambda: glide(30, target=(48, 40)),
        "zoom": lambda: glide(50, seed=2, scale=1.5**t, angle=20 * t),
        "ladybird": ladybird_walk,
        "cover": lambda: glide(50, target=(48, 40), x=np.full(50, 120.0), y=90.0),
        "exit": lambda: glide(60, target=(48, 40), x=150 + 5.0 * np.arange(60), y=90.0),
    }[kind]()
    if plain:
        dimmed(scene)
    if kind == "cover":
        scene.actors.append(Actor(card(110, 130, 50), poses(-120 + 8.0 * np.arange(31), 90.0)))
    return scene, scene[:60]


@every
@pytest.mark.parametrize("as_box", [True, False])
def test_it_follows_a_box_and_a_point(name, as_box):
    scene, frames = clip("glide", name in ON_PLAIN)
    estimates = run(name, frames, scene.box() if as_box else limpet.Point(*scene.poses[0, :2]))
    misses = np.hypot(*(np.array([(e.x, e.y) for e in estimates]) - scene.poses[1:, :2]).T)
    coarse = {"meanshift": 7, "particle": 7, "sam2": 7, "mdnet": 3.5}
    assert np.median(misses) < coarse.get(name, 2.5) and misses.max() < 14
    sized = as_box or name == "sam2"  # whose click picks a whole thing
    least = 0.25 if name in ("prdimp", "siammask-e") else 0.4  # their scores flicker
    assert all(e.status == "tracked" and least < e.confidence <= 1 and (e.width > 0) == sized for e in estimates)


@every
@pytest.mark.parametrize(
    "box",
    [Box(40, 100, 500, 10), Box(300, 9, 3, 200), Box(300, 100, 2, 2), Box(0, 0, 600, 220), Box(-20.3, -10, 60, 50.7)],
)
def test_odd_boxes(name, box):
    ground = np.asarray(texture(640, 240, 3))
    for estimate in run(name, [ground[10:230, 20 - n : 620 - n] for n in range(5)], box):
        assert np.isfinite([*estimate.box, estimate.angle]).all() and 0 <= estimate.confidence <= 1
        assert name == "sam2" or np.hypot(estimate.x - box.centre.x, estimate.y - box.centre.y) < 6 + max(box[2:]) / 4


@every
def test_every_kind_of_array(name):
    scene, frames = clip("glide", name in ON_PLAIN)
    grey = [frame[..., 1:2].repeat(3, 2) for frame in frames[:5]]
    usual = run(name, grey, scene.box())[-1]
    for convert in (
        lambda frame: frame[..., 0],
        lambda frame: np.dstack([frame, frame[..., :1] // 3]),
        lambda frame: frame.astype(np.uint16) * 257,
        lambda frame: frame / 255,
        lambda frame: frame.astype(np.float32),
        np.asfortranarray,
    ):
        converted = [convert(frame) for frame in grey]
        for frame in converted:
            frame.flags.writeable = False
        slack = 3 if name in ON_PLAIN else 1.5  # these pick among near ties, which a rounding can turn
        assert tuple(run(name, converted, scene.box())[-1].box) == pytest.approx(tuple(usual.box), abs=slack)


@every
def test_blank_frames(name):
    scene, frames = clip("glide", name in ON_PLAIN)
    blank = [np.full_like(frames[0], 128)] * 3
    assert [e.status for e in run(name, frames[:6] + blank, scene.box())[-3:]] == ["lost"] * 3
    assert np.isfinite([e.box for e in run(name, blank + frames[:3], scene.box())]).all()


@every
def test_leaving_the_picture(name):
    scene, frames = clip("exit", name in ON_PLAIN)
    estimates = run(name, frames, scene.box())
    assert all(-1 < e.x < 241 and -1 < e.y < 181 and 4 < e.width < 200 for e in estimates)
    assert min(e.confidence for e in estimates[15:]) < 0.7 * estimates[3].confidence
    assert TRACKERS[name].term != "LT1" or all(e.status == "lost" for e in estimates[30:])


@every
def test_confidence_falls_under_cover(name):
    scene, frames = clip("cover", name in ON_PLAIN)
    confidences = [e.confidence for e in run(name, frames, scene.box())]
    assert min(confidences[:12]) > 0.7 and min(confidences[22:32]) < 0.6 * confidences[11]


@every
def test_a_second_init_repeats_the_result_exactly(name):
    (scene, frames), tracker, results = clip("glide", name in ON_PLAIN), create(name), []
    framed = given(name, frames[:12])
    for box in (scene.box(), Box(10, 10, 30, 70), scene.box()):
        tracker.init(framed[0], box)
        results.append([tracker.update(frame) for frame in framed[1:]])
    assert results[0] == results[2] == run(name, frames[:12], scene.box())


@every
def test_settings_are_described_and_checked(name):
    for setting, default, note in settings_of(name):
        assert note
        with pytest.raises(limpet.LimpetError, match=setting):
            limpet.create(name, **{setting: "nonsense" if isinstance(default, str) else -7})


def mean_overlaps(name):
    """To renew the table: `{name: mean_overlaps(name) for name in TRACKERS}` as JSON."""
    found = {}
    for kind in ("glide", "zoom", "ladybird"):
        scene, frames = clip(kind)
        boxes = np.array([e.box for e in run(name, frames, scene.box())])
        found[kind] = round(box_overlaps(boxes, np.array([scene.box(n) for n in range(1, len(frames))])).mean(), 2)
    return found


@pytest.mark.parametrize("name", TRACKERS)
def test_scores_keep_to_the_table(name):
    assert mean_overlaps(name) == pytest.approx(json.loads(SCORES.read_text())[name], abs=0.06)


def test_the_command_lists_and_describes_them():
    assert [line.split()[0] for line in command("trackers").stdout.splitlines()[1:-3]] == list(TRACKERS)
    assert "kernel_width=2.0\n    Of the Gaussian" in command("trackers", "kcf").stdout
    assert command("trackers", "--ini").stdout.count("protocol = trax") == len(TRACKERS)
