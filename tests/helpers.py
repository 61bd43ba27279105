"""Clips with known answers."""

import subprocess
import sys
from contextlib import contextmanager
from fractions import Fraction

import av
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from limpet import Status, Tracks
from limpet.cameras import Camera
from limpet.scenes import Actor, Scene, card, poses, texture
from limpet.tracks.meta import Meta
from limpet.tracks.rows import CODES, POSE, ROW

BITS = 10


def glide(count=40, size=(240, 180), target=(40, 32), seed=1, **pose):
    """A textured card on a gentle curve, unless `pose` says otherwise."""
    t = np.arange(count)
    pose = {"x": 70 + 80 * t / count, "y": 90 + 20 * np.sin(t / 9), **pose}
    return Scene(texture(*size, 100 + seed), [Actor(card(*target, seed), poses(**pose))])


ON_PLAIN = ("prdimp", "sam2", "siamfc", "siamrpn", "siammask-e", "d3s", "d3s-lt", "mbmd", "ptav", "stark")
"""These go by what things look like, and a card of the background's own pattern is no thing to them."""


def dimmed(scene):
    scene.background = Image.blend(scene.background, Image.new("RGB", scene.background.size), 0.8)
    return scene


def errors(rows, scene):
    truth = scene.poses[rows["frame"]]
    return np.hypot(rows["x"] - truth[:, 0], rows["y"] - truth[:, 1])


def table_of(times, pixel_aspect=1.0, **paths):
    """Tracks of points from their x and y; lost where x is NaN."""
    rows = np.zeros((len(paths), len(times)), ROW)
    rows["frame"], rows["time"], rows["confidence"] = np.arange(len(times)), times, 1
    rows["target"] = np.arange(len(paths))[:, None]
    rows["x"], rows["y"] = np.transpose(list(paths.values()), (1, 0, 2))
    lost = np.isnan(rows["x"])
    rows["status"] = np.where(lost, CODES[Status.LOST], CODES[Status.TRACKED])
    for column in POSE:
        rows[column][lost] = np.nan
    return Tracks(
        rows.ravel(), list(paths), Meta(source=None, width=640, height=480, rate=25, pixel_aspect=pixel_aspect)
    )


def numbered(count, size=(160, 96)):
    """Pictures that show their own number, in binary along the top."""
    ground = np.asarray(texture(*size, 5))
    for number in range(count):
        picture = np.roll(ground, number, axis=1)
        picture[:16, : 16 * BITS] = (255 * (number >> np.arange(BITS) & 1)).repeat(16)[:, None]
        yield picture


def number_in(frame):
    return int((frame.rgb()[8, 8 : 16 * BITS : 16, 1] > 127) @ (1 << np.arange(BITS)))


def encode(
    path, pictures, codec="libx264", *, times=None, rate=25, pixels="yuv420p", options=None, setup=None, mux=None
):
    with av.open(str(path), "w", options=mux or {}) as container:
        stream = container.add_stream(codec, rate, options or ({"crf": "12"} if codec == "libx264" else {}))
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb48le" if picture.dtype == np.uint16 else "rgb24")
            if index == 0:
                context = stream.codec_context
                context.width, context.height, context.pix_fmt = frame.width, frame.height, pixels
                if codec != "libx264":
                    context.bit_rate = 4_000_000
                if times is not None:
                    context.time_base = Fraction(1, 1000)
                if setup:
                    setup(stream)
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[index]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def weave(pictures, order):
    """Interlaced frames whose fields are the given pictures in turn."""
    pictures, second = list(pictures), int(order == "tff")
    for early, late in zip(pictures[::2], pictures[1::2], strict=True):
        woven = early.copy()
        woven[second::2] = late[second::2]
        yield woven


def command(*words, **options):
    return subprocess.run([sys.executable, "-m", "limpet", *map(str, words)], capture_output=True, text=True, **options)


def modules_after(program):
    """The top-level modules that a fresh Python has imported after running `program`."""
    report = "\nimport sys; print(*{name.partition('.')[0] for name in sys.modules})"
    done = subprocess.run([sys.executable, "-c", program + report], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


@contextmanager
def viewing(*words):
    """A running `limpet view`: its process, and the page's address."""
    words = [sys.executable, "-m", "limpet", "view", *map(str, words), "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


MATRIX = np.array([[640, 0, 320], [0, 640, 240], [0, 0, 1.0]])
RIG = [
    Camera(name, (640, 480), MATRIX, np.r_[-0.2, 0.05, 0, 0, 0], turn.as_matrix(), np.r_[0, 0, 900.0])
    for name, turn in zip("abc", Rotation.from_euler("xy", [(0, 0), (10, 50), (-45, -20)], degrees=True), strict=True)
]


def wander(times):
    hertz, phases = np.random.default_rng(1).uniform(0, [[[2]], [[6]]], (2, 3, 12))
    return 25 * np.sin(2 * np.pi * hertz * times[:, None, None] + phases).sum(2)


def film(camera, path, rate, seconds, start=0.0, noise=0.03):
    times = np.arange(round(rate * seconds)) / rate
    pixels = camera.project(path(times + start))
    return table_of(times, tip=(pixels + np.random.default_rng(rate).normal(0, noise, pixels.shape)).T)
