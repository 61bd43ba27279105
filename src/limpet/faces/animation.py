"""A labelled still set in motion: labelled face video for those who have none."""

from collections.abc import Iterator

import numpy as np

from limpet.core.frame import Array, Frame
from limpet.faces.geometry import as_places, as_points, pose_of
from limpet.faces.training import five_of

WIDTH, HEIGHT, EYES = 400, 320, 80.0


def animate(image: Array, points: Array, count: int, seed: int = 0) -> Iterator[tuple[Array, Array]]:
    """Pictures with their landmarks. The head drifts, rolls and nears, the mouth speaks, and the light changes."""
    from scipy.ndimage import map_coordinates

    random, places, five = np.random.default_rng(seed), as_places(points), as_places(five_of(points))
    (a, b), still = pose_of(five), Frame.of(image).rgb().astype(np.float32)
    mouth, own = (five[3:].mean() - b) / a, (places - b) / a
    grid = np.arange(WIDTH) + 1j * np.arange(HEIGHT)[:, None]
    periods, phases = random.uniform((9, 7, 14, 20, 1.6, 12), (16, 12, 24, 30, 2.6, 20)), random.uniform(0, 7, 6)
    for t in range(count):
        across, down, roll, zoom, speech, light = np.sin(t / periods + phases)
        step, centre = EYES * np.exp(0.2 * zoom + 0.3j * roll), WIDTH / 2 + 70 * across + 1j * (HEIGHT / 2 + 35 * down)

        def source(place: Array, speech: float = speech) -> Array:
            return place + 0.22 * speech * (place - mouth) * np.exp(-(abs(place - mouth) ** 2) / 0.16)

        bent = own.copy()
        for _ in range(12):
            bent += own - source(bent)
        where = source((grid - centre) / step) * a + b
        planes = [map_coordinates(still[..., c], (where.imag, where.real), order=1, mode="nearest") for c in range(3)]
        picture = np.dstack(planes) * (0.85 + 0.2 * light) + 3 * random.standard_normal((HEIGHT, WIDTH, 1), np.float32)
        yield picture.clip(0, 255).astype(np.uint8), as_points(bent * step + centre)
