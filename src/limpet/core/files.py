"""Writing files so that a failure loses nothing."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from limpet.core.errors import LimpetError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into a sentence."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise LimpetError(f"{path} cannot be written ({reason}); choose another place or make room.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once the block has written all of it."""
    real = path.resolve()
    draft = real.with_name(f".{real.stem[:100]}.{os.getpid()}{real.suffix}")
    try:
        with writing(path):
            yield draft
            draft.replace(real)
    finally:
        if draft.exists():
            draft.unlink()


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, outputs that cannot be written or that would replace an input or each other."""
    sources, seen = [path for path in inputs if path.exists()], set()
    for path in outputs:
        folder = path.resolve().parent
        if path.exists() and any(path.samefile(source) for source in sources):
            raise LimpetError(f"{path} is an input, and would be replaced; choose another name for the output.")
        if path.resolve() in seen:
            raise LimpetError(f"Two outputs would both be {path}; give each its own name.")
        if path.is_dir() or not folder.is_dir():
            problem = "is a folder" if path.is_dir() else "is in a folder that does not exist"
            raise LimpetError(f"{path} {problem}; give a file name in an existing folder.")
        if not os.access(folder, os.W_OK):
            raise LimpetError(f"{path} is in a folder that cannot be written to; choose another place.")
        seen.add(path.resolve())
