"""Landmarks by an ensemble of regression trees (Kazemi and Sullivan, CVPR 2014).

A shape starts as the mean one. Each stage reads a few hundred pixels at places that move with the shape, and each of
its trees compares some of them and adds a small step. Shapes are (points, 2), where the face's box is 0 to 1.
"""

import functools
import os
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import numpy as np

from limpet.core.files import check_format, parsing, replacing
from limpet.core.frame import Array
from limpet.parts.jit import kernel
from limpet.parts.lanes import prefetch

FORMAT = 1


class ERT(NamedTuple):
    mean: Array
    anchors: Array
    """(stages, pixels): the landmark with which each pixel moves."""
    offsets: Array
    """(stages, pixels, 2): where it is from that, in the mean shape."""
    pairs: Array
    """(stages, trees, nodes, 2): the pixels that each node compares. Node n has the children 2n + 1 and 2n + 2."""
    thresholds: Array
    leaves: Array
    """(stages, trees, nodes + 1, 2 * points)."""
    own: bool = True
    """limpet's models read a normalised patch between its pixels; dlib's read the picture's nearest pixel."""

    def fit(self, image: Array, matrix: Array) -> Array:
        """The landmarks in a (rows, columns) float32 image, given the (2, 3) matrix from the face's box to it."""
        shape = self.mean.copy()
        refine(self, image, matrix, shape)
        return shape @ matrix[:, :2].T + matrix[:, 2]

    def save(self, path: Path) -> None:
        """The leaves, which are most of it, are kept to 8 bits."""
        steps = abs(self.leaves).max((2, 3), keepdims=True) / 127 + 1e-12
        small = {"pairs": self.pairs.astype(np.uint16), "thresholds": self.thresholds.astype(np.float16)}
        small |= {"leaves": (self.leaves / steps).round().astype(np.int8), "steps": steps, "format": np.array(FORMAT)}
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, mean=self.mean, anchors=self.anchors, offsets=self.offsets, **small)  # type: ignore[arg-type]

    @classmethod
    def checked(cls, *parts: Array, own: bool) -> "ERT":
        """From arrays of any type, which kernels can then trust. It raises ValueError."""
        kinds = (np.float32, np.int32, np.float32, np.int32, np.float32, np.float32)
        model = cls(*(np.ascontiguousarray(part, kind) for part, kind in zip(parts, kinds, strict=True)), own)  # type: ignore[call-arg, arg-type]
        (points, _), (stages, pixels), (_, trees, nodes) = model.mean.shape, model.anchors.shape, model.thresholds.shape
        shapes = [(points, 2), (stages, pixels, 2), (stages, trees, nodes, 2), (stages, trees, nodes + 1, 2 * points)]
        fits = [part.shape for part in (model.mean, model.offsets, model.pairs, model.leaves)] == shapes
        inside = (
            0 <= model.anchors.min() <= model.anchors.max() < points
            and 0 <= model.pairs.min() <= model.pairs.max() < pixels
        )
        if not (fits and inside and len(model.thresholds) == stages and nodes & (nodes + 1) == 0):
            raise ValueError("its parts do not fit each other")
        return model


def load(path: str | os.PathLike[str] | None = None) -> ERT:
    """A model from `limpet faces train`, or one of dlib's `.dat` predictors. By default, limpet's own."""
    path = Path(path or str(resources.files("limpet.faces") / "weights" / "five.npz"))
    with parsing(path, "a landmark model", "check the file"):
        return _load(path.absolute(), path.stat().st_mtime_ns)


@functools.lru_cache(2)
def _load(path: Path, _: int) -> ERT:
    if path.suffix == ".dat":
        from limpet.faces.dlib_format import read_predictor

        return ERT.checked(*read_predictor(path), own=False)
    with np.load(path) as stored:
        check_format(path, stored["format"], FORMAT)
        parts = [stored[name] for name in ERT._fields[:5]]
        return ERT.checked(*parts, stored["leaves"] * stored["steps"], own=True)


@kernel
def refine(model: ERT, image: Array, matrix: Array, shape: Array) -> None:
    """Take a shape through every stage, in place."""
    pixels, flat, nodes = np.empty(model.anchors.shape[1], np.float32), shape.reshape(-1), model.thresholds.shape[2]
    reached = np.empty(model.thresholds.shape[1], np.uint32)
    for stage in range(len(model.anchors)):
        read_pixels(image, matrix, model.mean, shape, model.anchors[stage], model.offsets[stage], model.own, pixels)
        pairs, thresholds, leaves = model.pairs[stage], model.thresholds[stage], model.leaves[stage]
        for tree in range(len(reached)):
            reached[tree] = 0
        # All trees go down a level together, so that none waits for its own last comparison.
        while len(reached) and reached[0] < nodes:
            for tree in range(len(reached)):
                node = reached[tree]
                gap = pixels[np.uintp(pairs[tree, node, 0])] - pixels[np.uintp(pairs[tree, node, 1])]
                reached[tree] = 2 * node + 2 - (gap > thresholds[tree, node])
        # The leaves are too many for the cache, so all are asked for before any is waited on.
        for tree in range(len(reached)):
            at = (tree * (nodes + 1) + reached[tree] - nodes) * len(flat)
            prefetch(leaves, at)
            prefetch(leaves, at + len(flat) - 1)
        for tree in range(len(reached)):
            leaf = np.uintp(reached[tree] - nodes)
            for k in range(len(flat)):
                flat[k] += leaves[tree, leaf, k]


@kernel
def read_pixels(
    image: Array, matrix: Array, mean: Array, shape: Array, anchors: Array, offsets: Array, smooth: bool, out: Array
) -> None:
    """The offsets are turned and scaled as the shape is from the mean one. Outside the image, a pixel is 0."""
    mean_centre = shape_centre = product = 0j
    spread, (rows, columns) = 1e-12, image.shape
    for n in range(len(mean)):
        mean_centre += complex(mean[n, 0], mean[n, 1]) / len(mean)
        shape_centre += complex(shape[n, 0], shape[n, 1]) / len(mean)
    for n in range(len(mean)):
        arm = complex(mean[n, 0], mean[n, 1]) - mean_centre
        product += (complex(shape[n, 0], shape[n, 1]) - shape_centre) * arm.conjugate()
        spread += arm.real**2 + arm.imag**2
    cos, sin = product.real / spread, product.imag / spread
    for n in range(len(out)):
        u = shape[anchors[n], 0] + cos * offsets[n, 0] - sin * offsets[n, 1]
        v = shape[anchors[n], 1] + sin * offsets[n, 0] + cos * offsets[n, 1]
        x, y = matrix[0, 0] * u + matrix[0, 1] * v + matrix[0, 2], matrix[1, 0] * u + matrix[1, 1] * v + matrix[1, 2]
        if smooth and 0 <= x < columns - 1 and 0 <= y < rows - 1:
            i, j = np.uintp(x), np.uintp(y)
            upper = image[j, i] + (x - i) * (image[j, i + np.uintp(1)] - image[j, i])
            below = image[j + np.uintp(1)]
            out[n] = upper + (y - j) * (below[i] + (x - i) * (below[i + np.uintp(1)] - below[i]) - upper)
        elif -0.5 <= x < columns - 0.5 and -0.5 <= y < rows - 0.5:
            out[n] = image[int(y + 0.5), int(x + 0.5)]
        else:
            out[n] = 0
