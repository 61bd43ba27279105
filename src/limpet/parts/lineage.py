"""A target's earlier memories, and their audit of whether what is held is still the same thing."""

import itertools
from collections.abc import Callable

from limpet.core.frame import Array
from limpet.parts.matching import similarity
from limpet.parts.memory import Memory

MEMORIES = 10
FAMILIAR, PEDIGREE = 0.48, 0.3
"""Recognition by the marked memory: from which the target is not strange at all, and under which it may have been
exchanged for something else, so that no memory of it is kept."""
ITSELF, OUTDONE = 0.62, 0.2
"""That from which something is the target for certain, and by which it has to beat what is held."""
ALIEN, KIN = 0.17, 0.46
"""Recognition by the best of the earlier memories at which confidence is capped at 0, and at 1."""
PEDIGREE_RATE, SLIDING = 0.02, 0.1
"""How fast the usual recognition by the marked memory adapts, and how far under that a memory is not vouched for."""
VOUCHED = 0.38
"""Nor is one under this. Such a memory helps to find a lost target, but does not speak for a held one."""
AUDIT_EVERY, AUDIT_RATE = 3, 0.35
BRISK, DOUBTED = 0.025, 0.35
"""What changed its look while it moved by over this many of its sizes a look is no creeping occluder, but may be a
target that tumbles. Its confidence is never capped under the second figure."""


class Lineage:
    """`inside` is the target's cover of a template."""

    def __init__(self, marked: Memory, inside: Array) -> None:
        self.marked, self._memories, self._inside = marked, [marked], inside
        self._pedigree = self._usual_pedigree = self._kin = 0.8
        self._recalls, self._audits, self._pace = 0, 0, 0.0

    @property
    def astray(self) -> bool:
        """Whether what is held has lately been so unlike the mark that the target is worth seeking elsewhere."""
        return self._pedigree < PEDIGREE

    @property
    def itself(self) -> bool:
        """Whether it has lately been so like the mark that it cannot be anything else."""
        return self._pedigree > ITSELF

    @property
    def strangeness(self) -> float:
        """From 0 to 1: how unlike the mark it has lately been."""
        return min(max((FAMILIAR - self._pedigree) / (FAMILIAR - PEDIGREE), 0.0), 1.0)

    def audit(self, recognition: Callable[[Memory], float], confidence: float, step: float) -> float:
        """The most confidence that the memories, asked every few looks, allow a sighting `step` target sizes on."""
        self._audits += 1
        if confidence > 0.5 and (self._audits % AUDIT_EVERY == 0 or self._kin < KIN):
            vouched = [memory for memory in self._memories if memory.vouched]
            verdicts = list(map(recognition, vouched[: 1 if min(self._pedigree, self._kin) > KIN + 0.1 else None]))
            self._pedigree += AUDIT_RATE * (verdicts[0] - self._pedigree)
            self._kin += AUDIT_RATE * (max(verdicts) - self._kin)
        if not self.astray:
            self._pace += 0.05 * (min(step, 0.15) - self._pace)
        return min(max((self._kin - ALIEN) / (KIN - ALIEN), DOUBTED * (self._pace > BRISK), 0.0), 1.0)

    def to_ask(self, working: Memory, count: int) -> list[Memory]:
        """For a search: the working memory unless it is astray, the marked one, and `count` of the others in turn."""
        self._recalls += count
        earlier = [self.marked, *(self._memories[(n - self._recalls) % len(self._memories)] for n in range(count))]
        return list(dict.fromkeys([each for each in earlier if each.vouched] if self.astray else [working, *earlier]))

    def outdone_by(self, recognition: float) -> bool:
        """Whether something that the marked memory recognises so well is the target, in place of what is held."""
        return recognition > max(self._pedigree + OUTDONE, ITSELF)

    def disown(self) -> None:
        """What is held is not the target, and the memories since the mark may not be of it either."""
        self._pedigree = self._kin = ALIEN
        for memory in self._memories[1:]:
            memory.vouched = False

    def restore(self) -> None:
        """One of the memories has found the target again."""
        self._pedigree, self._kin = max(self._pedigree, FAMILIAR), max(self._kin, KIN)

    def note(self, working: Memory, keep: bool) -> None:
        """After each lesson. The marked memory stays for ever; of the rest, the older of the most alike makes room."""
        # While the target is becoming less like the mark, an occluder may be creeping over it.
        self._usual_pedigree += PEDIGREE_RATE * (self._pedigree - self._usual_pedigree)
        if keep and not self.astray:
            self._memories.append(working.copy())
            self._memories[-1].vouched = self._pedigree > max(self._usual_pedigree - SLIDING, VOUCHED)
        if len(self._memories) > MEMORIES:
            pairs = itertools.combinations(self._memories, 2)
            older, newer = max(pairs, key=lambda pair: similarity(pair[0].template, pair[1].template, self._inside))
            self._memories.remove(newer if older is self.marked else older)
