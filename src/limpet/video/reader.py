"""What each kind of source provides. Readers count stored frames; `Video` adds fields and the user's clock."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator

from limpet.core.errors import SourceError
from limpet.core.frame import Array, Frame


class Reader(ABC):
    first: Frame
    description: str
    """The kind of source and its pixels, in a few words."""
    rate: float | None = None
    """Stored frames a second, nominally."""
    expected: int | None = None
    """About how many stored frames there are, where that is known without reading them."""
    seekable: bool = True
    """False for a source that can be read only once."""
    flagged_order: str | None = None
    """The field order that the source claims, if it claims to be interlaced."""

    def __init__(self) -> None:
        self.damage: dict[int, str] = {}
        """What went wrong, by the stored frame at which it was met."""

    @abstractmethod
    def read(self, start: int) -> Iterator[Frame]:
        """The frames from `start` on; none if there are fewer."""

    @abstractmethod
    def count(self) -> int:
        """Exactly how many frames `read(0)` gives."""

    def entry_before(self, index: int) -> int:
        """The nearest frame, at or before `index`, that is as cheap to start reading from as any."""
        return index

    def glimpse(self, index: int) -> Frame | None:
        """A frame near `index` that is quick to get, whose own number is not known; None if reading is as quick."""
        return None

    def luma_runs(self) -> Iterator[list[Array]]:
        """Short runs of consecutive pictures from across the source, to judge interlacing by."""
        return iter(())


class OnePassReader(Reader):
    """Frames that arrive once, numbered from 0."""

    seekable = False

    def __init__(self, frames: Iterator[Frame], name: str) -> None:
        super().__init__()
        first = next(frames, None)
        if first is None:
            raise SourceError(f"There are no frames in {name}; give at least one.")
        self.first, self._name = first, name
        self._rest: Iterator[Frame] | None = frames

    def read(self, start: int) -> Iterator[Frame]:
        rest, self._rest = self._rest, None
        if rest is None:
            raise SourceError(f"Frames from {self._name} can be read only once; save them as a file to go back.")
        return itertools.islice(itertools.chain([self.first], rest), start, None)

    def count(self) -> int:
        raise TypeError(f"The length of {self._name} is not known.")
