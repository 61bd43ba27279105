"""Each family's own idea."""

import numpy as np
import pytest
import torch
from helpers import dimmed, glide
from PIL import Image

import limpet
from limpet.core.masks import Mask
from limpet.deep.heads.siamese import slid
from limpet.parts.window import Window
from limpet.scenes import Actor, Scene, ball, card, poses, texture


def run(scene, name, **settings):
    tracker = limpet.create(name, **settings)
    tracker.init(scene[0], scene.box())
    return [tracker.update(frame) for frame in scene[1:]]


def dim(width=240, height=180):
    return Image.blend(texture(width, height, 5, finest=10), Image.new("RGB", (width, height)), 0.7)


def test_sliding_is_cross_correlation():
    torch.manual_seed(0)
    maps, template = torch.randn(1, 4, 9, 9), torch.randn(1, 5, 5, 4)
    direct = torch.nn.functional.conv2d(maps, template.permute(0, 3, 1, 2), padding=2)[:, 0]
    torch.testing.assert_close(slid(maps, template), direct, atol=1e-4, rtol=0)


def test_siamfc_finds_the_scale_among_its_few():
    last = run(dimmed(glide(40, scale=1.7 ** np.linspace(0, 1, 40))), "siamfc")[-1]
    assert last.width == pytest.approx(68, rel=0.2)  # from 40; it lags by a few steps


def test_siamrpn_regresses_a_change_of_aspect():
    scene, tracker = Scene(dim(), [Actor(card(40, 40, 1), poses(np.full(20, 120.0), 90.0))]), limpet.create("siamrpn")
    tracker.init(scene[0], scene.box())
    scene.actors[0].sprite = scene.actors[0].sprite.resize((160, 100))
    last = [tracker.update(frame) for frame in scene][-1]
    assert last.width / last.height > 1.1


def test_siammask_e_recovers_a_bars_angle():
    scene = Scene(dim(), [Actor(card(72, 24, 1), poses(np.full(36, 120.0), 90.0, 1.0, np.linspace(0, 30, 36)))])
    last = run(scene, "siammask-e")[-1]
    assert last.angle == pytest.approx(30, abs=10) and last.width > 2 * last.height


@pytest.mark.parametrize("name", ["d3s", "d3s-lt"])
def test_d3s_tells_a_disc_from_the_corners_of_its_box(name):
    scene = Scene(dim(), [Actor(ball(50, (230, 40, 30)), poses(100 + 3.0 * np.arange(6), 90.0))])
    y, x = np.indices((180, 240))
    mask, disc = run(scene, name)[-1].mask, np.hypot(x - 115, y - 90) < 25
    assert (mask & disc).sum() / (mask | disc).sum() > 0.85


@pytest.mark.parametrize("name", ["d3s", "siammask-e"])
def test_real_masks_beat_the_filled_true_box(data, name):
    (clip,) = limpet.datasets.load(data / "native/davis").clips
    masks = limpet.track(clip.source, {"a": limpet.Box(*clip.truth.boxes[0])}, tracker=name).masks
    ours, filled = [], []
    for frame in range(1, len(clip)):
        truth = clip.truth.outlines[frame]
        wanted, found = (mask.whole(*clip.size) for mask in (truth, masks.get((frame, "a"), Mask.of(np.zeros((1, 1))))))
        ours.append((wanted & found).sum() / (wanted | found).sum())
        filled.append(truth.pixels().mean())
    assert np.mean(ours) > np.mean(filled)


def test_mdnet_learns_a_look_alike_beside_the_target_as_a_negative():
    scene = glide(12, x=np.full(12, 120.0), y=90.0)
    scene.actors.append(Actor(Image.blend(card(40, 32, 1), card(40, 32, 9), 0.3), poses(np.r_[72.0], 90.0)))
    tracker = limpet.create("mdnet")
    tracker.init(scene[0], scene.box())
    boxes = torch.stack([tracker._crop.box_of(Window(x, 90, 40, 32)) for x in (120, 72)])
    own, twin = tracker._verifier.scores(tracker._maps, boxes)
    assert own > 0 > twin


def test_stark_reports_a_missing_target():
    scene = glide(18, x=np.full(18, 120.0), y=90.0)
    scene.background, scene.poses[6:12] = dim(), np.nan
    assert [estimate.status for estimate in run(scene, "stark")] == ["tracked"] * 5 + ["lost"] * 6 + ["tracked"] * 6


@pytest.mark.parametrize(("interval", "returns"), [(8, True), (1000, False)])
def test_ptav_rolls_back_after_a_planted_drift(interval, returns):
    scene, tracker = dimmed(glide(30)), limpet.create("ptav", interval=interval)
    tracker.init(scene[0], scene.box())
    for index in range(1, 30):
        if index == 5:
            tracker._restart(limpet.Frame.of(scene[4]), Window(*scene.poses[4, :2] + (-10, 50), 40, 32))
        last = tracker.update(scene[index])
    assert (np.hypot(last.x - scene.poses[29, 0], last.y - scene.poses[29, 1]) < 3) == returns
