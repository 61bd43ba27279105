"""Success AUC and one-core speed of a box tracker beside OpenCV's CSRT, which needs its contrib build.

python benchmarks/boxes.py CLIPS [--tracker NAME[,SETTING=VALUE]] [--way WAY] [--short]

A tracker is named as for `limpet bench`, so `opencv:csrt` scores the peer. A lost one keeps its last box.
"""

import argparse

import numpy as np
from common import clips, on_one_core, timed

import limpet
from limpet.bench.contenders import Contender
from limpet.bench.overlap import box_overlaps

WAYS = ("forward", "backward", "mirrored", "late", "jittered", "doubled")
"""`late` starts a third of the way in, and `doubled` leaves out every other frame."""


def played(way, frames, truth, random):
    """The frames, their boxes and the box to start from."""
    part = {"backward": np.s_[::-1], "late": np.s_[len(frames) // 3 :], "doubled": np.s_[::2]}.get(way, np.s_[:])
    frames, truth = frames[part], truth[part].copy()
    if way == "mirrored":
        frames, truth[:, 0] = [frame[:, ::-1].copy() for frame in frames], frames[0].shape[1] - truth[:, ::2].sum(1)
    box = limpet.Box(*truth[0])
    if way == "jittered":
        centre, sides = box.centre + random.normal(0, 0.04, 2) * box[2:], np.exp(random.normal(0, 0.06, 2)) * box[2:]
        box = limpet.Box.around(*centre, *sides)
    return frames, truth, box


def run(name, frames, box):
    """Each later frame's estimate, and the seconds that its update took."""
    tracker = Contender.of(name).create()
    pictures = (tracker.prepare(limpet.Frame.of(frame)) for frame in frames)
    tracker.init(next(pictures), box)
    return zip(*(timed(tracker.update, picture) for picture in pictures), strict=True)


def csrt_seconds(frames, box):
    """A frame's time over the first 40, while it holds the target; it skips its learning once it has lost it."""
    estimates, seconds = run("opencv:csrt", frames[:41], box)
    return np.mean([took for each, took in zip(estimates, seconds, strict=True) if each.status != "lost"] or seconds[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", help="a folder of folders, each with video.mp4 and groundtruth.txt")
    parser.add_argument("--tracker", default="default")
    parser.add_argument("--way", choices=WAYS, default="forward")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--short", action="store_true", help="only clips of up to 330 frames, on all cores")
    args = parser.parse_args()
    if not args.short:
        on_one_core()
    scores, by_frame, random = [], [], np.random.default_rng(0)
    for name, *clip in clips(args.clips, 330 if args.short else np.inf):
        frames, truth, box = played(args.way, *clip, random)
        if not scores:
            run(args.tracker, frames[:60], box)
        estimates, seconds = run(args.tracker, frames, box)
        overlaps = box_overlaps(np.array([box, *(estimate.box for estimate in estimates)]), truth)
        success = (overlaps[:, None] > np.linspace(0, 1, 21)).mean()
        scores.append((success, np.mean(seconds), np.nan if args.no_peer else csrt_seconds(frames, box)))
        by_frame += zip((estimate.confidence for estimate in estimates), overlaps[1:], strict=True)
        print(f"{name:14} AUC {success:.3f} at {1 / scores[-1][1]:.0f} fps", flush=True)
    auc, pace, peer = np.mean(scores, 0)
    print(f"AUC {auc:.3f} at {1 / pace:.0f} fps; CSRT {1 / peer:.0f} fps; {peer / pace:.1f} times its speed")
    confidence, overlaps = np.transpose(by_frame)
    for low, high in ((0, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1)):
        if len(right := overlaps[(confidence >= low) & (confidence < high)] > 0.5):
            print(f"confidence {low} to {high}: {len(right)} frames, {right.mean():.0%} overlap the truth by over half")


if __name__ == "__main__":
    main()
