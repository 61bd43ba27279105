import subprocess
import sys

import numpy as np
import pytest
from helpers import command, dimmed, encode, errors, glide, modules_after
from PIL import Image

import limpet
from limpet.deep.recipes.discriminative import State
from limpet.parts.window import Window
from limpet.scenes import Actor, card, poses


def track(scene, name, **settings):
    return limpet.track(scene, {"a": scene.box()}, tracker=name, settings=settings)["a"]


@pytest.mark.parametrize("name", ["atom", "drnet", "prdimp"])
def test_the_box_head_follows_a_zoom_that_is_missed_without_it(name):
    scene = dimmed(glide(30, scale=1.5 ** np.linspace(0, 1, 30)))
    with_head, without = track(scene, name), track(scene, name, box_steps=0)
    assert with_head["width"][-1] == pytest.approx(60, rel=0.12) and without["width"][-1] == pytest.approx(40)
    assert np.median(errors(with_head, scene)) < 2.5


@pytest.mark.parametrize("name", ["atom", "dimp", "prdimp"])
def test_online_learning_is_surer_of_a_changing_look_than_a_fixed_filter(name):
    scene, frames = dimmed(glide(50)), []
    for index in range(50):
        scene.actors[0].sprite = Image.blend(card(40, 32, 1), card(40, 32, 7), min(index / 40, 1))
        frames.append(scene[index])
    learning, fixed = (
        limpet.track(frames, {"a": scene.box()}, tracker=name, settings={"learning_rate": rate})["a"]
        for rate in (0.05, 0)
    )
    assert errors(learning, scene).max() < 6 and learning["confidence"][-15:].mean() > fixed["confidence"][-15:].mean()


def test_a_twin_is_noticed_and_not_followed():
    scene = glide(24, x=np.full(24, 120.0), y=90.0)
    scene.actors.append(Actor(scene.actors[0].sprite, poses(np.linspace(-60, 72, 24), 90.0)))
    tracker, states = limpet.create("atom"), set()
    tracker.init(scene[0], scene.box())
    for frame in scene[1:]:
        assert abs(tracker.update(frame).x - 120) < 4
        states.add(tracker.state)
    assert {State.CLEAR, State.DISTRACTED} <= states


@pytest.mark.parametrize("latency", [0, 3])
def test_careful_takes_the_target_back_from_a_fast_tracker_that_has_strayed(latency):
    scene, tracker = glide(30), limpet.create("careful", latency=latency)
    tracker.init(scene[0], scene.box())
    estimates = [tracker.update(frame) for frame in scene[1:8]]
    tracker._restart(limpet.Frame.of(np.zeros_like(scene[0])), Window(estimates[-1].x, estimates[-1].y, 40, 32))
    last = [tracker.update(frame) for frame in scene[8:]][-1]
    assert last.status == "tracked" and np.hypot(last.x - scene.poses[-1, 0], last.y - scene.poses[-1, 1]) < 3


def test_a_run_with_many_lost_frames_suggests_careful(tmp_path):
    scene = glide(30, x=150 + 9.0 * np.arange(30), y=90.0)
    done = command("track", encode(tmp_path / "a.mp4", scene), "--box", "130,74,40,32", cwd=tmp_path)
    assert "--tracker careful" in done.stderr


def test_a_device_that_is_not_there_is_refused(tmp_path):
    clip = encode(tmp_path / "a.mp4", glide(3))
    done = command("track", clip, "--box", "50,74,40,32", "--tracker", "atom", "--device", "cuda:99", cwd=tmp_path)
    assert done.returncode == 1 and "no device 'cuda:99'" in done.stderr


def test_the_core_needs_no_torch_and_names_the_extra():
    assert "torch" not in modules_after("import limpet.cli, limpet.run.api, limpet.web.api; limpet.create()")
    program = "import sys, limpet; sys.modules['torch'] = None; limpet.create('dimp')"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert 'LimpetError: The deep trackers need torch; run pip install "limpet[deep]".' in done.stderr
