"""Running trackers on benchmarks, and scoring results by the benchmarks' own rules."""

from limpet.bench.api import run, score
from limpet.bench.report import Report

__all__ = ["Report", "run", "score"]
