"""Result files, where and as the official kits keep them."""

import re
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

from limpet.bench.protocols import Run, stretches, unanswered
from limpet.core.errors import LimpetError
from limpet.core.files import make_folder, read_text, replacing
from limpet.core.frame import Array
from limpet.datasets import Clip, Dataset
from limpet.datasets.regions import SHAPE, STARTED, Regions, read_regions
from limpet.datasets.text import Lines

EXPERIMENTS = {"one-pass": "unsupervised", "long-term": "longterm", "reset": "baseline", "anchors": "baseline"}
"""vot-toolkit's names."""
CRASH = ".crash"


class Shelf:
    """One tracker's results on one data set under one protocol."""

    def __init__(self, folder: Path, dataset: Dataset, protocol: str) -> None:
        self.folder, self._protocol = folder, protocol
        as_vot = dataset.layout in ("VOT", "DAVIS") or protocol != "one-pass"
        self._kit = "VOT" if as_vot else "GOT-10k" if dataset.layout == "GOT-10k" else "OTB"
        self._names = cache(lambda folder: {file.name for file in folder.iterdir()} if folder.is_dir() else set())

    def files(self, clip: Clip) -> list[Path]:
        """Where each run is written."""
        if self._kit == "OTB":
            return [self.folder / f"{clip.name}.txt"]
        home = self.folder / (EXPERIMENTS[self._protocol] if self._kit == "VOT" else "") / (clip.sequence or clip.name)
        numbers = [f"{frames.start:08d}" for frames in stretches(clip, self._protocol)]
        return [home / f"{clip.name}_{number if self._protocol == 'anchors' else '001'}.txt" for number in numbers]

    def write(self, clip: Clip, runs: list[Run]) -> None:
        for path, (regions, confidences, seconds) in zip(self.files(clip), runs, strict=True):
            assert confidences is not None and seconds is not None
            if self._kit != "VOT":
                regions = _with_first_box(regions, clip)
            files = {path: regions.text(), self._confidence_file(path): _values(confidences, "{:.6f}", "")}
            time_file = self._time_files(path)[("VOT", "GOT-10k", "OTB").index(self._kit)]
            files[time_file] = _values(seconds, "{:.8f}", "" if self._kit == "VOT" else "0")
            for file, text in files.items():
                make_folder(file.parent)
                with replacing(file) as draft:
                    draft.write_text(text)
        self.files(clip)[0].with_suffix(CRASH).unlink(missing_ok=True)

    def write_crash(self, clip: Clip, story: str) -> None:
        """It outranks any older result beside it."""
        path = self.files(clip)[0].with_suffix(CRASH)
        make_folder(path.parent)
        with replacing(path) as draft:
            draft.write_text(story, "utf-8", "replace")

    def crash(self, clip: Clip) -> str | None:
        path = self.files(clip)[0].with_suffix(CRASH)
        return read_text(path).partition("\n")[0] if path.name in self._names(path.parent) else None

    def holds(self, clip: Clip) -> bool:
        return bool(self.crash(clip) is not None or self._find(clip))

    def read(self, clip: Clip) -> list[tuple[range, Run]]:
        """Each run with its frames: one for each anchor, or for each repetition."""
        wanted = stretches(clip, self._protocol)
        if self.crash(clip) is not None:
            return [(frames, unanswered(frames, self._protocol)) for frames in wanted]
        paths = self._find(clip)
        if not paths:
            raise LimpetError(f"{self.folder} has no result for {clip.name}; add it, or choose clips with --clips.")
        runs = zip(wanted if self._protocol == "anchors" else wanted * len(paths), paths, strict=True)
        return [(frames, self._read(path, len(frames), n)) for n, (frames, path) in enumerate(runs)]

    def pack(self, clips: list[Clip], path: Path) -> None:
        """GOT-10k's submission."""
        with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            for result in (self.files(clip)[0] for clip in clips):
                for file in (result, self._time_files(result)[1]):
                    archive.write(file, file.relative_to(self.folder))

    def _find(self, clip: Clip) -> list[Path]:
        single = self._protocol in ("one-pass", "long-term")
        experiments = [EXPERIMENTS[self._protocol], "", *(("longterm", "unsupervised") if single else ())]
        for name in (clip.name, *clip.aliases):
            flat = [self.folder / f"{name}.txt"] if single and f"{name}.txt" in self._names(self.folder) else []
            for experiment in experiments[: 1 if flat else None]:
                if experiment and experiment not in self._names(self.folder):
                    continue
                home = self.folder / experiment / (clip.sequence or name)
                form = re.escape(name) + (r"_\d{8}" if self._protocol == "anchors" else r"_\d{3}") + r"\.(bin|txt)"
                found = {file[:-4]: home / file for file in sorted(self._names(home)) if re.fullmatch(form, file)}
                if found and self._protocol == "anchors":
                    stems = [f"{name}_{frames.start:08d}" for frames in stretches(clip, "anchors")]
                    return [found.get(stem, home / f"{stem}.txt") for stem in stems]
                if found and not (flat and self._kit == "OTB"):
                    return list(found.values())
            if flat:
                return flat
        return []

    def _read(self, path: Path, length: int, repetition: int) -> Run:
        regions = read_regions(path)
        if len(regions) != length:
            raise LimpetError(f"{path} has {len(regions)} rows, but there are {length} frames; give a row for each.")
        if self._protocol == "reset" and not (regions.codes == STARTED).any():
            raise LimpetError(f"{path} has no row of 1 where the tracker starts; score it with --protocol one-pass.")
        confidences, seconds = self._confidence_file(path), None
        for kit, file in enumerate(self._time_files(path)):
            # One file holds the times of all of GOT-10k's repetitions.
            if file.name in self._names(file.parent) and not (kit and repetition):
                seconds = Lines(file).flat()
        needed = self._protocol == "long-term" and confidences.name in self._names(confidences.parent)
        return Run(regions, _read_values(confidences, length) if needed else None, seconds)

    def _confidence_file(self, result: Path) -> Path:
        flat = result.parent == self.folder
        return result.parent / ("confidences" if flat else "") / f"{result.stem}_confidence.value"

    @staticmethod
    def _time_files(result: Path) -> tuple[Path, Path, Path]:
        """VOT's, GOT-10k's and OTB's."""
        home, stem = result.parent, result.stem
        return home / f"{stem}_time.value", home / f"{stem[:-4]}_time.txt", home / "times" / f"{stem}_time.txt"


def _with_first_box(regions: Regions, clip: Clip) -> Regions:
    started = regions.codes == STARTED
    boxes = np.where(started[:, None], clip.truth.boxes, regions.boxes)
    return Regions(boxes, np.where(started, SHAPE, regions.codes), points=regions.points)


def _values(values: Array, form: str, missing: str) -> str:
    return "".join((form.format(value) if value == value else missing) + "\n" for value in values.tolist())


def _read_values(path: Path, length: int) -> Array:
    """A blank line is a frame without a value."""
    lines = read_text(path).splitlines()
    if len(lines) < length or "".join(lines[length:]).strip():
        raise LimpetError(f"{path} has {len(lines)} lines, but there are {length} frames; give a line for each.")
    values, filled = np.zeros(length), Lines(path).flat()
    given = [frame for frame, line in enumerate(lines) if line.strip()]
    if len(filled) != len(given):
        raise LimpetError(f"{path} has a line that is not one number; correct it.")
    values[given] = filled
    return values
