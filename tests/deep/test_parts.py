import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

import limpet
from limpet.core.masks import Mask
from limpet.deep.backbone import features_of
from limpet.deep.crops import SIDE, Crop, cell_places, overlaps, pooled
from limpet.deep.online import TAPS, Memory, conjugate_gradients, pull, respond
from limpet.parts.silhouette import box_of
from limpet.parts.window import Window
from limpet.scenes import texture

seeds = given(st.integers(0, 999))


@seeds
def test_pooling_is_the_mean_of_the_bilinear_map_over_each_bin(seed):
    torch.manual_seed(seed)
    maps, box = torch.randn(1, 3, 9, 9), torch.cat([torch.rand(2) * 16 - 8, 8 + 30 * torch.rand(2)])
    steps = (torch.arange(200) + 0.5) / 200 - 0.5
    grid = torch.stack(torch.meshgrid(box[0] + box[2] * steps, box[1] + box[3] * steps, indexing="xy"), -1) / 32
    dense = F.avg_pool2d(F.grid_sample(maps, grid[None], align_corners=True), 50)
    torch.testing.assert_close(pooled(maps, box[None, None], 4, 8)[0, 0], dense[0].permute(1, 2, 0), atol=2e-3, rtol=0)


@seeds
def test_pull_is_the_transpose_of_respond(seed):
    torch.manual_seed(seed)
    maps, filters, values = torch.randn(2, 3, 7, 7, 4), torch.randn(2, TAPS**2, 4), torch.randn(2, 3, 7, 7)
    assert abs((respond(maps, filters) * values).sum() - (pull(maps, values) * filters).sum()) < 1e-2


def test_conjugate_gradients_solve_in_as_many_steps_as_unknowns():
    torch.manual_seed(0)
    root, answer = torch.randn(6, 6, dtype=torch.float64), torch.randn(6, dtype=torch.float64)
    matrix = root @ root.T + torch.eye(6)
    torch.testing.assert_close(conjugate_gradients(lambda v: matrix @ v, matrix @ answer, 6), answer)


def test_the_memory_is_bounded_and_keeps_the_mark():
    memory = Memory(-torch.ones(2, 1), torch.zeros(2, 4), 5)
    for number in range(100):
        memory.add(torch.tensor([float(number)]), torch.zeros(4), 0.2)
    maps, _, weights = memory.samples
    assert sorted(maps.flatten().tolist()) == [-1, -1, 95, 96, 97, 98, 99]
    assert weights.sum() == pytest.approx(1) and weights[0, :2].sum() == pytest.approx(0.25)


def test_overlaps_of_known_boxes():
    others = torch.tensor([[0.0, 0, 4, 4], [2, 0, 4, 4], [0, 0, 2, 2], [9, 0, 4, 4]])
    assert overlaps(others[0], others).tolist() == pytest.approx([1, 1 / 3, 1 / 4, 0])


def test_features_move_by_a_cell_when_the_picture_does():
    frame, cpu = limpet.Frame.of(np.asarray(texture(400, 300, 1))), torch.device("cpu")
    here, there = (features_of(Crop(x, 150, 1, 1).cut(frame, cpu)).coarse.float() for x in (190, 206))
    assert here.shape == (1, 256, 15, 15)
    assert F.cosine_similarity(here[..., 7, 8], there[..., 7, 7]) > 0.98 > F.cosine_similarity(here, there).max()


def test_a_map_in_a_crop_becomes_the_same_shape_in_the_frame():
    crop, places = Crop(40.0, 30.0, 0.5, 0.25), cell_places(57, (SIDE - 1) / 56, torch.zeros(0))
    mask = crop.mask_of(41 - torch.hypot(places, places[:, None]), 55, 100)
    assert mask[:4] == (20, 20, 35, 21)


@pytest.mark.parametrize("degrees", [0, 25, -40, 70])
def test_a_bars_mask_gives_its_sides_and_angle(degrees):
    y, x = np.indices((200, 200)) - 100
    local = (x + 1j * y) / np.exp(1j * np.radians(degrees))
    mask = Mask.of((abs(local.real) < 60.5) & (abs(local.imag) < 12.5))
    assert box_of(mask, Window(0, 0, 1, 1, degrees + 20))[:5] == pytest.approx((100, 100, 121, 25, degrees), abs=1.2)
