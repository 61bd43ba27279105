import numpy as np
import pytest

from limpet import Box, Estimate, Frame, Status


def test_a_box_starts_at_its_first_pixel():
    assert Box(90, 40, 64, 80).centre == (121.5, 79.5)
    assert Estimate.marked(Box(90.25, 40, 64, 80)).box == (90.25, 40, 64, 80)


def test_angles_are_clockwise_on_screen():
    turned = Estimate(0, 0, 40, 20, 90, 1, Status.TRACKED)
    np.testing.assert_allclose(turned.corners, [[10, -20], [10, 20], [-10, 20], [-10, -20]], atol=1e-9)
    assert turned.box[2:] == pytest.approx((20, 40))


def test_a_box_turns_on_screen_when_pixels_are_not_square():
    assert Estimate(0, 0, 20, 40, 33, 1, Status.TRACKED, pixel_aspect=2).box[2:] == pytest.approx((20, 40))


@pytest.mark.parametrize("convert", [lambda a: a, lambda a: a.astype("u2") * 257, lambda a: a / 255, lambda a: a * 1.0])
def test_any_depth_is_shown_alike(convert):
    picture = np.random.default_rng(0).integers(0, 256, (20, 30, 3), "u1")
    assert (Frame.of(convert(picture)).rgb() == picture).all()
    assert (Frame.of(convert(picture[..., ::-1]), bgr=True).rgb() == picture).all()
