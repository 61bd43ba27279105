"""Scoring speed beside got10k and vot-toolkit, on 280 made clips of 2,500 frames; and how `bench` scales.

python benchmarks/scoring.py [CLIPS]
"""

import contextlib
import io
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from got10k.datasets import OTB
from got10k.experiments import ExperimentOTB
from PIL import Image
from vot.workspace import Workspace

import limpet

CLIPS, FRAMES = 280, 2500
STACK = "{title: made, experiments: {unsupervised: {type: unsupervised, analyses: [{type: average_accuracy}]}}}"


def build(root):
    """The same boxes in OTB's layout and in VOT's."""
    random = np.random.default_rng(0)
    for folder in ("images", "results/OTB2015/T"):
        (root / folder).mkdir(parents=True)
    Image.new("RGB", (640, 480)).save(root / "blank.jpg")
    for frame in range(FRAMES):
        os.link(root / "blank.jpg", root / f"images/{frame + 1:08d}.jpg")
    names = [f"clip{number}" for number in range(CLIPS)]
    for name in names:
        truth = random.uniform(40, 120, (FRAMES, 4)).round()
        result = truth + random.normal(0, 5, truth.shape)
        for folder in (f"otb/{name}", f"sequences/{name}", f"results/T/unsupervised/{name}"):
            (root / folder).mkdir(parents=True)
        (root / f"otb/{name}/img").symlink_to(root / "images")
        (root / f"sequences/{name}/color").symlink_to(root / "images")
        (root / f"sequences/{name}/sequence").write_text("channels.color=color/%08d.jpg\n")
        for path in (f"otb/{name}/groundtruth_rect.txt", f"sequences/{name}/groundtruth.txt"):
            np.savetxt(root / path, truth, "%d", ",")
        np.savetxt(root / f"results/OTB2015/T/{name}.txt", result, "%.3f", ",")
        np.savetxt(
            root / f"results/T/unsupervised/{name}/{name}_001.txt", result[1:], "%.3f", ",", header="1", comments=""
        )
    (root / "sequences/list.txt").write_text("\n".join(names))
    (root / "stack.yaml").write_text(STACK)
    (root / "config.yaml").write_text("registry:\n- ./trackers.ini\nstack: stack.yaml\n")
    (root / "trackers.ini").write_text("[T]\nprotocol = trax\ncommand = none\n")
    return names


def got10k(root, names):
    OTB._OTB__version_dict[2015] = names
    kit = ExperimentOTB(str(root / "otb"), 2015, str(root / "results"), str(root / "reports"))
    kit.plot_curves = lambda _: None
    kit.report(["T"])


def vot_toolkit(root):
    space = Workspace.load(str(root))
    experiment = space.stack.experiments["unsupervised"]
    experiment.analyses[0].run(experiment, space.registry.resolve("T"), list(space.dataset))


def timed(name, work, repeats=3):
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            work()
        seconds.append(time.perf_counter() - began)
    print(f"{name:28} {min(seconds):6.2f} s", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for workers in (1, 2) if sys.argv[1:] else ():
            run = lambda n=workers: limpet.bench.run(sys.argv[1], "default", root / str(n), workers=n)  # noqa: E731
            timed(f"bench with {workers} worker(s)", run, 1)
        names = build(root)
        timed("limpet, OTB", lambda: limpet.bench.score(root / "otb", root / "results/OTB2015"))
        timed("got10k, OTB", lambda: got10k(root, names))
        timed("limpet, VOT", lambda: limpet.bench.score(root / "sequences", root / "results/T", protocol="one-pass"))
        timed("vot-toolkit, VOT", lambda: vot_toolkit(root), 1)


if __name__ == "__main__":
    main()
