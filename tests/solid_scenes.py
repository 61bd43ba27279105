"""Rendered colour and depth: a block that turns, and passes behind a board that looks like it."""

import numpy as np
from scipy.spatial.transform import Rotation

from limpet import Box
from limpet.scenes import texture

WIDTH, HEIGHT = 320, 200
INTRINSICS = (300.0, 300.0, 159.5, 99.5)


def turning_block(seed, count=110, degrees=200):
    """Pictures, depth in millimetres, each frame's true box, and the share of the block that is in sight."""
    random, (y, x) = np.random.default_rng(seed), np.mgrid[:HEIGHT, :WIDTH]
    rays = np.dstack([(x - INTRINSICS[2]) / 300, (y - INTRINSICS[3]) / 300, np.ones(x.shape)])
    wall, skin = np.asarray(texture(WIDTH, HEIGHT, 100 + seed)), np.asarray(texture(300, 100, seed, finest=4))
    board, half = (abs(x - 175) < 42) & (abs(y - 100) < 70), np.array([110, 125, 95])
    pictures, depths, boxes, shares = [], [], [], []
    for t in np.linspace(0, 1, count):
        centre = np.array([-560 + 1200 * t, 60 * np.sin(5 * t + seed), 1500 + 250 * t])
        turn = Rotation.from_euler("yx", [30 + degrees * t, 15], degrees=True).as_matrix()
        origin, along = -centre @ turn, rays @ turn
        entries = (-np.sign(along) * half - origin) / along
        near, face = entries.max(2), entries.argmax(2)
        hit = near < ((np.sign(along) * half - origin) / along).min(2)
        point, face = (origin + near[..., None] * along)[hit] / half, face[hit]
        u, v, side = (np.take_along_axis(point, (face[:, None] + k) % 3, 1)[:, 0] for k in (1, 2, 0))
        picture, depth = wall.astype(float), np.full(x.shape, 3000.0)
        picture[hit] = skin[(25 + 24 * v + 50 * (side > 0)).astype(int), (25 + 24 * u + 50 * face).astype(int)]
        depth[hit] = near[hit]
        picture[board], depth[board] = skin[y[board] % 100, (x[board] - 133) % 150], 900
        depth = np.where(random.random(x.shape) < 0.01, 0, depth * random.normal(1, 0.001, x.shape))
        pictures.append((picture + random.normal(0, 2, picture.shape)).clip(0, 255).astype(np.uint8))
        depths.append(depth.astype(np.uint16))
        boxes.append(Box(x[hit].min(), y[hit].min(), np.ptp(x[hit]) + 1, np.ptp(y[hit]) + 1))
        shares.append(1 - board[hit].mean())
    return pictures, depths, np.array(boxes, float), np.array(shares)
