"""Reading and writing files, so that a failure is a sentence and loses nothing."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from limpet.core.errors import LimpetError


def read_text(path: Path, most: int = -1) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(most)
    except OSError as error:
        raise LimpetError(f"{path} cannot be read ({error.strerror}); check the path.") from None
    except UnicodeDecodeError:
        raise LimpetError(f'{path} is not UTF-8 text; save it as "CSV UTF-8".') from None


@contextmanager
def parsing(path: Path, kind: str, remedy: str, error_type: type[LimpetError] = LimpetError) -> Iterator[None]:
    """Turn a failure to make sense of a file into a sentence. On a damaged one, libraries raise errors of any kind."""
    try:
        yield
    except LimpetError:
        raise
    except Exception as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:150]
        raise error_type(f"{path} cannot be read as {kind} ({cause or type(error).__name__}); {remedy}.") from None


def check_format(path: Path, stored: Any, known: int) -> None:
    if stored > known:
        raise LimpetError(f"{path} was written by a newer limpet; upgrade limpet to read it.")


def make_folder(path: Path) -> None:
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)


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
    sources, seen = {_identity(path) for path in inputs if path.exists()}, set()
    for path in outputs:
        folder = path.resolve().parent
        if path.exists() and _identity(path) in sources:
            raise LimpetError(f"{path} is an input, and would be replaced; choose another name for the output.")
        if path.resolve() in seen:
            raise LimpetError(f"Two outputs would both be {path}; give each its own name.")
        if path.is_dir() or not folder.is_dir():
            problem = "is a folder" if path.is_dir() else "is in a folder that does not exist"
            raise LimpetError(f"{path} {problem}; give a file name in an existing folder.")
        if not os.access(folder, os.W_OK):
            raise LimpetError(f"{path} is in a folder that cannot be written to; choose another place.")
        seen.add(path.resolve())


def check_ending(path: Path, endings: Sequence[str]) -> None:
    if path.suffix.lower() not in endings:
        raise LimpetError(f"{path} has the wrong ending for this output; use one of {', '.join(endings)}.")


def _identity(path: Path) -> tuple[int, int]:
    return path.stat().st_dev, path.stat().st_ino
