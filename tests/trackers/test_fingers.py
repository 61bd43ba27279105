from dataclasses import replace

import numpy as np
import pytest
from helpers import weave
from PIL import Image

import limpet
from limpet.scenes import CASES, Reach


def misses(rows, tips):
    return np.hypot(rows["x"] - tips[:, 0], rows["y"] - tips[:, 1])


@pytest.mark.parametrize("case", CASES)
def test_a_fingertip_is_held_through_each_hard_case(case):
    reach = Reach(case, seed=3)
    away = misses(limpet.track(reach, {"tip": limpet.Point(*reach.tips[0])})["tip"], reach.tips)
    # A burnt-out finger has no pattern left to align, so its outline's features lead until that is back.
    assert away.max() < (4 if case == "overexposed" else 1) and away[-5:].max() < 0.3


def test_a_turning_finger_in_fields_of_wide_pixels():
    reach = Reach()
    squeezed = [np.asarray(Image.fromarray(frame).resize((300, 300), Image.Resampling.LANCZOS)) for frame in reach]
    frames = [replace(limpet.Frame.of(frame), pixel_aspect=4 / 3) for frame in weave(squeezed, "tff")]
    tips = (reach.tips + 0.5) * (0.75, 1) - 0.5
    rows = limpet.track(frames, {"tip": limpet.Point(*tips[0])}, field_order="tff")["tip"]
    assert np.sqrt(np.mean(misses(rows, tips) ** 2)) < 0.15


@pytest.mark.parametrize("case", ["plain", "bending", "white dot", "trailing", "zooming"])
@pytest.mark.parametrize("dark", [False, True])
def test_a_rough_click_snaps_to_the_tip_and_gives_the_direction(case, dark):
    reach = Reach(case)
    centre, radius, way, _ = reach.pose(20 / 50)
    tip, picture = centre + radius * way, 255 - reach[20] if dark else reach[20]
    marks = limpet.snap_to_fingertips([picture], {"tip": [limpet.Mark(limpet.Point(tip.real + 5, tip.imag - 7))]})
    found, axis = (complex(*marks[name][0].shape) for name in ("tip", "tip.axis"))
    assert abs(found - tip) < 0.05 * radius and abs(np.angle((found - axis) / way, deg=True)) < 1


def test_a_click_far_from_any_finger_is_refused():
    with pytest.raises(limpet.LimpetError, match="no fingertip near tip on frame 0"):
        limpet.snap_to_fingertips(Reach()[:1], {"tip": [limpet.Mark(limpet.Point(350, 40))]})
