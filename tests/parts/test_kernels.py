import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from limpet import Frame
from limpet.parts.convolution import Convolution, copy_map, double
from limpet.parts.discriminant import Discriminant
from limpet.parts.peaks import find_peak
from limpet.parts.sampling import sample
from limpet.parts.search import sweep
from limpet.parts.window import Window

RANDOM = np.random.default_rng(0)
PICTURE = RANDOM.integers(0, 256, (40, 50, 3), "u1")


@given(st.floats(-30, 80), st.floats(-30, 80), st.floats(0.1, 2), st.floats(-4, 4))
def test_sampling_is_bilinear_with_repeated_edges(x, y, zoom, turn):
    matrix = np.array([[zoom * np.cos(turn), -zoom * np.sin(turn), x], [zoom * np.sin(turn), zoom * np.cos(turn), y]])
    patch = sample(Frame.of(PICTURE), matrix, np.empty((3, 9, 21), "f4"))
    rows, columns = np.mgrid[:9, :21]
    places = np.einsum("ab,bij->aij", matrix, [columns, rows, np.ones_like(rows)])[::-1]
    expected = [ndimage.map_coordinates(PICTURE[..., c] / 255, places, order=1, mode="nearest") for c in range(3)]
    np.testing.assert_allclose(patch, expected, atol=1e-4)


@given(st.lists(st.floats(), min_size=6, max_size=6))
def test_no_matrix_makes_the_sampler_leave_the_picture(values):
    patch = sample(Frame.of(PICTURE), np.reshape(values, (2, 3)), np.empty((3, 4, 9), "f4"))
    assert ((patch > -1e-3) & (patch < 1.001)).all()


def test_shrinking_keeps_places_and_averages_noise():
    ramp = np.tile(np.arange(400, dtype="f4"), (400, 1))
    matrix, out = np.array([[9.3, 0, 20.2], [0, 9.3, 20]]), np.empty((3, 30, 30), "f4")
    np.testing.assert_allclose(sample(Frame.of(ramp), matrix, out)[0, 0], 20.2 + 9.3 * np.arange(30), atol=1e-3)
    assert sample(Frame.of(RANDOM.standard_normal((400, 400))), matrix, out).std() < 0.55


def test_fixed_point_is_close_to_floats_and_cannot_overflow():
    random = np.random.default_rng(1)
    source, weights = random.standard_normal((10, 12, 48), "f4"), random.normal(0, 0.05, (3, 3, 48, 16))
    weights[..., 0] = 1
    fixed = np.zeros(source.shape, np.int16)
    exact, quick = (Convolution(each, weights, np.ones(16), relu=False) for each in (source, fixed))
    for _ in range(2):
        copy_map(source, fixed), exact.run(), quick.run()
        np.testing.assert_allclose(quick.out[..., 1:], exact.out[..., 1:], atol=0.01 * abs(source).max())
        np.testing.assert_allclose(quick.out[..., 0], exact.out[..., 0], rtol=0.01, atol=0.1)
        source[:] = 63.9
    copy_map(np.float32([np.inf, -1e9, 0.5, -0.003] * 4), out := np.zeros(16, np.int16))
    assert out[:4].tolist() == [16383, -16383, 128, -1]


@pytest.mark.parametrize(("size", "stride"), [(1, 1), (3, 1), (3, 2), (4, 2)])
def test_convolution(size, stride):
    source, weights = (
        RANDOM.standard_normal((5, 14, 25), "f4").transpose(1, 2, 0),
        RANDOM.normal(size=(size, size, 5, 32)),
    )
    layer = Convolution(source, weights, np.arange(32) / 10, stride=stride, padding=1)
    layer.run()
    sums = np.dstack(
        [signal.correlate(source.astype(float), weights[..., out], "valid") + out / 10 for out in range(32)]
    )
    np.testing.assert_allclose(layer.out, np.pad(sums[::stride, ::stride].clip(0), ((1, 1), (1, 1), (0, 0))), atol=1e-4)


def test_doubling():
    coarse, fine = RANDOM.standard_normal((4, 5, 16), "f4"), np.empty((8, 10, 16), "f4")
    double(coarse, fine)
    places = np.mgrid[:8, :10] / 2
    np.testing.assert_allclose(
        fine[..., 3], ndimage.map_coordinates(coarse[..., 3], places, order=1, mode="nearest"), 1e-4
    )


@given(st.floats(4, 15), st.floats(4, 15))
def test_a_peak_is_found_between_cells(x, y):
    rows, columns = np.mgrid[:20, :20]
    response = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 6).astype("f4")
    peak = find_peak(response, np.ones_like(response))
    assert peak == pytest.approx((x, y, 1), abs=0.04)


def test_the_discriminant_learns_to_ignore_a_look_alike():
    features = RANDOM.standard_normal((40, 40, 16), "f4")
    features[25:30, 25:30, :12] = features[12:17, 15:20, :12]
    learner = Discriminant((5.0, 5.0), 8)
    for _ in range(60):
        learner.learn(features, 9.0, 6.0)
    response = learner.respond(features)
    assert response[6, 9] == pytest.approx(1, abs=0.05) and response[19, 19] < 0.05


def test_the_sweep_starts_near_and_reaches_everywhere():
    windows = sweep(*[Window(100, 100, 20, 20)] * 2, 640, 360, (1.0, 1.0))
    places = np.array([next(windows)[:2] for _ in range(500)])
    assert abs(places[:8] - 100).max() == 40
    for corner in ((0, 0), (639, 0), (0, 359), (639, 359), (333, 222)):
        assert abs(places - corner).max(1).min() <= 20
