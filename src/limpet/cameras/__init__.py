"""From several cameras' tracks to paths in space: calibrate, synchronise, triangulate."""

from limpet.cameras.boards import Board
from limpet.cameras.calibration import calibrate
from limpet.cameras.camera import Camera
from limpet.cameras.files import load_cameras, save_cameras
from limpet.cameras.reconstruction import triangulate
from limpet.cameras.sync import offset_by_flash, offset_by_tracks

__all__ = [
    "Board",
    "Camera",
    "calibrate",
    "load_cameras",
    "offset_by_flash",
    "offset_by_tracks",
    "save_cameras",
    "triangulate",
]
