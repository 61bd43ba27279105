import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real footage."""
    if not os.environ.get("LIMPET_DATA"):
        pytest.skip("needs real footage: set LIMPET_DATA to its folder")
    folder = Path(os.environ["LIMPET_DATA"])
    os.environ.setdefault("LIMPET_MODELS", str(folder / "models"))
    return folder
