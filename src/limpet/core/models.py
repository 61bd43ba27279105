"""Pretrained models: from the folder named in `LIMPET_MODELS`, or else from the model hub, on first use."""

import os
from pathlib import Path

from limpet.core.errors import LimpetError


def model_file(repository: str, name: str, *other_names: str, apart: bool = False) -> Path:
    """The file `name` of a repository on the hub. In the folder, it may have one of the other names.

    A file whose name says nothing lies `apart`, in a subfolder that is named as the repository is.
    """
    folder, inner = os.environ.get("LIMPET_MODELS"), repository.partition("/")[2] if apart else ""
    folder = folder and str(Path(folder, inner))
    for path in (Path(folder, each).expanduser() for each in (name, *other_names)) if folder else ():
        if path.is_file():
            return path
    try:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(repository, name))
    except Exception as error:  # the hub's client raises its own errors, those of its HTTP library, and the system's
        cause = "huggingface_hub is not installed" if isinstance(error, ImportError) else type(error).__name__
        place = f"into {folder}" if folder else f"into {Path('FOLDER', inner)}, and set LIMPET_MODELS to FOLDER"
        raise LimpetError(
            f"The model {name} could not be fetched ({cause}); download "
            f"https://huggingface.co/{repository}/resolve/main/{name} {place}."
        ) from None
