"""Rendered clips whose true motion is known, for the demo, the tests and the benchmarks."""

from limpet.scenes.fingers import CASES, Reach
from limpet.scenes.sprites import FINE, Actor, Scene, ball, card, clouds, ladybird_walk, poses, texture

__all__ = ["CASES", "FINE", "Actor", "Reach", "Scene", "ball", "card", "clouds", "ladybird_walk", "poses", "texture"]
