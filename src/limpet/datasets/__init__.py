"""The benchmarks' layouts as clips with ground truth."""

from limpet.datasets.clip import Clip, Dataset
from limpet.datasets.layouts import load

__all__ = ["Clip", "Dataset", "load"]
