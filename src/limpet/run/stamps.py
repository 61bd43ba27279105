"""Telling whether finished work still stands: a stamp changes with anything that went into it."""

import hashlib
import importlib.util
import modulefinder
import os
from pathlib import Path

from limpet.core.files import replacing

CODE = (".py", ".npz", ".safetensors")


def stamp(*ingredients: object) -> str:
    return hashlib.sha256(repr(ingredients).encode(errors="replace")).hexdigest()


def footage_stamp(source: Path) -> str:
    """Of the size and date of a file, or of each file in a folder."""
    if not source.is_dir():
        return stamp(source.stat().st_size, source.stat().st_mtime_ns) if source.exists() else ""
    with os.scandir(source) as files:
        return stamp(sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files))


def code_stamp(module: str) -> str:
    """Of the source and weights in a module's package; or of a lone module, and those beside it that it imports."""
    spec = importlib.util.find_spec(module.partition(".")[0])
    assert spec
    if spec.submodule_search_locations:
        folders = map(Path, spec.submodule_search_locations)
        files = [file for folder in folders for file in folder.rglob("*") if file.suffix in CODE]
    else:
        finder = modulefinder.ModuleFinder([str(Path(spec.origin or "").parent)])
        finder.import_hook(spec.name)
        files = [Path(name) for found in finder.modules.values() if (name := found.__file__)]  # type: ignore[attr-defined]
    return stamp([hashlib.sha256(file.read_bytes()).digest() for file in sorted(files)])


class Receipt:
    """A hidden file that says what the outputs beside it were made from."""

    def __init__(self, outputs: list[Path], made_from: str) -> None:
        self._outputs, self._made_from = outputs, made_from.encode()
        self._path = outputs[0].with_name(f".{outputs[0].name}.stamp")

    def holds(self) -> bool:
        return all(map(Path.exists, (self._path, *self._outputs))) and self._path.read_bytes() == self._made_from

    def withdraw(self) -> None:
        self._path.unlink(missing_ok=True)

    def sign(self) -> None:
        with replacing(self._path) as draft:
            draft.write_bytes(self._made_from)
