"""Examples in bounded memory."""

import numpy as np

from limpet.core.frame import Array


class Store:
    """Up to `size` rows. When it is full, new ones take the places of random ones, but never of the first lot."""

    def __init__(self, size: int, length: int, random: np.random.Generator) -> None:
        self._rows, self._random = np.zeros((size, length), np.float32), random
        self._count = self._first = 0

    def __len__(self) -> int:
        return self._count

    @property
    def rows(self) -> Array:
        return self._rows[: self._count]

    def add(self, rows: Array) -> None:
        size = len(self._rows)
        self._first = self._first or min(len(rows), size // 2)
        rows, room = rows[: size - self._first], size - self._count
        self._rows[self._count :][: len(rows)] = rows[:room]
        self._count = min(self._count + len(rows), size)
        if len(rows) > room:
            self._rows[self._first + self._random.choice(size - self._first, len(rows) - room, False)] = rows[room:]
