"""Faces: finding them, placing five landmarks on them, and following those."""

from limpet.core.shapes import LANDMARKS
from limpet.faces.detection import FoundFace, detect

__all__ = ["LANDMARKS", "FoundFace", "detect"]
