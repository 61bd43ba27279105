import numpy as np
import pytest
from helpers import encode, glide

import limpet
from limpet.video.writing import write_video


@pytest.mark.parametrize(("pixels", "size"), [("yuv420p", (240, 180)), ("yuv444p", (241, 181))])
def test_paint_has_its_colour_and_the_rest_is_kept(tmp_path, pixels, size):
    def draw(canvas, frame):
        canvas.blend(-5, 11, np.full((30, 45), 255, "u1"), (220, 40, 30))
        canvas.blend(220, 160, np.full((99, 99), 128, "u1"), np.zeros((99, 99, 3), "u1"))

    frame = limpet.Video(encode(tmp_path / "a.mp4", glide(1, size=size), pixels=pixels))[0]
    write_video(tmp_path / "b.mp4", [(frame, 0.0)], 25, draw=draw)
    before, after = frame.rgb()[:180, :240].astype(int), limpet.Video(tmp_path / "b.mp4")[0].rgb()[:180, :240]
    assert after[16:36, :34].mean((0, 1)) == pytest.approx((220, 40, 30), abs=4)
    assert after[164:, 224:].mean() == pytest.approx(before[164:, 224:].mean() / 2, abs=3)
    assert abs((after - before)[50:150].mean((0, 1))).max() < 2.5
