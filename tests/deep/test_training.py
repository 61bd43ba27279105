import numpy as np
import pytest
import torch
from benchmark_trees import plain_set
from helpers import command, glide
from PIL import Image
from safetensors.torch import load_file

import limpet
from limpet.deep.heads.head import SHIPPED
from limpet.deep.training import trainer
from limpet.deep.training.synthetic import Studio
from limpet.scenes import Actor, Scene, ball, poses, texture


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    plain_set(folder / "clips")
    (folder / "photos").mkdir()
    for seed in range(2):
        scene = Scene(texture(200, 160, seed, finest=30), [Actor(ball(80, (230, 40, 30)), poses(np.r_[100.0], 80))])
        Image.fromarray(scene[0]).save(folder / "photos" / f"{seed}.png")
    return folder


def test_synthetic_boxes_are_around_their_masks(folder):
    studio, random, gaps = Studio(folder / "photos", folder, torch.device("cpu")), np.random.default_rng(0), []
    for episode in (studio.episode(random) for _ in range(10)):
        assert episode.boxes[0, :2].abs().max() < 6 and episode.boxes[0, 2:].prod().sqrt() == pytest.approx(52, abs=6)
        whole = zip(episode.masks[episode.seen > 0.99], episode.boxes[episode.seen > 0.99], strict=True)
        gaps += [(mask.gt(0.5).nonzero().float().mean(0).flip(0) - 112 - box[:2]).norm() for mask, box in whole]
    assert len(gaps) > 15 and np.median(gaps) < 4


def test_the_command_trains_every_head_and_a_tracker_uses_them(folder):
    sources = "--photos", folder / "photos", "--data", folder / "clips"
    done = command("train", *sources, "-o", folder / "all", "--episodes", 1, "--steps", 2, "--batch", 2)
    assert done.returncode == 0, done.stderr
    assert {path.name for path in (folder / "all").glob("*.*")} == {path.name for path in SHIPPED.glob("*.safetensors")}
    scene = glide(3)
    own, shipped = (
        limpet.track(scene, {"a": scene.box()}, tracker="drnet", settings={"weights": weights})["a"]["x"][-1]
        for weights in (str(folder / "all"), "")
    )
    assert own != shipped and np.isfinite(own)


def test_a_stopped_run_goes_on_to_the_same_weights(folder, monkeypatch):
    def stop(done, total):
        if (done, total) == (4, 6):
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "SAVE_EVERY", 3)
    options, steps = {"data": [folder / "clips"], "episodes": 1, "steps": 6, "batch": 2, "cache": folder / "c"}, []
    (whole,) = trainer.train(folder / "whole", ["overlap"], **options)
    next((folder / "c").glob("*/*.state")).unlink()
    with pytest.raises(KeyboardInterrupt):
        trainer.train(folder / "parts", ["overlap"], **options, progress=stop)
    (parts,) = trainer.train(folder / "parts", ["overlap"], **options, progress=lambda done, _: steps.append(done))
    assert steps == [4, 5, 6]
    torch.testing.assert_close(load_file(parts), load_file(whole), rtol=0, atol=0)


def test_the_shipped_heads_are_small():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.glob("*.safetensors")) < 25e6
