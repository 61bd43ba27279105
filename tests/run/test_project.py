import time

import pytest
from helpers import encode, glide

import limpet
from limpet.run import workbench
from limpet.run.project import Project
from limpet.run.workbench import Workbench


def work(*marks, name="a", tracker="default"):
    return {"targets": [{"name": name, "tracker": tracker, "marks": list(marks)}], "space": {}}


def mark(frame, kind="box"):
    return {"frame": frame, kind: list(glide(60).box(frame) if kind == "box" else glide(60).poses[frame, :2])}


@pytest.fixture
def clip(tmp_path):
    clip = encode(tmp_path / "a.mp4", glide(60))
    Project.beside(str(clip)).change(work(mark(10)))
    return clip


def finished(bench):
    bench.count_frames()
    bench.run()
    while bench.running:
        time.sleep(0.01)
    assert bench.error is None
    return bench.tracks().to_pandas()


@pytest.mark.parametrize(("kind", "again"), [("box", range(30, 50)), ("point", range(11, 50))])
def test_a_correction_tracks_only_its_stretch_and_gives_what_a_whole_run_gives(clip, monkeypatch, kind, again):
    bench, tracked = Workbench(Project.beside(str(clip))), set()
    bench.change(work(mark(10, kind), mark(50, kind)))
    before, row_of = finished(bench), workbench.row_of
    monkeypatch.setattr(workbench, "row_of", lambda frame, *rest: tracked.add(frame) or row_of(frame, *rest))
    bench.change(work(mark(10, kind), mark(30, kind), mark(50, kind), name="renamed"))
    assert finished(bench).equals(limpet.track(clip, bench.project.marks).to_pandas())
    assert tracked == set(again)
    bench.change(work(mark(10, kind), mark(50, kind)))
    assert bench.frames_left() == {"a": 0} and bench.tracks().to_pandas().equals(before)


def test_a_stopped_run_keeps_its_rows_and_goes_on(clip):
    bench = Workbench(Project.beside(str(clip)))
    bench.run()
    bench.stop()
    reopened = Workbench(Project.beside(str(clip)))
    assert 0 < len(reopened.tracks()) == len(bench.tracks()) < 60
    assert finished(reopened).equals(limpet.track(clip, bench.project.marks).to_pandas())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda clip, file: clip.rename(clip.with_name("b.mp4")), "no longer at"),
        (lambda clip, file: encode(clip, glide(59)), "not the video"),
        (lambda clip, file: file.write_text(file.read_text()[:99]), "damaged"),
        (lambda clip, file: file.write_text(file.read_text().replace('"frame": 10', '"frame": -1')), "damaged"),
        (lambda clip, file: file.write_text(file.read_text().replace('"format": 1', '"format": 2')), "newer"),
    ],
)
def test_a_project_that_cannot_be_used_is_named_and_left_alone(clip, spoil, cause):
    file = clip.with_suffix(".limpet.json")
    spoil(clip, file)
    before = file.read_bytes()
    with pytest.raises(limpet.LimpetError, match=cause):
        Project.beside(str(clip if clip.exists() else file))
    assert file.read_bytes() == before


def test_a_moved_video_can_be_named_again(clip):
    moved, file = clip.rename(clip.with_name("b.mp4")), clip.with_suffix(".limpet.json")
    Project.beside(str(moved), path=file, fps=240)
    project = Project.open(file)
    assert (project.video.path, project.video.fps, project.marks["a"][0].frame) == (moved, 240, 10)


def test_two_programs_do_not_overwrite_each_other(clip):
    first, second = Project.beside(str(clip)), Project.beside(str(clip))
    first.change(work(mark(20)))
    with pytest.raises(limpet.LimpetError, match="another program"):
        second.change(work(mark(30)))
    assert second.marks["a"][0].frame == 10 and Project.beside(str(clip)).marks == first.marks
