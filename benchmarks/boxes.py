"""Success AUC and one-core speed of a box tracker beside OpenCV's CSRT.

python benchmarks/boxes.py CLIPS [--tracker NAME[,SETTING=VALUE]] [--short] [--backward] [--no-peer] [--score-peer]

The peer needs opencv-contrib-python-headless.
"""

import argparse

import numpy as np
from common import clips, on_one_core, timed

import limpet
from limpet.bench.contenders import Contender
from limpet.bench.overlap import box_overlaps as overlap


def ours(name, frames, first):
    contender = Contender.of(name)
    tracker = limpet.create(contender.name, **contender.settings)
    tracker.init(frames[0], limpet.Box(*first))
    return timed(lambda: [tracker.update(frame) for frame in frames[1:]])


def csrt_seconds(frames, first):
    """A frame's time over the first 40, while it holds the target; it skips its learning once it has lost it."""
    import cv2

    tracker, frames = cv2.TrackerCSRT_create(), [frame[..., ::-1].copy() for frame in frames[:41]]
    tracker.init(frames[0], tuple(round(value) for value in first))
    runs = [timed(tracker.update, frame) for frame in frames[1:]]
    return np.mean([seconds for (held, _), seconds in runs if held] or [runs[0][1]])


def csrt_boxes(frames, first):
    """After a failure it keeps its last box, which favours it."""
    import cv2

    tracker, boxes = cv2.TrackerCSRT_create(), [first]
    tracker.init(frames[0][..., ::-1].copy(), tuple(round(value) for value in first))
    for frame in frames[1:]:
        held, box = tracker.update(frame[..., ::-1].copy())
        boxes.append(box if held else boxes[-1])
    return np.array(boxes, float)


def success(overlaps):
    return (overlaps[:, None] > np.linspace(0, 1, 21)).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", help="a folder of folders, each with video.mp4 and groundtruth.txt")
    parser.add_argument("--tracker", default="default")
    parser.add_argument("--backward", action="store_true", help="play each clip from its end")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--score-peer", action="store_true", help="only CSRT's AUC, which takes minutes")
    parser.add_argument("--short", action="store_true", help="only clips of up to 330 frames, on all cores")
    args = parser.parse_args()
    if not args.short:
        on_one_core()
    if args.score_peer:
        aucs = [success(overlap(csrt_boxes(frames, truth[0]), truth)) for _, frames, truth in clips(args.clips)]
        print(f"CSRT's AUC {np.mean(aucs):.3f}")
        return
    scores, by_frame = [], []
    for name, frames, truth in clips(args.clips, 330 if args.short else np.inf):
        frames, truth = (frames[::-1], truth[::-1]) if args.backward else (frames, truth)
        if not scores:
            ours(args.tracker, frames[:30], truth[0])
        estimates, seconds = ours(args.tracker, frames, truth[0])
        overlaps = overlap(np.array([truth[0], *(estimate.box for estimate in estimates)]), truth)
        peer = np.nan if args.no_peer else csrt_seconds(frames, truth[0])
        scores.append((success(overlaps), seconds / len(estimates), peer))
        by_frame += zip((estimate.confidence for estimate in estimates), overlaps[1:], strict=True)
        print(f"{name:14} AUC {scores[-1][0]:.3f} at {1 / scores[-1][1]:.0f} fps", flush=True)
    auc, pace, peer = np.mean(scores, 0)
    print(f"AUC {auc:.3f} at {1 / pace:.0f} fps; CSRT {1 / peer:.0f} fps; {peer / pace:.1f} times its speed")
    confidence, overlaps = np.transpose(by_frame)
    for low, high in ((0, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1)):
        right = overlaps[(confidence >= low) & (confidence < high)] > 0.5
        print(f"confidence {low} to {high}: {len(right)} frames, {right.mean():.0%} overlap the truth by over half")


if __name__ == "__main__":
    main()
