"""Libraries that limpet does not install by itself."""

from typing import Any

from limpet.core.errors import LimpetError


def opencv(purpose: str) -> Any:
    try:
        import cv2
    except ImportError:
        raise LimpetError(f"{purpose} needs OpenCV; run pip install opencv-python-headless.") from None
    return cv2
