"""Which frame of a file is which: their times, and the key frames that a seek can find again."""

import bisect
from array import array
from collections.abc import Iterator
from typing import NamedTuple

import av


class Key(NamedTuple):
    number: int
    stamp: int
    checksum: int | None
    """Of its pixels, if it was decoded. Timestamps alone can repeat, or change after a seek."""


class Timeline:
    """The known start of a stream. It grows as frames are decoded, or, far faster, from the packets alone."""

    def __init__(self, tick: float, period: float) -> None:
        self.times = array("d")
        self.keys: list[Key] = []
        self.complete = False
        self._tick, self._period = tick, period
        self._origin: tuple[int, float] | None = None

    def __len__(self) -> int:
        return len(self.times)

    def add(self, stamp: int | None, key: bool, checksum: int | None = None) -> None:
        """Append a frame. Where its clock is missing or runs backward, as in joined recordings, one period is added."""
        time = following = self.times[-1] + self._period if self.times else 0.0
        if stamp is not None:
            if self._origin:
                time = self._origin[1] + (stamp - self._origin[0]) * self._tick
            if not self._origin or time <= self.times[-1]:
                self._origin, time = (stamp, following), following
            if key:
                self.keys.append(Key(len(self.times), stamp, checksum))
        self.times.append(time)

    def key_before(self, index: int) -> Key | None:
        found = bisect.bisect_right(self.keys, index, key=lambda key: key.number)
        return self.keys[found - 1] if found else None


def foresee(container: av.container.InputContainer, stream: av.VideoStream, head: list[int | None]) -> "Foresight":
    """Each frame's timestamp and whether it is a key frame, in display order, without decoding.

    `head` is the timestamps of the first decoded frames: it shows where decoding starts, and whether a packet is a
    frame or a field. At the first thing that could make the decoder disagree, this yields None and stops.
    """
    packets = _in_display_order(container, stream)
    early: list[tuple[int, bool] | None] = []
    known = [stamp for stamp in head if stamp is not None]
    for packet in packets:
        if packet is None or (known and packet[0] >= known[0]):
            early.append(packet)
        if packet is None or not known or packet[0] >= known[-1]:
            break
    stamps = [packet and packet[0] for packet in early]
    fields = len(head) > 2 and stamps[::2] == head
    if not (fields or stamps == head) or len(known) < len(head):
        yield None
        return
    yield from early[:: 1 + fields]
    last, least = known[-1], 0.75 * (known[-1] - known[0]) / (len(known) - 1) if fields else 0
    for packet in packets:
        if packet is None or packet[0] - last > least:
            yield packet
            last = packet[0] if packet else last


Foresight = Iterator[tuple[int, bool] | None]
REORDERING = 64


def _in_display_order(container: av.container.InputContainer, stream: av.VideoStream) -> Foresight:
    # The decoder skips every picture but still parses, and so finds the packets that it would fail on.
    stream.codec_context.skip_frame = "ALL"
    waiting: list[tuple[int, bool]] = []
    given = None
    try:
        for packet in container.demux(stream):
            if packet.size == 0 or packet.is_discard:
                continue
            if packet.pts is None or packet.is_corrupt or (given is not None and packet.pts <= given):
                yield None
                return
            stream.codec_context.decode(packet)
            bisect.insort(waiting, (packet.pts, packet.is_keyframe))
            if len(waiting) > REORDERING:
                given = waiting[0][0]
                yield waiting.pop(0)
    except av.FFmpegError:
        yield None
        return
    yield from waiting
