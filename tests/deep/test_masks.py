import io
import zipfile

import numpy as np
import pytest
import torch
from helpers import command, encode
from PIL import Image

import limpet
from limpet.run.project import Project
from limpet.run.workbench import Workbench
from limpet.scenes import Actor, Scene, ball, poses, texture


def rolling(count):
    t = np.arange(count)
    return Scene(
        texture(200, 150, 3, finest=12), [Actor(ball(44, (230, 40, 30)), poses(100 + 40 * np.sin(t / 12), 75))]
    )


def overlap(mask, scene, index):
    y, x = np.indices(mask.shape)
    disc = np.hypot(x - scene.poses[index, 0], y - scene.poses[index, 1]) < 22
    return (mask & disc).sum() / (mask | disc).sum()


def test_a_click_gives_masks_that_are_saved_drawn_and_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = rolling(5)
    encode("a.mp4", scene)
    words = "track a.mp4 --point =1+1=108,70@1 --tracker sam2 --set side=256 -o a.csv --overlay o.mp4"
    for done in (command(*words.split()), command("export", "a.csv", "--to", "masks")):
        assert done.returncode == 0, done.stderr
    with zipfile.ZipFile("a.masks.zip") as archive:
        labels = [np.asarray(Image.open(io.BytesIO(archive.read(f"{frame:05}.png")))) for frame in range(5)]
    assert min(overlap(each == 1, scene, frame) for frame, each in enumerate(labels)) > 0.85
    tracks = limpet.load("a.csv")
    assert tracks["=1+1"]["width"] == pytest.approx(44, abs=3) and tracks["=1+1"]["x"][1] == pytest.approx(103, abs=1.5)
    assert abs(limpet.Video("o.mp4")[0].rgb()[85, 100] - scene[0][85, 100].astype(int)).max() > 40
    limpet.track("a.mp4", {"a": scene.box()}, output="a.csv")
    assert not limpet.load("a.csv").masks


def test_a_broken_file_of_masks_is_named(tmp_path):
    limpet.track(rolling(2), {"a": rolling(2).box()}, output=tmp_path / "a.csv")
    (tmp_path / "a.masks.npz").write_bytes(b"PK\3\4")
    with pytest.raises(limpet.LimpetError, match=r"a\.masks\.npz cannot be read"):
        limpet.load(tmp_path / "a.csv")


def test_a_project_keeps_its_masks(tmp_path):
    scene = rolling(3)
    bench = Workbench(Project.beside(str(encode(tmp_path / "a.mp4", scene))))
    target = {"name": "ball", "tracker": "sam2", "marks": [{"frame": 1, "box": list(scene.box(1))}]}
    bench.change(bench.project.work() | {"targets": [target]})
    bench.run()
    bench._thread.join()
    masks = Workbench(Project.beside(str(tmp_path / "a.mp4"))).tracks().masks
    assert min(overlap(masks[frame, "ball"].whole(200, 150), scene, frame) for frame in range(3)) > 0.85


def kept(thing):
    """How many entries, and elements of tensors, are reachable."""
    if isinstance(thing, torch.Tensor):
        return thing.numel()
    parts = thing.values() if isinstance(thing, dict) else thing if isinstance(thing, list) else None
    return 1 + sum(map(kept, getattr(thing, "__dict__", {}).values() if parts is None else parts))


def test_sam2s_memory_is_flat_over_300_frames():
    scene, tracker, sizes = rolling(301), limpet.create("sam2", side=128), []
    tracker.init(scene[0], scene.box())
    for index in range(1, 301):
        estimate = tracker.update(scene[index])
        sizes += [kept(tracker._sight._segmenter._session)] if index in (30, 300) else []
    assert sizes[0] == sizes[1] > 10_000 and overlap(estimate.mask, scene, 300) > 0.7
