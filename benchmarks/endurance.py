"""Time and memory of long-term trackers over many frames with repeated absences; and the default's worst frame.

python benchmarks/endurance.py FRAMES [TRACKER ...]
"""

import sys
import time
from pathlib import Path

import numpy as np
import psutil

import limpet
from limpet.scenes import Actor, Scene, card, poses, texture

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from solid_scenes import INTRINSICS, turning_block

LOOP = 200


def loop(width, height):
    """A card circles, and is gone for a fifth of each round."""
    turn = np.linspace(0, 2 * np.pi, LOOP, endpoint=False)
    x, y = width / 2 + 0.3 * height * np.cos(turn), height / 2 + 0.3 * height * np.sin(turn)
    x[100:140] = np.nan
    scene = Scene(texture(width, height, 1), [Actor(card(48, 40, 2), poses(x, y, 1 + 0.1 * np.sin(turn)))])
    return scene[:], scene.box()


def endure(name, count):
    frames, box = loop(480, 270)
    if name == "otr":
        pictures, depths, boxes, _ = turning_block(0, LOOP // 2)
        frames, box = list(limpet.Video(pictures, depth=depths, intrinsics=INTRINSICS)), limpet.Box(*boxes[0])
        frames += frames[::-1]
    tracker, seconds, held, megabytes = limpet.create(name), np.ones(count), np.ones(count, bool), []
    tracker.init(frames[0], box)
    for n in range(count):
        began = time.thread_time()
        held[n] = tracker.update(frames[(n + 1) % LOOP]).status != "lost"
        seconds[n] = time.thread_time() - began
        if (n + 1) % (count // 10) == 0:
            megabytes.append(psutil.Process().memory_info().rss / 2**20)
    paces, shares = (values.reshape(10, -1).mean(1) for values in (1e3 * seconds, held))
    print(
        f"{name:10} second tenth, last tenth: {paces[1]:.2f}, {paces[-1]:.2f} ms; held {shares[1]:.2f}, "
        f"{shares[-1]:.2f}; memory {megabytes[-1] - megabytes[1]:+.1f} MB",
        flush=True,
    )


def worst_frame():
    frames, box = loop(1920, 1080)
    runs = []
    for _ in range(4):
        tracker, seconds = limpet.create(), []
        tracker.init(frames[0], box)
        for frame in frames[1:]:
            began = time.thread_time()
            found = tracker.update(frame).status != "lost"
            seconds.append(time.thread_time() - began if found else began - time.thread_time())
        runs.append(seconds)
    seconds, held = np.abs(runs).min(0), np.array(runs[0]) > 0
    usual = np.median(seconds[held])
    print(f"default on 1080p: usual {1e3 * usual:.2f} ms; worst {seconds.max() / usual:.1f} times that")
    print(f"  found again {held[139:].argmax()} frames after its return")


if __name__ == "__main__":
    worst_frame()
    for name in sys.argv[2:]:
        endure(name, int(sys.argv[1]))
