"""Checks on where results go, made before any work is done."""

from collections.abc import Sequence
from pathlib import Path

from limpet.core.files import check_outputs
from limpet.video.stills import list_images

TABLE_ENDINGS = (".csv", ".txt")
PLOT_ENDINGS = (".png", ".pdf", ".svg", ".jpg")
OVERLAY_ENDINGS = (".mp4", ".m4v", ".mov")


def check_outputs_of(source: str | Path | None, outputs: Sequence[Path], *others: Path) -> None:
    """Refuse outputs that would replace the source, one of its images, one of `others`, or each other."""
    inputs = [Path(source), *others] if source else list(others)
    if source and Path(source).is_dir():
        inside = {path.resolve().name for path in outputs if path.exists()}
        inputs += [image for image in list_images(Path(source)) if image.name in inside] if inside else []
    check_outputs(outputs, inputs)
