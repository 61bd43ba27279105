"""The table of tracker names. A tracker's module is imported when it is first asked for."""

import ast
import dataclasses
import difflib
import importlib
import inspect
import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from limpet.core.errors import LimpetError
from limpet.core.tracker import Tracker


class Entry(NamedTuple):
    place: str
    """`module:Class`, within limpet."""
    estimates: str
    term: str
    """Its place on the scale that `TERMS` explains."""
    method: str


TERMS = """ST0 always gives a place; ST1 learns with caution; LT0 says when the target is lost; LT1 searches for it.
* As published. Here it says when the target is lost, as LT0, unless its threshold is 0."""
SHAPE = "place, size, aspect"
TRACKERS = {
    "default": Entry("trackers.default:Default", "place, size, aspect, angle", "LT1", "learned features and alignment"),
    "lk": Entry("trackers.lk:LucasKanade", "place", "LT0", "pyramidal Lucas-Kanade"),
    "static": Entry("trackers.static:Static", "nothing", "ST0", "never moves"),
    "template": Entry(
        "trackers.template:TemplateTracker", "place, size, aspect, angle", "LT0", "inverse-compositional alignment"
    ),
    "mosse": Entry("trackers.mosse:MOSSE", "place", "LT0", "correlation filter on brightness"),
    "kcf": Entry("trackers.kcf:KCF", "place", "ST0*", "kernelised correlation filter"),
    "dsst": Entry("trackers.dsst:DSST", "place, size", "ST0*", "filters for place and size"),
    "csrdcf": Entry("trackers.csrdcf:CSRDCF", "place, size", "ST0*", "masked and weighted filters"),
    "ldes": Entry("trackers.ldes:LDES", "place, size, angle", "ST0*", "filter and log-polar phase correlation"),
    "struck": Entry("trackers.struck:Struck", "place", "ST0*", "structured SVM on Haar features"),
    "medianflow": Entry("trackers.medianflow:MedianFlow", "place, size", "LT0", "a flock of Lucas-Kanade points"),
    "meanshift": Entry("trackers.meanshift:MeanShift", "place, size", "ST0*", "mean shift on colours"),
    "particle": Entry("trackers.particle:Particle", "place, size", "ST0*", "particle filter on colours"),
    "aest": Entry("trackers.aest:AEST", "place, size", "ST1*", "LapRLS on examples that it chooses"),
    "two-stage": Entry("trackers.two_stage:TwoStage", "place, size", "ST1*", "an SVM, then LapRLS"),
    "tld": Entry("trackers.tld:TLD", "place, size", "LT1", "median flow and a learned cascade"),
    "alien": Entry("trackers.alien:ALIEN", "place, size, angle", "LT1", "stores of object and context keypoints"),
    "cmt": Entry("trackers.cmt:CMT", "place, size, angle", "LT1", "keypoints clustered by their votes"),
    "lct": Entry("trackers.lct:LCT", "place, size", "LT1", "a fast and a slow filter, and ferns"),
    "muster": Entry("trackers.muster:MUSTer", "place, size", "LT1", "a filter, and keypoints as memory"),
    "fucolot": Entry("trackers.fucolot:FuCoLoT", "place, size", "LT1", "filters at several time scales"),
    "otr": Entry("trackers.otr:OTR", "place, size", "LT1", "depth, a point cloud, a filter for each view"),
    "atom": Entry("deep.recipes.discriminative:ATOM", SHAPE, "LT0", "an online classifier and a predicted IoU"),
    "drnet": Entry("deep.recipes.discriminative:DRNet", SHAPE, "LT0", "ATOM's classifier and a regressed box"),
    "dimp": Entry("deep.recipes.discriminative:DiMP", SHAPE, "LT0", "a filter by a learned optimiser"),
    "prdimp": Entry("deep.recipes.discriminative:PrDiMP", SHAPE, "LT0", "DiMP with densities"),
    "sam2": Entry("deep.recipes.sam2:SAM2", "mask, box, angle", "LT0", "SAM 2.1, with a bounded memory"),
    "careful": Entry("deep.recipes.careful:Careful", f"{SHAPE}, angle", "LT1", "the default, checked by deep models"),
    "siamfc": Entry("deep.recipes.siamese:SiamFC", "place, size", "ST0*", "cross-correlation of embeddings"),
    "siamrpn": Entry("deep.recipes.siamese:SiamRPN", SHAPE, "ST0*", "anchors on correlated features"),
    "siammask-e": Entry("deep.recipes.siamese:SiamMaskE", "mask, box, angle", "ST0*", "SiamRPN with a mask branch"),
    "d3s": Entry("deep.recipes.d3s:D3S", "mask, box, angle", "ST0*", "foreground and background matching"),
    "d3s-lt": Entry("deep.recipes.verified:D3SLongTerm", "mask, box, angle", "LT1", "D3S, a search and a verifier"),
    "mdnet": Entry("deep.recipes.verified:MDNet", SHAPE, "ST1*", "an online classifier of sampled boxes"),
    "mbmd": Entry("deep.recipes.verified:MBMD", SHAPE, "LT1", "proposals, a verifier and a sliding search"),
    "ptav": Entry("deep.recipes.ptav:PTAV", "place, size", "LT0", "a filter, verified by a Siamese network"),
    "stark": Entry("deep.recipes.stark:STARK", SHAPE, "LT0", "a transformer with corner and score heads"),
    "long-term": Entry(
        "run.wrapping:LongTerm", "as the tracker in it", "LT1", "any tracker, with the default's detector"
    ),
}


def create(name: str = "default", **settings: Any) -> Tracker:
    """A new tracker. `settings` are its typed parameters; text, as from a command line, is converted."""
    tracker: Tracker = build(tracker_class(name), repr(name), settings)
    return tracker


def build(kind: Any, title: str, settings: Mapping[str, Any]) -> Any:
    defaults = {field.name: field.default for field in dataclasses.fields(kind)}
    for setting in settings.keys() - defaults.keys():
        known = f"its settings are {', '.join(defaults)}" if defaults else "it has none"
        raise LimpetError(f"The tracker {title} has no setting {setting!r}; {known}.")
    return kind(**{key: _converted(key, value, defaults[key]) for key, value in settings.items()})


def tracker_class(name: str) -> Any:
    if name not in TRACKERS:
        choices = difflib.get_close_matches(str(name), TRACKERS, 1) or list(TRACKERS)
        raise LimpetError(f"There is no tracker named {name!r}; try {', '.join(choices)}.")
    module, _, kind = TRACKERS[name].place.partition(":")
    return getattr(importlib.import_module(f"limpet.{module}"), kind)


def settings_of(name: str) -> list[tuple[str, Any, str]]:
    """Each setting's name, its default, and the description under it in the source."""
    kind, notes = tracker_class(name), {}
    for base in filter(dataclasses.is_dataclass, reversed(kind.__mro__)):
        (source,) = ast.parse(inspect.getsource(base)).body  # type: ignore[arg-type]
        for field, note in itertools.pairwise(source.body):  # type: ignore[attr-defined]
            if isinstance(field, ast.AnnAssign) and isinstance(note, ast.Expr):
                notes[ast.unparse(field.target)] = " ".join(ast.literal_eval(note.value).split())
    return [(field.name, field.default, notes.get(field.name, "")) for field in dataclasses.fields(kind)]


def _converted(name: str, value: Any, default: Any) -> Any:
    kind = type(default)
    if default is None:
        if value is None or callable(value):
            return value
        raise LimpetError(f"The setting {name} must be a function, so it can be given only in Python.")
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
