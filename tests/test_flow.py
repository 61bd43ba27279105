import numpy as np
import pytest
from scipy import ndimage

import limpet
from limpet import flow
from limpet.scenes import texture


@pytest.mark.parametrize("method", [flow.lucas_kanade, flow.horn_schunck])
def test_a_known_flow_of_many_pixels(method):
    second = np.asarray(texture(201, 163, 1))
    y, x = np.mgrid[:163, :201]
    truth = np.dstack([9 + 0.03 * (y - 80), -5 + 2 * np.sin(x / 50)])
    places = y + truth[..., 1], x + truth[..., 0]
    first = np.dstack([ndimage.map_coordinates(second[..., c] / 255, places, mode="nearest") for c in range(3)])
    found = method(first, second)
    assert found.shape == (163, 201, 2) and np.linalg.norm(found - truth, axis=2)[20:-20, 20:-20].mean() < 0.12


@pytest.mark.parametrize("method", [flow.lucas_kanade, flow.horn_schunck])
def test_blank_and_mismatched_pictures(method):
    assert not method(np.zeros((8, 9)), np.zeros((8, 9))).any()
    with pytest.raises(limpet.LimpetError, match="9x8 and 10x8"):
        method(np.zeros((8, 9)), np.zeros((8, 10)))


def test_the_picture():
    colours = flow.picture(np.array([[[2.0, 0], [-1, 0], [0, 0]]]), longest=2)
    assert colours.tolist() == [[[255, 0, 0], [128, 255, 255], [255, 255, 255]]]
