"""Correlation filters with a closed form. Each learns to answer its samples, which are centred, with a peak."""

import numpy as np

from limpet.core.frame import Array
from limpet.parts.algebra import blend
from limpet.parts.correlation.fourier import Fourier, cross, power


class LinearFilter:
    """The least squares filter of MOSSE and DSST: running means of the samples and of their power.

    `sigma` is the peak's deviation in cells, and `ridge` a share of the mean power that damps the faint frequencies.
    """

    def __init__(self, fourier: Fourier, sample: Array, sigma: float, ridge: float) -> None:
        self._fourier, self._label = fourier, fourier.gaussian(sigma)
        self._mean, self._power = sample.copy(), power(sample)
        self._ridge = np.float32(ridge * self._power.mean() + 1e-9)

    def respond(self, sample: Array) -> Array:
        return self._fourier.inverse(cross(self._mean, sample, self._label / (self._power + self._ridge)))[..., 0]

    def learn(self, sample: Array, rate: float) -> None:
        blend(self._mean, sample, rate)
        blend(self._power, power(sample), rate)


class KernelFilter:
    """Kernel ridge regression over all cyclic shifts (Henriques et al., PAMI 2015), with a Gaussian kernel.

    `width` is the kernel's, as a multiple of the first sample's length.
    """

    def __init__(self, fourier: Fourier, sample: Array, sigma: float, width: float, ridge: float = 1e-4) -> None:
        self._fourier, self._label, self._ridge = fourier, fourier.gaussian(sigma), np.float32(ridge)
        self._ones = np.ones_like(self._label)
        self._sharpness = 1 / (width**2 * self._energy(sample) + 1e-9)
        self._mean, self._weights = sample.copy(), self._solve(sample)

    def respond(self, sample: Array) -> Array:
        similarity = self._kernel(self._mean, sample, self._energy(self._mean) + self._energy(sample))
        return self._fourier.inverse(similarity * self._weights[:, None, :, None])[..., 0]

    def learn(self, sample: Array, rate: float) -> None:
        blend(self._mean, sample, rate)
        blend(self._weights, self._solve(sample), rate)

    def _solve(self, sample: Array) -> Array:
        similarity = self._kernel(sample, sample, 2 * self._energy(sample))[:, 0, :, 0]
        return self._label / (abs(similarity) + self._ridge)

    def _kernel(self, first: Array, second: Array, energy: float) -> Array:
        """The spectrum of the kernel between `first` and every shift of `second`."""
        distances = np.float32(energy) - 2 * self._fourier.inverse(cross(first, second, self._ones))
        return self._fourier.forward(np.exp(np.maximum(distances, 0) * np.float32(-self._sharpness)))

    def _energy(self, sample: Array) -> float:
        return self._fourier.total(power(sample))
