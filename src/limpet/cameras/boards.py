"""Calibration boards, and finding their corners in footage."""

import glob
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from limpet.core.errors import LimpetError
from limpet.core.extras import opencv
from limpet.core.frame import Array, Frame
from limpet.video.source import Video
from limpet.video.stills import list_images, read_image

FORMS = "COLUMNSxROWS:SQUARE of a checkerboard's inner corners, or charuco:COLUMNSxROWS:SQUARE:MARKER:DICTIONARY"
FEWEST_CORNERS = 6


class View(NamedTuple):
    corners: Array
    """Their numbers on the board."""
    pixels: Array


@dataclass(frozen=True)
class Board:
    """A checkerboard, by its inner corners; or with a `marker` side a ChArUco board, by its squares."""

    columns: int
    rows: int
    square: float
    """Its side, in the unit that the calibration will have."""
    marker: float = 0.0
    dictionary: str = "4X4_50"

    def __post_init__(self) -> None:
        if not (
            3 <= min(self.columns, self.rows) <= max(self.columns, self.rows) <= 100
            and 0 <= self.marker < self.square < math.inf
        ):
            raise LimpetError("A board has 3 to 100 columns and rows, and markers that are smaller than its squares.")

    @classmethod
    def of(cls, text: str) -> "Board":
        size = r"(\d+)x(\d+):(\d*\.?\d+)"
        if plain := re.fullmatch(size, text.lower()):
            return cls(int(plain[1]), int(plain[2]), float(plain[3]))
        if coded := re.fullmatch(rf"charuco:{size}:(\d*\.?\d+):(?:dict_)?(\w+)", text.lower()):
            return cls(int(coded[1]), int(coded[2]), float(coded[3]), float(coded[4]), coded[5].upper())
        raise LimpetError(f"The board {text} cannot be read; write it as {FORMS}.")

    @property
    def points(self) -> Array:
        """(corners, 3), in OpenCV's order."""
        y, x = np.indices((self.rows - bool(self.marker), self.columns - bool(self.marker))).reshape(2, -1)
        return np.column_stack([x, y, 0 * x]) * float(self.square)

    def find(self, grey: Array) -> View | None:
        """A ChArUco board may be printed in negative."""
        cv2 = opencv("Calibrating")
        if self.marker:
            for detector, picture in ((each, picture) for each in self._detectors() for picture in (grey, 255 - grey)):
                pixels, corners, *_ = detector.detectBoard(picture)
                spread = (
                    corners is not None and np.linalg.matrix_rank(np.diff(self.points[corners.ravel()], axis=0)) > 1
                )
                if spread and len(corners) >= FEWEST_CORNERS:
                    return View(corners.ravel(), pixels.reshape(-1, 2).astype(float))
            return None
        flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
        found, pixels = cv2.findChessboardCorners(grey, (self.columns, self.rows), flags=flags)
        if not found:
            return None
        grid = pixels.reshape(self.rows, self.columns, 2)
        half = max(int(min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1)) / 3), 2)
        pixels = cv2.cornerSubPix(grey, pixels, (half, half), (-1, -1), (cv2.TERM_CRITERIA_MAX_ITER, 30, 0))
        return View(np.arange(self.columns * self.rows), pixels.reshape(-1, 2).astype(float))

    def why_unseen(self, pictures: list[Array]) -> str:
        """The likely reason that it is in none of the pictures."""
        if self.marker and any(self.find(np.ascontiguousarray(picture[:, ::-1])) for picture in pictures):
            return "its pictures are mirrored; turn the camera's mirroring off"
        more = 1 if self.marker else -1
        for columns, rows in ((self.columns + more, self.rows + more), (self.rows, self.columns)):
            if min(columns, rows) >= 3 and any(map(replace(self, columns=columns, rows=rows).find, pictures)):
                counted = "squares" if self.marker else "inner corners, not squares"
                return f"it sees one of {columns}x{rows}; count {counted}, across and then down"
        return "check the board's counts and dictionary, and that it is sharp and whole"

    def _detectors(self) -> Iterator[Any]:
        aruco = opencv("Calibrating").aruco
        if not hasattr(aruco, f"DICT_{self.dictionary}"):
            raise LimpetError(f"OpenCV has no marker dictionary named {self.dictionary}; give one such as 4X4_50.")
        markers = aruco.getPredefinedDictionary(getattr(aruco, f"DICT_{self.dictionary}"))
        # Before OpenCV 4.6, boards with an even number of rows started with the other colour.
        for legacy in (False, True)[: 2 - self.rows % 2]:
            board = aruco.CharucoBoard((self.columns, self.rows), self.square, self.marker, markers)
            board.setLegacyPattern(legacy)
            yield aruco.CharucoDetector(board)


def moments(sources: list[str], most: int) -> list[Iterator[tuple[int, Array]]]:
    """For each source, grey pictures with numbers that are the same for the same moment.

    Images go by the last number in their names. Videos are taken to start together, and are sampled evenly in time.
    """
    stills = [
        list_images(Path(source))
        if Path(source).is_dir()
        else []
        if Path(source).exists()
        else sorted(map(Path, glob.glob(source)))  # noqa: PTH207
        for source in sources
    ]
    if all(stills):
        return [_numbered(files) for files in stills]
    if any(stills):
        raise LimpetError("Some cameras have images and some have videos or nothing; give all of one kind.")
    videos = [Video(source) for source in sources]
    rates = [video.rate or 1.0 for video in videos]
    count = int(min(len(video) / rate for video, rate in zip(videos, rates, strict=True)) * min(rates) + 1e-6)
    times = np.unique(np.linspace(0, count - 1, most).round()) / min(rates)
    return [
        _sampled(video, (times * rate).round().astype(int).tolist()) for video, rate in zip(videos, rates, strict=True)
    ]


def _numbered(files: list[Path]) -> Iterator[tuple[int, Array]]:
    numbers = [int((re.findall(r"\d+", file.stem) or [0])[-1]) for file in files]
    for number, file in zip(numbers if len(set(numbers)) == len(files) else range(len(files)), files, strict=True):
        yield number, _grey(Frame.of(read_image(file)))


def _sampled(video: Video, frames: list[int]) -> Iterator[tuple[int, Array]]:
    return ((number, _grey(video[frame])) for number, frame in enumerate(frames))


def _grey(frame: Frame) -> Array:
    cv2 = opencv("Calibrating")
    return cv2.cvtColor(frame.rgb(), cv2.COLOR_RGB2GRAY)
