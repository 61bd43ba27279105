import numpy as np
import pytest
from helpers import encode, glide, weave

import limpet


def flagged(order):
    return {"crf": "12", "x264-params": f"{order}=1"}


@pytest.fixture(scope="module")
def scene():
    return glide(60, x=50 + 2.5 * np.arange(60), y=90.0)


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_each_field_is_a_frame_at_its_true_height(tmp_path, scene, order):
    path = encode(tmp_path / "a.ts", weave(scene, order), options=flagged(order))
    video = limpet.Video(path)
    assert (video.field_order, video.rate, len(video)) == (order, 50, 60)
    for index in (31, 30):
        assert abs(video[index].rgb() - scene[index].astype(float)).mean() < 5
    rows = limpet.track(path, {"card": limpet.Mark(scene.box(31), 31)})["card"]
    np.testing.assert_allclose(rows["time"], np.arange(60) / 50, atol=1e-6)
    assert (np.diff(rows["x"]) > 1.5).all()
    assert abs(np.diff(rows["y"])[::2].mean()) < 0.08 and abs(rows["y"] - 90).max() < 0.5


@pytest.mark.parametrize("options", [flagged("bff"), {"crf": "12"}])
def test_the_picture_overrules_wrong_or_missing_flags(tmp_path, scene, options):
    assert limpet.Video(encode(tmp_path / "a.mp4", weave(scene, "tff"), options=options)).field_order == "tff"


def test_footage_that_is_only_flagged_stays_as_it_is(tmp_path, scene):
    path = encode(tmp_path / "a.ts", scene, options=flagged("tff"))
    video = limpet.Video(path)
    assert (video.flagged_interlaced, video.field_order, len(video)) == (True, "progressive", 60)
    assert len(limpet.Video(path, field_order="bff")) == 120


def test_the_flags_decide_when_nothing_moves(tmp_path):
    still = glide(20, x=np.full(20, 90.0), y=90.0)
    assert limpet.Video(encode(tmp_path / "a.mp4", still, options=flagged("bff"))).field_order == "bff"
