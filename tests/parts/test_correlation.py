import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limpet.parts.algebra import multiply
from limpet.parts.correlation.filters import KernelFilter, LinearFilter
from limpet.parts.correlation.fourier import Fourier, power
from limpet.parts.hog import hog

RANDOM = np.random.default_rng(0)
odd = st.integers(0, 12).map(lambda half: 2 * half + 1)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 40))
def test_products(rows, inner, columns):
    a, b = RANDOM.normal(size=(rows, inner)), RANDOM.normal(size=(2, inner, columns))
    np.testing.assert_allclose(multiply(a, b), a @ b, atol=1e-4)


@given(odd, odd, st.sampled_from([1, 3, 32]))
def test_the_transform_is_numpys(rows, columns, channels):
    maps, fourier = RANDOM.normal(size=(rows, columns, channels)), Fourier((rows, columns))
    spectrum = fourier.forward(maps)
    wanted = np.fft.fftshift(np.fft.fft2(np.fft.ifftshift(maps, (0, 1)), axes=(0, 1)), 1)[: rows // 2 + 1]
    np.testing.assert_allclose(spectrum[:, 0] + 1j * spectrum[:, 1], wanted, atol=1e-3)
    assert fourier.total(power(spectrum)) == pytest.approx((maps**2).sum(), rel=1e-4)
    fourier.recentre(spectrum, 2.0, -1.0)
    np.testing.assert_allclose(fourier.inverse(spectrum), np.roll(maps, (1, -2), (0, 1)), atol=1e-4)


def test_the_kernel_filter_is_ridge_regression_on_all_shifts():
    x, z = RANDOM.normal(size=(2, 5, 7, 2))
    shifts = [(down, across) for down in range(-2, 3) for across in range(-3, 4)]
    xs, zs = (np.array([np.roll(each, np.negative(shift), (0, 1)).ravel() for shift in shifts]) for each in (x, z))

    def kernel(a, b):
        return np.exp(-((a[:, None] - b) ** 2).sum(2) / (x**2).sum())

    weights = np.linalg.solve(kernel(xs, xs) + 0.01 * np.eye(35), np.exp(-np.square(shifts).sum(1) / 2))
    fourier = Fourier((5, 7))
    response = KernelFilter(fourier, fourier.forward(x), 1.0, 1.0, 0.01).respond(fourier.forward(z))
    np.testing.assert_allclose(response.ravel(), kernel(zs, xs) @ weights, atol=1e-4)


def test_the_linear_filter_answers_a_shift_with_its_peak():
    x, fourier = RANDOM.normal(size=(15, 15, 4)), Fourier((15, 15))
    response = LinearFilter(fourier, fourier.forward(x), 1.0, 1e-6).respond(
        fourier.forward(np.roll(x, (2, -3), (0, 1)))
    )
    assert response[9, 4] == pytest.approx(1, abs=1e-3) == response.max()


@pytest.mark.parametrize("direction", range(16))
def test_hog_finds_a_ramps_direction_at_any_contrast(direction):
    y, x = np.mgrid[:21, :29].astype(np.float32)
    ramp = (x * np.cos(direction * np.pi / 8) + y * np.sin(direction * np.pi / 8)).astype(np.float32)[None]
    cells = hog(ramp / 30)
    assert cells.shape == (4, 6, 32)
    assert np.flatnonzero(cells[2, 2] > 0.01).tolist() == [direction, 16 + direction % 8]
    np.testing.assert_allclose(hog(ramp / 100), cells, atol=1e-3)
