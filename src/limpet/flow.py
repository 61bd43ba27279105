"""Dense optical flow between two pictures, as (height, width, 2) arrays of dx, dy in pixels."""

import numpy as np

from limpet.core.errors import LimpetError, SourceError
from limpet.core.frame import SAME_PLACE, Array, Frame
from limpet.parts.dense_flow import Solver, coarse_to_fine, smoothness_solver, window_solver
from limpet.parts.sampling import sample

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def lucas_kanade(a: Frame | Array, b: Frame | Array, *, window: float = 3.0, warps: int = 1) -> Array:
    """Where each pixel of `a` is in `b`, taking the flow as constant over a Gaussian of deviation `window` pixels.

    Lucas and Kanade (IJCAI 1981), coarse to fine, with a median filter after each of the `warps` on a level.
    """
    if not 0.5 <= window <= 100:
        raise LimpetError(f"The window must be from 0.5 to 100 pixels, not {window}.")
    return _flow(a, b, window_solver(window), warps)


def horn_schunck(
    a: Frame | Array, b: Frame | Array, *, smoothness: float = 0.1, warps: int = 2, sweeps: int = 15
) -> Array:
    """Where each pixel of `a` is in `b`, by the flow that best balances constant brightness against `smoothness`.

    Horn and Schunck (AI 1981), coarse to fine, with a median filter after each of the `warps` on a level. `smoothness`
    is their alpha, for pictures scaled to a deviation of 1, and `sweeps` the iterations for each warp.
    """
    if not smoothness > 0:
        raise LimpetError(f"The smoothness must be above 0, not {smoothness}.")
    return _flow(a, b, smoothness_solver(smoothness, int(sweeps)), warps)


def picture(flow: Array, *, longest: float | None = None) -> Array:
    """A flow as RGB: hue is direction, with red to the right, and saturation is length.

    It is full at `longest` pixels; by default, at the length that 99 % of the flow stays under.
    """
    from matplotlib.colors import hsv_to_rgb

    vectors = np.nan_to_num(flow[..., 0] + 1j * flow[..., 1])
    full = longest or np.percentile(abs(vectors), 99) or 1.0
    hsv = np.angle(vectors) / (2 * np.pi) % 1, (abs(vectors) / full).clip(0, 1), np.ones(vectors.shape)
    return (255 * hsv_to_rgb(np.stack(hsv, -1)) + 0.5).astype(np.uint8)


def _flow(a: Frame | Array, b: Frame | Array, solve: Solver, warps: int) -> Array:
    first, second = _grey(Frame.of(a)), _grey(Frame.of(b))
    if first.shape != second.shape:
        sizes = " and ".join(f"{picture.shape[1]}x{picture.shape[0]}" for picture in (first, second))
        raise SourceError(f"The pictures are {sizes}; give two of one size.")
    return np.stack(list(coarse_to_fine(first, second, solve, int(warps))), -1)


def _grey(frame: Frame) -> Array:
    plane = frame.planes[0]
    if len(plane.to_rgb) == 1 and np.array_equal(plane.placement, SAME_PLACE):
        return plane.pixels()[..., 0].astype(np.float32)
    return np.tensordot(LUMA, sample(frame, SAME_PLACE, np.empty((3, frame.height, frame.width), np.float32)), 1)
