import numpy as np
import pytest
from helpers import glide, modules_after

import limpet


def test_the_tutorial_loop():
    scene = glide(30)
    scene.poses[15:20] = np.nan
    frames = [np.ascontiguousarray(frame[..., ::-1]) for frame in scene]
    tracker, reference = limpet.opencv.Tracker(), limpet.create()
    assert tracker.init(frames[0], (50, 74, 40, 32))
    reference.init(scene[0], limpet.Box(50, 74, 40, 32))
    for index, frame in enumerate(frames[1:], 1):
        ok, box = tracker.update(frame)
        assert tracker.getTrackingScore() == pytest.approx(reference.update(scene[index]).confidence, abs=1e-3)
        assert type(ok) is bool and all(type(value) is int for value in box)
        if 15 <= index < 20:
            assert (ok, box) == (False, (0, 0, 0, 0))
        else:
            assert ok and np.allclose(box, scene.box(index), atol=2)


def test_arrays_need_neither_pyav_nor_opencv():
    loaded = modules_after(
        "import limpet, numpy as np\n"
        "image = np.random.default_rng(0).integers(0, 255, (90, 90, 3), 'u1')\n"
        "tracker = limpet.opencv.Tracker(); tracker.init(image, (9, 9, 30, 30)); tracker.update(image)\n"
        "limpet.track([image] * 2, {'a': limpet.Box(9, 9, 30, 30)})"
    )
    assert "numba" in loaded and not loaded & {"av", "cv2"}
