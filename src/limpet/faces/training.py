"""Training an ERT by gradient boosting. Each stage learns from faces that no earlier stage has seen."""

from collections.abc import Callable, Iterable

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.frame import Array, Frame
from limpet.faces.augment import Portrait
from limpet.faces.ert import ERT, read_pixels, refine
from limpet.faces.geometry import BOX, EYES, MIDDLE, OF_68, SIDE, as_places, as_points
from limpet.parts.jit import kernel
from limpet.parts.lanes import LANES, load, splat, store, total

PIXELS, DEPTH, TRIALS = 500, 5, 48
"""Read by each stage; the trees' depth; and the splits tried for each node."""
SHRINKAGE, TREE_SAMPLE, LEAF_PRIOR = 0.1, 6000, 20.0
"""The share of each tree's step that is taken; the faces it is grown on; and those that a step of 0 counts for."""
FIRST_REACH, LAST_REACH = 0.42, 0.11
"""How far from its landmark a pixel may be in the first and the last stage, in eye distances."""
OUTLIER = 0.03
"""A landmark's error counts for no more than this many patch sides, or twice the usual."""


def train(
    faces: Iterable[tuple[Array, Array]],
    *,
    stages: int = 12,
    trees: int = 450,
    samples: int = 40_000,
    seed: int = 0,
    progress: Callable[[int, int | None], None] | None = None,
) -> ERT:
    """From pictures with their 5 or 68 landmarks, as (points, 2). The model has five. `samples` are for each stage."""
    if not (1 <= stages <= 100 and 1 <= trees <= 10_000 and 100 <= samples <= 2_000_000 and seed >= 0):
        raise LimpetError("Give 1 to 100 stages, 1 to 10,000 trees, 100 to 2,000,000 samples and a seed from 0.")
    portraits = [Portrait(Frame.of(image), as_places(five_of(points))) for image, points in faces]
    random, nodes = np.random.default_rng(seed), 2**DEPTH - 1
    grain = random.standard_normal((512, 512), np.float32)
    mean = as_points((np.mean([portrait.places for portrait in portraits], 0) * EYES + MIDDLE) / SIDE)
    shapes = [(stages, PIXELS), (stages, PIXELS, 2), (stages, trees, nodes, 2), (stages, trees, nodes)]
    model = ERT.checked(mean, *map(np.zeros, shapes), np.zeros((stages, trees, nodes + 1, mean.size)), own=True)
    pixels, errors = np.empty((samples, PIXELS), np.float32), np.zeros((samples, LANES), np.float32)
    for stage, reach in enumerate(np.geomspace(FIRST_REACH, LAST_REACH, stages) * EYES / SIDE):
        anchors, offsets = model.anchors[stage], model.offsets[stage]
        anchors[:] = np.arange(PIXELS) % len(mean)
        offsets[:] = as_points(
            reach
            * (1 + (random.random(PIXELS) < 0.25))
            * random.random(PIXELS) ** 0.7
            * np.exp(2j * np.pi * random.random(PIXELS))
        )
        so_far = model._replace(anchors=model.anchors[:stage])
        for n in range(samples):
            (patch, truth), shape = portraits[n % len(portraits)].variant(random, grain), model.mean.copy()
            refine(so_far, patch, BOX, shape)
            read_pixels(patch, BOX, model.mean, shape, anchors, offsets, True, pixels[n])
            errors[n, : mean.size] = (truth - shape).ravel()
        lengths = np.hypot(errors[:, ::2], errors[:, 1::2]) + 1e-9
        errors *= np.minimum(max(OUTLIER, 2 * lengths[:, : len(mean)].mean()) / lengths, 1).repeat(2, 1)
        _grow_stage(model, stage, np.ascontiguousarray(pixels.T), errors, reach, random)
        if progress:
            progress(stage + 1, stages)
    return model


def five_of(points: Array) -> Array:
    if len(points) not in (5, 68):
        raise LimpetError(
            f"A face has {len(points)} landmarks; give iBUG's 68, or eye corners, nose and mouth corners."
        )
    return points[OF_68] if len(points) == 68 else points


def _grow_stage(
    model: ERT, stage: int, pixels: Array, errors: Array, reach: float, random: np.random.Generator
) -> None:
    """Near pixels are likelier to be compared, since their difference depends less on the light."""
    places = as_places(model.mean[model.anchors[stage]] + model.offsets[stage])
    odds = np.exp(-abs(places - places[:, None]) / (0.3 * reach)) * (1 - np.eye(PIXELS))
    odds, count = np.cumsum(odds / odds.sum()), len(errors)
    for tree in range(model.pairs.shape[1]):
        drawn = np.searchsorted(odds, random.random((model.pairs.shape[2], TRIALS))).clip(max=PIXELS**2 - 1)
        trials, size = np.stack(np.divmod(drawn, PIXELS), 2), min(TREE_SAMPLE, count)
        first, examples = random.integers(count - size + 1), random.integers(count, size=drawn.shape)
        thresholds = 0.7 * (pixels[trials[..., 0], examples] - pixels[trials[..., 1], examples])
        parts = model.pairs[stage, tree], model.thresholds[stage, tree], model.leaves[stage, tree]
        _grow_tree(pixels, errors, np.arange(first, first + size, dtype=np.uint32), trials, thresholds, *parts)


@kernel
def _grow_tree(
    pixels: Array,
    errors: Array,
    members: Array,
    trials: Array,
    bars: Array,
    pairs: Array,
    thresholds: Array,
    leaves: Array,
) -> None:
    """Split `members` so as to explain most of their (faces, 16) `errors`; then fit the leaves to all faces, and take
    the tree's steps off the errors. `pixels` is (pixels, faces)."""
    nodes, spare = len(pairs), members.copy()
    starts, ends = np.zeros(2 * nodes + 1, np.int64), np.full(2 * nodes + 1, len(members))
    for node in range(nodes):
        group, whole, best = members[starts[node] : ends[node]], splat(0.0), -1.0
        for face in group:
            whole += load(errors, face * LANES)
        for trial in range(trials.shape[1]):
            first, second, bar = pixels[trials[node, trial, 0]], pixels[trials[node, trial, 1]], bars[node, trial]
            left, count = splat(0.0), np.float32(0)
            for face in group:
                goes = np.float32(first[face] - second[face] > bar)
                left, count = left + splat(goes) * load(errors, face * LANES), count + goes
            right = whole - left
            gain = total(left * left) / (count + 5) + total(right * right) / (len(group) - count + 5)
            if gain > best:
                best, pairs[node, 0], pairs[node, 1], thresholds[node] = (
                    gain,
                    trials[node, trial, 0],
                    trials[node, trial, 1],
                    bar,
                )
        lefts = rights = 0
        for face in group:
            goes_left = pixels[pairs[node, 0], face] - pixels[pairs[node, 1], face] > thresholds[node]
            group[lefts], spare[rights] = face, face
            lefts, rights = lefts + goes_left, rights + 1 - goes_left
        for n in range(rights):
            group[lefts + n] = spare[n]
        starts[2 * node + 1], ends[2 * node + 1] = starts[node], starts[node] + lefts
        starts[2 * node + 2], ends[2 * node + 2] = starts[node] + lefts, ends[node]
    reached, sums = np.zeros(len(errors), np.uint32), np.zeros((nodes + 1, LANES), np.float32)
    while reached[0] < nodes:
        for face in range(len(errors)):
            at = reached[face]
            gap = pixels[np.uintp(pairs[at, 0]), face] - pixels[np.uintp(pairs[at, 1]), face]
            reached[face] = 2 * at + 2 - (gap > thresholds[at])
    counts = np.full(nodes + 1, LEAF_PRIOR)
    for face in range(len(errors)):
        leaf = reached[face] - nodes
        store(sums, leaf * LANES, load(sums, leaf * LANES) + load(errors, face * LANES))
        counts[leaf] += 1
    for leaf in range(nodes + 1):
        store(sums, leaf * LANES, load(sums, leaf * LANES) * splat(SHRINKAGE / counts[leaf]))
        for k in range(leaves.shape[1]):
            leaves[leaf, k] = sums[leaf, k]
    for face in range(len(errors)):
        store(errors, face * LANES, load(errors, face * LANES) - load(sums, (reached[face] - nodes) * LANES))
