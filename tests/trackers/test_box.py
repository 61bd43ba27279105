import gc
import tracemalloc

import numpy as np
import pytest
from helpers import errors, glide
from PIL import Image

import limpet
from limpet import Box
from limpet.parts import embedding
from limpet.scenes import Actor, Scene, card, poses, texture


def run(frames, box):
    tracker = limpet.create()
    tracker.init(frames[0], box)
    return [limpet.Estimate.marked(box), *map(tracker.update, frames[1:])]


def lost(estimates):
    return np.array([estimate.status == "lost" for estimate in estimates])


@pytest.mark.parametrize("seed", range(3))
def test_position_to_a_tenth_of_a_pixel(seed):
    scene = glide(seed=seed)
    assert errors(limpet.track(scene, {"a": scene.box()}).rows, scene).max() < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_zoom_to_twice_the_size_with_a_quarter_turn(seed):
    t = np.linspace(0, 1, 50)
    scene = glide(50, seed=seed, scale=2**t, angle=90 * t)
    rows = limpet.track(scene, {"a": scene.box()}).rows
    np.testing.assert_allclose(np.c_[rows["width"], rows["height"]], np.outer(2**t, [40, 32]), rtol=0.03)
    np.testing.assert_allclose(rows["angle"], 90 * t, atol=2)


def test_angles_are_unwrapped():
    scene = glide(110, angle=-4.0 * np.arange(110))
    assert run(scene, scene.box())[-1].angle == pytest.approx(-436, abs=2)


def test_a_change_of_aspect():
    first = Image.fromarray(glide(1, x=np.array([119.5]), y=89.5)[0])
    squeezed = [first.resize(first.size, box=(0, 90 - half, 240, 90 + half)) for half in np.linspace(90, 60, 40)]
    last = run([*map(np.asarray, squeezed)], Box.around(119.5, 89.5, 40, 32))[-1]
    assert (last.width, last.height) == pytest.approx((40, 48), rel=0.03)


def test_turning_on_pixels_that_are_not_square():
    scene = glide(40, target=(48, 32), angle=np.linspace(0, 70, 40))
    frames = [limpet.Frame.of(np.asarray(Image.fromarray(frame).reduce((2, 1)))) for frame in scene]
    frames = [limpet.Frame(frame.planes, 120, 180, frame.offset, pixel_aspect=2.0) for frame in frames]
    last = run(frames, Box.around(34.75, 90, 24, 32))[-1]
    assert (last.angle, last.width, last.height) == pytest.approx((70, 24, 32), abs=1)


@pytest.mark.parametrize("seed", range(4))
def test_gone_for_30_frames_and_back_elsewhere(seed):
    scene = glide(90, size=(480, 270), seed=seed)
    scene.poses[20:50] = np.nan
    scene.poses[50:, :2] += (260, 110)
    rows = limpet.track(scene, {"a": scene.box()}).rows
    assert np.isnan(rows["x"][21:50]).all() and rows["confidence"][21:50].max() < 0.45
    assert errors(rows, scene)[70:].max() < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_confidence_falls_as_cover_grows(seed):
    scene = glide(90, seed=seed, x=np.full(90, 120.0), y=90.0)
    scene.actors.append(Actor(card(70, 90, 50 + seed), poses(45.0 + 1.5 * np.arange(90), 90.0)))
    estimates = run(scene, scene.box())
    clear, third, two_thirds, hidden = (estimates[index].confidence for index in (5, 22, 31, 50))
    assert clear > third > two_thirds > hidden and clear > 0.8 and lost(estimates)[42:58].all()
    assert (estimates[-1].x, estimates[-1].status) == (pytest.approx(120, abs=0.3), "tracked")


@pytest.mark.parametrize("heading", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_it_leaves_for_good_while_a_look_alike_stays(heading):
    t = np.arange(160)
    scene = glide(160, x=120.0 + 4 * heading[0] * t, y=90.0 + 4 * heading[1] * t)
    scene.actors.append(Actor(scene.actors[0].sprite, poses(np.array([190.0]), 35.0)))
    estimates = run(scene, scene.box())
    assert lost(estimates)[45:].all()
    assert all(20 < estimate.width < 80 and -1 < estimate.x < 240 for estimate in estimates)


@pytest.mark.parametrize(
    "box",
    [
        Box(40, 100, 500, 10),
        Box(300, 100, 2, 2),
        Box(0, 0, 600, 220),
        Box(-20, -10, 60, 50),
        Box(99.3, 80.7, 30.4, 20.9),
    ],
)
def test_odd_boxes(box):
    ground = np.asarray(texture(640, 240, 3))
    last = run([ground[10 - n // 2 :, 20 - n :][:220, :600] for n in range(11)], box)[-1]
    assert last.status == "tracked"
    assert (last.x - box.centre.x, last.y - box.centre.y) == pytest.approx((10, 5), abs=0.25)


def read_only(frame):
    frame.flags.writeable = False
    return frame


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame[..., 0],
        lambda frame: np.dstack([frame, frame[..., :1] // 3]),
        lambda frame: frame.astype(np.uint16) * 257,
        lambda frame: frame.astype(">u2") * 4,
        lambda frame: frame / 255,
        lambda frame: frame.astype(np.float32),
        np.asfortranarray,
        read_only,
    ],
)
def test_every_kind_of_array_gives_the_same_track(convert):
    scene = glide(15)
    grey = [frame[..., 1:2].repeat(3, 2) for frame in scene]
    frames = [convert(frame.copy()) for frame in grey]
    for ours, usual in zip(run(frames, scene.box()), run(grey, scene.box()), strict=True):
        assert tuple(ours.box) == pytest.approx(tuple(usual.box), abs=0.02)
    assert all((frame == convert(original.copy())).all() for frame, original in zip(frames, grey, strict=True))


@pytest.mark.parametrize("value", [0, 128])
def test_blank_frames_are_lost_and_do_no_harm(value):
    scene = glide(20)
    frames = scene[:]
    frames[8:12] = [np.full_like(frames[0], value)] * 4
    assert lost(run(frames, scene.box())).nonzero()[0].tolist() == [8, 9, 10, 11]
    assert np.isfinite(run(frames[8:], scene.box())[-1].box).all()


def test_a_second_init_gives_the_same_result_exactly():
    scene, tracker = glide(30), limpet.create()
    frames, results = scene[:], []
    for _ in range(2):
        tracker.init(frames[0], scene.box())
        results.append([tracker.update(frame) for frame in frames])
    assert results[0] == results[1]


def test_a_thousand_trackers_leave_nothing_behind():
    frames, sizes = Scene(texture(64, 64, 1), [Actor(card(16, 16, 1), poses(np.full(2, 30.0), 30.0))])[:], []
    tracemalloc.start()
    for count in (20, 1000):
        for _ in range(count):
            run(frames, Box(22, 22, 16, 16))
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 100_000


def test_misuse_is_named():
    with pytest.raises(limpet.LimpetError, match="init"):
        limpet.create().update(np.zeros((20, 20)))
    with pytest.raises(limpet.LimpetError, match="learning_rate"):
        limpet.create(learning_rate=7)


def test_real_footage(data):
    overlaps = []
    for name in ("Couple", "Crossing", "David3", "Deer", "DragonBaby", "Jogging-1", "Surfer", "Tiger2"):
        truth = np.loadtxt(data / "boxes" / name / "groundtruth.txt", delimiter=",")
        boxes = np.array([e.box for e in run(list(limpet.Video(data / "boxes" / name / "video.mp4")), Box(*truth[0]))])
        far = np.minimum(boxes[:, :2] + boxes[:, 2:], truth[:, :2] + truth[:, 2:])
        both = (far - np.maximum(boxes[:, :2], truth[:, :2])).clip(0).prod(1)
        overlaps.append(np.mean(both / (boxes[:, 2:].prod(1) + truth[:, 2:].prod(1) - both)))
    assert np.mean(overlaps) > 0.68


def test_flow_stands_in_for_most_looks_and_is_as_exact(monkeypatch):
    scene, looks, run = glide(100), [], embedding.Embedding.run
    monkeypatch.setattr(embedding.Embedding, "run", lambda self: (looks.append(interval), run(self)))
    for interval in (1, 5):
        rows = limpet.track(scene, {"a": scene.box()}, settings={"interval": interval}).rows
        assert errors(rows, scene).max() < 0.2
    assert looks.count(5) < looks.count(1) - 70
