"""Learned features: a small convolutional network that describes a patch in cells of 4 pixels.

`weights/CARD.md` says how it was trained; `training/model.py` holds the same network in PyTorch.
"""

import functools
from collections.abc import Callable
from importlib import resources
from typing import Any

import numpy as np

from limpet.core.frame import Array
from limpet.parts.convolution import Convolution, copy_map, double, squash
from limpet.parts.lanes import aligned_zeros

CELL = 4
MARGIN = 4
"""Cells of zeros around the feature maps, so that a filter may hang over the patch's edge."""


@functools.cache
def _weights() -> dict[str, Array]:
    with (resources.files("limpet.parts") / "weights" / "default.npz").open("rb") as file:
        return dict(np.load(file))


def layer(name: str, source: Array, *, relu: bool = True, **options: Any) -> Convolution:
    """The trained layer `name`, reading from `source`. Those with a ReLU feed another layer, in fixed point."""
    weights, bias = _weights()[f"{name}.weight"], _weights()[f"{name}.bias"]
    return Convolution(source, weights, bias, relu=relu, dtype=np.int16 if relu else np.float32, **options)


class Embedding:
    """Three halvings after the stem gather context, and two doublings bring it back to the cells.

    Fill `patch`, call `run`, and read `identity` and `detail` before the next run.
    """

    def __init__(self, cells: int) -> None:
        self.patch = aligned_zeros(3, CELL * cells + 2, CELL * cells + 2)
        """RGB with a mean near 0 and a deviation near 1."""
        self.patch_middle = CELL * (cells // 2) + 1.5
        """Where the centre of the middle cell is in the patch."""
        fixed = aligned_zeros(*self.patch.shape, dtype=np.int16)
        stem = layer("stem", fixed.transpose(1, 2, 0), stride=2, padding=1)
        fine = layer("fine", stem.out, stride=2, padding=1)
        coarse = layer("coarse", fine.out, stride=2, padding=1)
        far = layer("far", coarse.out, stride=2, padding=1)
        whole = layer("whole", far.out)
        back = layer("back", whole.out, relu=False)
        doubled = aligned_zeros(cells // 2, cells // 2, back.out.shape[2])
        context = layer("context", coarse.out, plus=doubled)
        lift = layer("lift", context.out, relu=False)
        lifted = aligned_zeros(cells, cells, lift.out.shape[2])
        merge = layer("merge", fine.out, trim=1, plus=lifted)
        identity, detail = (layer(name, merge.out, relu=False, padding=MARGIN) for name in ("identity", "detail"))
        self.identity = identity.out
        """(rows, columns, 16): tells the target from everything else."""
        self.detail = detail.out
        """(rows, columns, 16): tells the target's parts from each other."""
        self._steps: list[Callable[[], None]] = [
            functools.partial(copy_map, self.patch, fixed),
            *(each.run for each in (stem, fine, coarse, far, whole, back)),
            functools.partial(double, back.out, doubled),
            *(each.run for each in (context, lift)),
            functools.partial(double, lift.out, lifted),
            *(each.run for each in (merge, identity, detail)),
            *(functools.partial(squash, features, MARGIN, 4.0) for features in (self.identity, self.detail)),
        ]

    def run(self) -> None:
        for step in self._steps:
            step()
