"""Follow objects and points through video. Names are imported on first use, so `import limpet` is instant."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from limpet import bench as bench
    from limpet import cameras as cameras
    from limpet import datasets as datasets
    from limpet import faces as faces
    from limpet import flow as flow
    from limpet import opencv as opencv
    from limpet import scenes as scenes
    from limpet.core.errors import LimpetError as LimpetError
    from limpet.core.errors import LimpetWarning as LimpetWarning
    from limpet.core.estimate import Estimate as Estimate
    from limpet.core.estimate import Status as Status
    from limpet.core.frame import Frame as Frame
    from limpet.core.shapes import Box as Box
    from limpet.core.shapes import Face as Face
    from limpet.core.shapes import Mark as Mark
    from limpet.core.shapes import Point as Point
    from limpet.core.tracker import Tracker as Tracker
    from limpet.datasets.labelme import load_marks as load_marks
    from limpet.run.api import stream as stream
    from limpet.run.api import track as track
    from limpet.run.batch import batch as batch
    from limpet.run.marks import snap_to_fingertips as snap_to_fingertips
    from limpet.run.registry import create as create
    from limpet.run.wrapping import LongTerm as LongTerm
    from limpet.tracks.measuring.measure import measure as measure
    from limpet.tracks.measuring.motion import Motion as Motion
    from limpet.tracks.reading import load as load
    from limpet.tracks.table import Tracks as Tracks
    from limpet.video.deinterlacing.files import deinterlace as deinterlace
    from limpet.video.source import Video as Video

__version__ = "0.3.0"

_MODULES = ("bench", "cameras", "datasets", "faces", "flow", "opencv", "scenes")
_NAMES = {
    "core.errors": ("LimpetError", "LimpetWarning"),
    "core.estimate": ("Estimate", "Status"),
    "core.frame": ("Frame",),
    "core.shapes": ("Box", "Face", "Mark", "Point"),
    "core.tracker": ("Tracker",),
    "datasets.labelme": ("load_marks",),
    "run.api": ("stream", "track"),
    "run.batch": ("batch",),
    "run.marks": ("snap_to_fingertips",),
    "run.registry": ("create",),
    "run.wrapping": ("LongTerm",),
    "tracks.measuring.measure": ("measure",),
    "tracks.measuring.motion": ("Motion",),
    "tracks.reading": ("load",),
    "tracks.table": ("Tracks",),
    "video.deinterlacing.files": ("deinterlace",),
    "video.source": ("Video",),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"limpet.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'limpet' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"limpet.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted([*_MODULES, *_HOMES])
