import io
import itertools
import tracemalloc

import numpy as np
import pytest
from helpers import encode, errors, glide

import limpet
from limpet import Box, Mark
from limpet.scenes import Actor, card, poses
from limpet.video import spool


@pytest.fixture(scope="module")
def scene():
    return glide(100)


@pytest.fixture(scope="module")
def frames(scene):
    return scene[:]


def refilled(frames):
    """As a camera's driver does: one array, filled again for each frame."""
    buffer = frames[0].copy()
    for frame in frames:
        buffer[:] = frame
        yield buffer


@pytest.mark.parametrize("kind", ["list", "file", "generator"])
def test_a_mark_in_the_middle_is_tracked_both_ways(tmp_path, monkeypatch, scene, frames, kind):
    monkeypatch.setattr(spool, "MEMORY", 1_000_000)
    source = encode(tmp_path / "a.mp4", frames) if kind == "file" else frames if kind == "list" else refilled(frames)
    tracks = limpet.track(source, {"card": Mark(scene.box(50), 50)})
    table = tracks.to_pandas()
    assert table.frame.tolist() == list(range(100))
    assert table.status.tolist() == ["tracked"] * 50 + ["marked"] + ["tracked"] * 49
    assert table.time.isna().all() == (kind != "file")
    assert errors(tracks.rows, scene).max() < 0.6


def test_a_correction_and_an_end(scene, frames):
    moved = scene.box(40)._replace(x=scene.box(40).x + 4)
    rows = limpet.track(frames, {"card": [Mark(None, 70), Mark(scene.box()), Mark(moved, 40)]})["card"]
    assert rows["frame"].tolist() == list(range(70))
    assert rows["x"][40] == moved.centre.x
    np.testing.assert_allclose(rows["x"] - scene.poses[:70, 0], [0] * 40 + [4] * 30, atol=0.7)


def test_a_range_and_a_step(scene, frames):
    targets = {"on": scene.box(10), "between": Mark(scene.box(21), 21)}
    tracks = limpet.track(frames, targets, start=10, end=30, step=4, fps=100)
    assert tracks["on"]["frame"].tolist() == [10, 14, 18, 22, 26]
    assert tracks["between"]["frame"].tolist() == [10, 14, 18, 21, 22, 26]
    assert tracks["on"]["time"][1] == 0.14 and errors(tracks.rows, scene).max() < 0.6


def test_targets_do_not_affect_each_other():
    scene, t = glide(30), np.arange(30)
    scene.actors += [Actor(card(24, 24, n), poses(30 + 45 * n + t, 25.0)) for n in range(4)]
    boxes = {f"t{n}": Box.around(30 + 45 * n, 25, 24, 24) for n in range(4)}
    frames = scene[:]
    together = limpet.track(frames, boxes)
    for name, box in boxes.items():
        assert (together[name]["x"] == limpet.track(frames, {name: box})[name]["x"]).all()


def test_stream_answers_each_frame_as_it_arrives_in_flat_memory(frames, scene):
    sent = []

    def endless():
        for index, frame in enumerate(itertools.cycle(frames + frames[::-1])):
            sent[:] = [index]
            yield frame

    sizes = []
    tracemalloc.start()
    for frame, estimates in itertools.islice(limpet.stream(endless(), {"card": scene.box()}), 2001):
        assert sent == [frame.index] and estimates["card"].status != "lost"
        sizes += [tracemalloc.get_traced_memory()[0]] * (frame.index % 1000 == 0)
    tracemalloc.stop()
    assert sizes[2] - sizes[1] < 200_000


def test_a_failed_run_keeps_its_rows_and_the_earlier_result(tmp_path, scene, frames):
    output = tmp_path / "out.csv"
    limpet.track(frames[:5], {"card": scene.box()}, output=output)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert sorted(before) == ["out.csv", "out.meta.json"]
    with pytest.raises(limpet.LimpetError) as failure:
        limpet.track([*frames[:30], frames[0][:50]], {"other": scene.box()}, output=output)
    assert "frame 29" in failure.value.__notes__[0] and "out.partial.csv" in failure.value.__notes__[0]
    assert len(limpet.load(tmp_path / "out.partial.csv")["other"]) == 30
    assert all((tmp_path / name).read_bytes() == content for name, content in before.items())


def test_rows_go_to_a_stream_in_the_order_of_tracking(scene, frames):
    text = io.StringIO()
    limpet.track(frames[:5], {"card": Mark(scene.box(2), 2)}, output=text)
    assert [line.split(",")[0] for line in text.getvalue().splitlines()] == ["frame", "2", "3", "4", "1", "0"]


def test_damage_is_a_warning_and_is_recorded(tmp_path, scene, frames):
    path = encode(tmp_path / "a.mkv", frames)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.warns(limpet.LimpetWarning, match="ends early"):
        tracks = limpet.track(path, {"card": scene.box()})
    assert 30 < len(tracks) < 100 and "ends early" in tracks.meta.notes[0]


BOX = Box(10, 10, 30, 30)


@pytest.mark.parametrize(
    ("targets", "options", "cause"),
    [
        ({}, {}, "nothing to track"),
        ({"a": Box(500, 10, 30, 30)}, {}, "100% outside the 240x180 picture.*x,y,w,h"),
        ({"a": Box(150, 100, 200, 160)}, {}, "not two corners"),
        ({"a": Box(10, 10, 0, 30)}, {}, "no size"),
        ({"a": Box(10, 10, np.nan, 30)}, {}, "no size"),
        ({"a": Box(10, 10, 1, 30)}, {}, "limit of 2"),
        ({"a": limpet.Point(-3, 4)}, {}, "outside"),
        ({"a": "10,10"}, {}, "not a target"),
        ({"": BOX}, {}, "cannot name"),
        ({"a": Mark(BOX, 100)}, {}, "no frame 100.*last is 99"),
        ({"a": [Mark(BOX), Mark(BOX, 500)]}, {}, "no frame 500"),
        ({"a": [Mark(BOX), Mark(BOX)]}, {}, "two marks"),
        ({"a": Mark(None)}, {}, "before it is marked"),
        ({"a": Mark(BOX)}, {"start": 5}, "before the start"),
        ({"a": BOX}, {"step": 0}, "holds no frame"),
        ({"a": BOX}, {"fps": -1}, "above 0"),
        ({"a": BOX}, {"tracker": "defualt"}, "try default"),
        ({"a": BOX}, {"settings": {"nonsense": 1}}, "no setting 'nonsense'"),
        ({str(n): BOX for n in range(2001)}, {}, "limit of 2000"),
    ],
)
def test_bad_requests_name_their_cause(frames, targets, options, cause):
    with pytest.raises(limpet.LimpetError, match=cause):
        limpet.track(frames, targets, **options)
