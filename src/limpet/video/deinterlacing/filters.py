"""De-interlacers that are fixed filters: FFmpeg's, and Graft's kernel."""

import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from limpet.core.frame import Array

SPARE = 16
"""FFmpeg's filters need a few rows and columns; a smaller plane is extended to this size."""
THRESHOLD = 10 / 255
"""The change at which `kerndeint` takes a pixel to have moved."""


def ffmpeg(name: str, planes: Iterable[Array], first: int) -> Iterator[Array]:
    """Two whole planes for each woven one, by one of FFmpeg's filters. `first` is the parity of the earlier field."""
    import av
    from av.filter import Graph

    graph = Graph()
    shape = None
    for number, plane in enumerate(itertools.chain(planes, [None])):
        picture = None
        if plane is not None:
            padded = np.pad(plane, [(0, max(SPARE - side, 0)) for side in plane.shape], "edge")
            picture = av.VideoFrame.from_ndarray(padded, "gray" if plane.itemsize == 1 else "gray16le")
            picture.pts, picture.time_base = number, Fraction(1, 25)
            if shape is None:
                shape = plane.shape
                source = graph.add_buffer(None, picture.width, picture.height, picture.format, None, picture.time_base)
                settings = f"mode=1:parity={'bff' if first else 'tff'}:deint=all"
                graph.link_nodes(source, graph.add(name, settings), graph.add("buffersink")).configure()
        if shape is None:
            return
        graph.push(picture)
        while True:
            try:
                made = graph.pull()
            except (av.BlockingIOError, av.EOFError):
                break
            assert isinstance(made, av.VideoFrame)
            yield made.to_ndarray()[: shape[0], : shape[1]]


def kerndeint(woven: Array, before: Array | None, parity: int, white: int) -> Array:
    """The lines that a field lacks, by Graft's adaptive kernel. `before` is the frame before, if any.

    Where nothing moved, the other field's lines stay. Elsewhere, this field's lines give the coarse shape, and the
    other field of both frames the fine vertical detail.
    """
    now, then = (
        np.pad(plane.astype(np.float32), ((2, 2), (0, 0)), "reflect")
        for plane in (woven, woven if before is None else before)
    )

    def line(plane: Array, down: int) -> Array:
        return plane[3 - parity + down : len(plane) - 2 + down : 2]

    change = abs(now - then) > (-1 if before is None else THRESHOLD * white)
    moved = line(change, -1) | line(change, 0) | line(change, 1)
    both = now + then
    kernel = (8 * (line(now, -1) + line(now, 1)) + 2 * line(both, 0) - line(both, -2) - line(both, 2)) / 16
    return np.where(moved, kernel, line(now, 0))
