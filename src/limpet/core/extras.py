"""Libraries that limpet does not install by itself."""

from importlib.util import find_spec
from typing import Any

from limpet.core.errors import LimpetError


def opencv(purpose: str) -> Any:
    try:
        import cv2
    except ImportError:
        raise LimpetError(f"{purpose} needs OpenCV; run pip install opencv-python-headless.") from None
    return cv2


def require_deep() -> None:
    missing = [name for name in ("torch", "safetensors", "transformers", "huggingface_hub") if not find_spec(name)]
    if missing:
        raise LimpetError(f'The deep trackers need {", ".join(missing)}; run pip install "limpet[deep]".')
