"""The table of tracker names. A tracker's module is imported when it is first asked for."""

import dataclasses
import difflib
import importlib
import math
from typing import Any

from limpet.core.errors import LimpetError
from limpet.core.tracker import Tracker

TRACKERS = {
    "default": "limpet.trackers.default:Default",
    "lk": "limpet.trackers.lk:LucasKanade",
    "static": "limpet.trackers.static:Static",
    "template": "limpet.trackers.template:TemplateTracker",
    "mosse": "limpet.trackers.mosse:MOSSE",
    "kcf": "limpet.trackers.kcf:KCF",
    "dsst": "limpet.trackers.dsst:DSST",
    "csrdcf": "limpet.trackers.csrdcf:CSRDCF",
    "ldes": "limpet.trackers.ldes:LDES",
    "struck": "limpet.trackers.struck:Struck",
    "medianflow": "limpet.trackers.medianflow:MedianFlow",
    "meanshift": "limpet.trackers.meanshift:MeanShift",
    "particle": "limpet.trackers.particle:Particle",
    "aest": "limpet.trackers.aest:AEST",
    "two-stage": "limpet.trackers.two_stage:TwoStage",
}


def create(name: str = "default", **settings: Any) -> Tracker:
    """A new tracker. `settings` are its typed parameters; text, as from a command line, is converted."""
    kind = tracker_class(name)
    defaults = {field.name: field.default for field in dataclasses.fields(kind)}
    for setting in settings.keys() - defaults.keys():
        known = f"its settings are {', '.join(defaults)}" if defaults else "it has none"
        raise LimpetError(f"The tracker {name!r} has no setting {setting!r}; {known}.")
    tracker: Tracker = kind(**{key: _converted(key, value, defaults[key]) for key, value in settings.items()})
    return tracker


def tracker_class(name: str) -> Any:
    if name not in TRACKERS:
        choices = difflib.get_close_matches(str(name), TRACKERS, 1) or list(TRACKERS)
        raise LimpetError(f"There is no tracker named {name!r}; try {', '.join(choices)}.")
    module, _, kind = TRACKERS[name].partition(":")
    return getattr(importlib.import_module(module), kind)


def _converted(name: str, value: Any, default: Any) -> Any:
    kind = type(default)
    try:
        if kind is bool:
            return {"true": True, "false": False, "1": True, "0": False}[str(value).lower()]
        converted = kind(value)
        if kind is str or (math.isfinite(converted) and converted == float(value)):
            return converted
    except (TypeError, ValueError, KeyError, OverflowError):
        pass
    wanted = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
    raise LimpetError(f"The setting {name} must be {wanted}, not {value!r}.")
