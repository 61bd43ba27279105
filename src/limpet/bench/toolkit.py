"""Trackers inside vot-toolkit, which talks to them over TraX."""

import configparser
import io
import os
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from limpet.bench.contenders import Contender
from limpet.core.frame import Frame
from limpet.core.masks import Mask
from limpet.datasets.regions import Region, Regions
from limpet.trackers.foreign import fitted
from limpet.video.stills import read_image

PATIENCE = 300
"""Seconds that the toolkit waits for an answer. The first may have to be compiled."""


def trackers_ini(trackers: Iterable[str]) -> str:
    sections, text = configparser.ConfigParser(), io.StringIO()
    for contender in map(Contender.of, trackers):
        words = [sys.executable, "-c", f"from {__name__} import serve; serve()", contender.label, contender.search_path]
        entry = {"label": contender.label, "protocol": "trax", "command": shlex.join(words), "timeout": str(PATIENCE)}
        sections[contender.folder] = {key: value.replace("%", "%%") for key, value in entry.items()}
    sections.write(text)
    return text.getvalue()


def serve() -> None:
    """Answer until the toolkit quits. The TraX library comes with it."""
    import trax

    label, search_path = sys.argv[1:]
    os.chdir(search_path)
    tracker, kinds = Contender.of(label).create(), [trax.Region.RECTANGLE, trax.Region.POLYGON, trax.Region.MASK]
    with trax.Server(kinds, [trax.Image.PATH], tracker_name="limpet") as server:
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            frame = Frame.of(read_image(Path(request.image["color"].path())))
            if request.type == trax.TraxStatus.INITIALIZE:
                box = fitted(Regions.of([_region(request.objects[0][0])]).shape(0), frame.width, frame.height)
                tracker.init(tracker.prepare(frame), box)
                properties = {}
            else:
                estimate = tracker.update(tracker.prepare(frame))
                box, properties = estimate.box, {"confidence": float(estimate.confidence)}
            server.status([(trax.Rectangle.create(*map(float, box)), properties)])


def _region(given: Any) -> Region:
    if given.type == given.MASK:
        return Mask.of(given.array(), *given.offset())
    return given.bounds() if given.type == given.RECTANGLE else np.ravel(list(given)).tolist()
