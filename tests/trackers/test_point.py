import io

import numpy as np
import pandas as pd
import pytest
from helpers import encode, errors, glide, weave
from PIL import Image, ImageFilter

import limpet
from limpet import Mark, Point
from limpet.scenes import Actor, Scene, ball, card, poses, texture


def follow(scene, frames=None, **options):
    return limpet.track(scene if frames is None else frames, {"a": Point(*scene.poses[0, :2])}, **options).rows


def test_it_circles_50_times_and_ends_where_it_began():
    turn = np.linspace(0, 100 * np.pi, 1001)
    scene = glide(1001, size=(128, 128), target=(80, 80), x=64 + 8 * np.cos(turn), y=64 + 8 * np.sin(turn))
    error = errors(follow(scene), scene)
    assert error[-1] < 0.1 and error.max() < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_turn_with_zoom(seed):
    t = np.linspace(0, 1, 80)
    scene = glide(80, target=(70, 70), seed=seed, scale=1 + 0.6 * t, angle=400 * t)
    rows = follow(scene)
    assert errors(rows, scene).max() < 0.15
    np.testing.assert_allclose(rows["angle"], 400 * t, atol=1)


def test_changing_light_and_focus():
    scene = glide(50, target=(80, 80))
    blurred = [Image.fromarray(frame).filter(ImageFilter.GaussianBlur(n / 30)) for n, frame in enumerate(scene)]
    frames = [(np.asarray(frame) / 255) ** (1 + n / 80) * (1 - n / 90) for n, frame in enumerate(blurred)]
    assert errors(follow(scene, frames), scene).max() < 0.25


@pytest.mark.parametrize("diameter", [10, 24, 90])
def test_the_middle_of_a_plain_ball_on_a_busy_background(diameter):
    t = np.arange(40)
    scene = Scene(
        texture(400, 240, 2), [Actor(ball(diameter, (250, 60, 30)), poses(70.3 + 6.1 * t, 120 + 30 * np.sin(t / 6)))]
    )
    assert errors(follow(scene), scene).max() < 0.25 + diameter / 500


def test_a_ball_that_jumps_70_pixels_on_its_first_step():
    t = np.arange(9)
    scene = Scene(
        texture(480, 360, 2), [Actor(ball(10, (255, 255, 240)), poses(30.0 + 45 * t, 200 - 60 * t + 7.5 * t**2))]
    )
    assert errors(follow(scene), scene).max() < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_a_spot_on_a_small_thing_that_crosses_a_busy_background(seed):
    scene = glide(60, target=(22, 22), seed=seed)
    error = errors(follow(scene), scene)
    assert np.median(error) < 0.15 and error.max() < 0.7


@pytest.mark.parametrize("seed", range(3))
def test_lost_under_cover_and_exact_again_after_it(seed):
    scene = glide(100, target=(110, 110), seed=seed, x=100 + 0.3 * np.arange(100), y=90.0)
    scene.actors.append(Actor(card(60, 180, 70 + seed), poses(3.0 * np.arange(100) - 20, 90.0)))
    error, from_bar = errors(follow(scene), scene), abs(scene.poses[:, 0] - scene.actors[1].poses[:, 0])
    assert np.isnan(error[from_bar < 20]).all() and error[from_bar > 55].max() < 0.3


def test_a_look_that_changes_wholly_is_followed_and_the_mark_takes_over_again():
    one, other = glide(120, target=(60, 60)), glide(120, target=(60, 60))
    other.actors[0].sprite = card(60, 60, 9)
    shares = np.sin(np.linspace(0, np.pi, 120)) ** 2
    error = errors(follow(one, [(1 - s) * a + s * b for s, a, b in zip(shares, one, other, strict=True)]), one)
    assert error.max() < 3 and error[-10:].max() < 0.2


def test_each_field_gives_its_own_place_and_time(tmp_path):
    scene = glide(60, target=(90, 90), x=60 + 2.1 * np.arange(60), y=90.0)
    rows = follow(scene, encode(tmp_path / "a.ts", weave(scene, "bff"), options={"crf": "8", "x264-params": "bff=1"}))
    assert errors(rows, scene).max() < 0.1 and rows["time"][-1] == pytest.approx(59 / 50)


@pytest.mark.parametrize("output", [None, io.StringIO()])
def test_between_two_marks_the_track_meets_both(output):
    scene = glide(60, target=(90, 90), angle=np.arange(60.0))
    later = Point(*(scene.poses[40, :2] + 2 * np.array([np.cos(np.radians(40)), np.sin(np.radians(40))])))
    rows = limpet.track(scene, {"a": [Mark(Point(*scene.poses[0, :2])), Mark(later, 40)]}, output=output).rows
    np.testing.assert_allclose(errors(rows, scene), np.minimum(np.arange(60) / 20, 2), atol=0.1)
    np.testing.assert_allclose(rows["angle"], np.arange(60), atol=1)
    if output:
        np.testing.assert_allclose(pd.read_csv(io.StringIO(output.getvalue())).x, rows["x"], atol=1e-4)


def test_a_later_mark_fills_in_what_the_forward_pass_lost():
    scene = glide(40, size=(640, 180), target=(50, 50))
    scene.poses[20:, 0] += 420
    marks = [Mark(Point(*scene.poses[frame, :2]), frame) for frame in (0, 35)]
    assert errors(limpet.track(scene, {"a": marks}).rows, scene).max() < 0.3


@pytest.mark.parametrize("point", [(0, 0), (239.5, 179.5), (120, 0)])
@pytest.mark.parametrize("tracker", ["default", "lk", "template"])
def test_points_on_the_edge_and_blank_pictures_do_no_harm(point, tracker):
    picture = glide(1)[0]
    for frames in ([picture] * 3, [0 * picture, picture, picture], [picture, 0 * picture, picture]):
        rows = limpet.track(frames, {"a": Point(*point)}, tracker=tracker).rows
        assert not (abs(rows["x"] - point[0]) > 1.5).any() and np.isfinite(rows["confidence"]).all()


def test_the_real_ball(data):
    marks = pd.read_csv(data / "lab" / "ball-toss.csv")
    rows = limpet.track(data / "lab" / "ball-toss.mp4", {"ball": Mark(Point(marks.x[0], marks.y[0]), 2)}).rows[2:]
    assert np.hypot(rows["x"] - marks.x, rows["y"] - marks.y).to_numpy().max() < 1.5


def test_the_real_diabolo(data):
    marks = pd.read_csv(data / "lab" / "diabolo.csv")
    rows = limpet.track(data / "lab" / "diabolo.mp4", {"a": limpet.Box.around(marks.x[0], marks.y[0], 70, 64)}).rows
    assert np.median(np.hypot(rows["x"] - marks.x, rows["y"] - marks.y)) < 8


def test_the_real_card_stays_a_plane(data):
    from scipy.optimize import least_squares

    dots = np.array([[85, 179], [215, 167], [242, 248], [93, 266], [160, 212]])
    rows = limpet.track(data / "lab" / "dotted-card.mp4", {str(n): Point(*dot) for n, dot in enumerate(dots)}).rows
    start = np.c_[(dots - dots[4]) / 100, np.ones(5)]

    def residuals(h, seen):
        return (start @ h[:6].reshape(3, 2) / (1 + start[:, :2] @ h[6:, None]) - seen).ravel()

    places = np.c_[rows["x"], rows["y"]].reshape(-1, 5, 2)[::5]
    fits = [least_squares(residuals, [100, 0, 0, 100, *seen[4], 0, 0], args=[seen]).fun for seen in places]
    assert np.percentile(np.linalg.norm(np.reshape(fits, (-1, 2)), axis=1), 95) < 0.2


@pytest.mark.parametrize(
    "targets",
    [
        {"a": Point(122, 193), "b": Point(231, 189)},
        {"a": limpet.Box(86, 170, 95, 50), "b": limpet.Box(200, 172, 85, 40)},
    ],
)
def test_the_real_flies_keep_their_identities(data, targets):
    tracks = limpet.track(data / "lab" / "two-flies.mp4", targets)
    a, b = (tracks[name]["x"] + 1j * tracks[name]["y"] for name in "ab")
    assert np.nanmin(abs(a - b)) > 30 and np.isnan([a, b]).mean() < 0.02
    assert max(np.nanmax(abs(np.diff(path))) for path in (a, b)) < 30 and a[-1].real > b[-1].real
