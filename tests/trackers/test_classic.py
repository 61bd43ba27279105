import numpy as np
import pytest
from helpers import errors, glide
from PIL import Image

import limpet
from limpet.scenes import texture


@pytest.mark.parametrize("as_box", [False, True])
@pytest.mark.parametrize("name", ["default", "lk", "template"])
def test_each_follows_loses_and_resumes(name, as_box):
    scene = glide(30, target=(60, 60))
    shape, frames = scene.box() if as_box else limpet.Point(*scene.poses[0, :2]), scene[:]
    frames[15] = np.asarray(texture(240, 180, 77))
    rows = limpet.track(frames, {"a": shape}, tracker=name).rows
    assert np.isnan(rows["x"]).nonzero()[0].tolist() == [15] and np.nanmax(errors(rows, scene)) < 0.4
    assert rows["confidence"][15] < 0.5 < rows["confidence"][14] and (rows["width"][-1] > 0) == as_box


def test_static_never_moves():
    rows = limpet.track(glide(5), {"a": limpet.Point(3, 4)}, tracker="static").to_pandas()
    assert rows.x.tolist() == [3] * 5 and rows.status[4] == "tracked"


def test_lk_catches_a_jump_through_its_pyramid():
    scene = glide(2, target=(150, 150), x=np.array([100.0, 117.3]), y=90.0)
    ends = [
        limpet.track(scene, {"a": limpet.Point(100, 90)}, tracker="lk", settings={"levels": n}).rows["x"][1]
        for n in (1, 3)
    ]
    assert np.isnan(ends[0]) and ends[1] == pytest.approx(117.3, abs=0.1)


CHANGES = {
    "translation": [[0, 0, 9], [0, 0, -6], [0, 0, 0]],
    "similarity": [[0.1, -0.4, 9], [0.4, 0.1, -6], [0, 0, 0]],
    "affine": [[0.25, 0.2, 9], [-0.1, -0.15, -6], [0, 0, 0]],
    "homography": [[0.1, 0.1, 9], [0, -0.1, -6], [0.005, 0.003, 0]],
}


@pytest.mark.parametrize("warp", CHANGES)
def test_template_recovers_each_warp(warp):
    ground, centred, frames = texture(720, 720, 3, finest=9), np.array([[1, 0, 120], [0, 1, 120], [0, 0, 1]]), []
    for share in np.linspace(0, 1, 25):
        back = np.diag([3, 3, 1]) @ centred @ np.linalg.inv(centred @ (np.eye(3) + share * np.array(CHANGES[warp])))
        back = back @ np.diag([1 / 3, 1 / 3, 1])
        fine = ground.transform((720, 720), Image.Transform.PERSPECTIVE, (back / back[2, 2]).ravel()[:8].tolist(), 3)
        frames.append(np.asarray(fine.reduce(3)))

    def miss(kind):
        box = limpet.Box.around(119.5, 119.5, 70, 70)
        last = limpet.track(frames, {"a": box}, tracker="template", settings={"warp": kind}).rows[-1]
        return np.nan_to_num(np.hypot(last["x"] - 128.5, last["y"] - 113.5), nan=99)

    assert miss(warp) < 0.06
    simpler = list(CHANGES).index(warp) - 1
    assert simpler < 0 or miss(list(CHANGES)[simpler]) > 0.12


def test_settings_are_typed():
    assert limpet.create("lk", radius="7").radius == 7
    for settings, cause in (({"radius": 7.5}, "whole number"), ({"motion": "brownian"}, "random-walk")):
        with pytest.raises(limpet.LimpetError, match=cause):
            limpet.create("lk", **settings)
