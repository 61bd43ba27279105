import numpy as np
import pandas as pd
import pytest
from helpers import command, encode, table_of
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import signal

import limpet
from limpet.scenes import Actor, Scene, ball, poses, texture

G = 9.81
METRE = {"scale": ((20, 250), (220, 250), 1.0), "unit": "m"}


def throw(times):
    return 30 + 400 * times, 240 - 200 * (4 * times - G / 2 * times**2)


@given(st.integers(3, 60), st.integers(0, 99), st.sampled_from(["spline", "savgol", "loess", "none"]))
def test_a_parabola_is_exact_to_its_last_sample_on_uneven_times(count, seed, method):
    times = np.cumsum(np.random.default_rng(seed).uniform(0.01, 0.03, count))
    ball = table_of(times, ball=throw(times)).measure(smooth=method, **METRE)["ball"]
    np.testing.assert_allclose(ball.y, ball.raw_y, atol=1e-9)
    np.testing.assert_allclose(np.c_[ball.vx, ball.vy], np.c_[2 + 0 * times, 4 - G * times], atol=1e-6)
    np.testing.assert_allclose(np.c_[ball.ax, ball.ay], [[0, -G]] * count, atol=1e-4)


@pytest.mark.parametrize(("noise", "count", "rate"), [(0.0, 11, 15), (5.0, 45, 60)])
def test_a_rendered_throw_gives_back_g(tmp_path, noise, count, rate):
    times = np.arange(count) / rate
    scene = Scene(texture(360, 270, 4), [Actor(ball(14, (250, 240, 60)), poses(*throw(times)))], noise)
    tracks = limpet.track(encode(tmp_path / "a.mp4", scene, rate=rate), {"ball": limpet.Point(30, 240)})
    motion = tracks.measure(**METRE)
    value, error, unit = motion.fit("ball").loc["y", "acceleration"]
    assert value == pytest.approx(-G, rel=0.005) and error < 0.02 and unit == "m/s²"
    np.testing.assert_allclose(motion["ball"].ay, -G, rtol=0.005)


@pytest.mark.parametrize("method", ["spline", "butterworth", "savgol", "loess"])
@pytest.mark.parametrize(("hertz", "noise"), [(0.5, 1.0), (4, 0.2)])
def test_smoothing_picks_its_own_strength(method, hertz, noise):
    times = np.arange(1000) / 100
    wave = 50 * np.exp(2j * np.pi * hertz * times)
    noisy = wave + np.random.default_rng(0).normal(0, noise, (1000, 2)) @ (1, 1j)
    dot = table_of(times, dot=(noisy.real, noisy.imag)).measure(smooth=method)["dot"][50:-50]
    assert np.std(dot.x - wave.real[50:-50]) < noise * (0.75 if method == "spline" else 1.1)
    assert dot.speed.mean() == pytest.approx(100 * np.pi * hertz, rel=0.06)


def test_savgol_is_scipys_and_a_cutoff_is_where_each_method_weakens():
    times, noise = np.arange(2000) / 100, np.random.default_rng(0).normal(size=2000)
    dot = table_of(times, dot=(noise, noise)).measure(smooth="savgol", window=0.11)["dot"]
    np.testing.assert_allclose(dot.vx, signal.savgol_filter(noise, 11, 2, deriv=1, delta=0.01), atol=1e-8)
    wave = table_of(times, dot=(np.sin(8 * np.pi * times), times))
    for method, gain in {"spline": 0.5, "butterworth": 0.707, "savgol": 0.5, "loess": 0.5}.items():
        assert wave.measure(smooth=method, cutoff=4)["dot"].x[200:-200].max() == pytest.approx(gain, abs=0.06)


def test_standard_errors_match_the_scatter_of_repeats():
    times, random = np.arange(30) / 30, np.random.default_rng(0)
    noisy = {str(n): (3 * times + random.normal(0, 0.5, 30), 0 * times) for n in range(200)}
    motion = table_of(times, **noisy).measure(smooth="none")
    values, errors = np.array([motion.fit(name, "line").loc["x", "velocity"][:2] for name in noisy], float).T
    assert values.mean() == pytest.approx(3, abs=0.07) and errors.mean() == pytest.approx(values.std(), rel=0.15)


def test_gaps():
    times = np.arange(60) / 10
    x = np.where(times < 3, times**2, 500 - times)
    x[[10, 11, *range(26, 36), *range(45, 52), *range(53, 60)]] = np.nan
    tracks = table_of(times, dot=(x, 0 * x))
    plain, filled = tracks.measure()["dot"], tracks.measure(fill=True)["dot"]
    assert plain.x.isna().tolist() == np.isnan(x).tolist()
    assert (
        filled.status[9:13].tolist() == ["tracked", "filled", "filled", "tracked"] and filled.raw_x[10:12].isna().all()
    )
    assert filled.x[10] == pytest.approx(1) and (filled.status[26:36] == "lost").all()
    assert (plain.vx[25], plain.vx[36]) == pytest.approx((5, -1)) and np.isnan(plain.vx[52])


def test_scale_origin_axes_and_pixels_that_are_not_square():
    tracks = table_of([0.0], pixel_aspect=2.0, dot=([60.0], [20.0]))

    def place(**options):
        return tracks.measure(scale=((10, 100), (10, 0), 50), unit="mm", **options)["dot"].loc[0, ["x", "y"]].tolist()

    assert place() == pytest.approx([50, 40])
    assert place(y_down=True, origin=(0, 0)) == pytest.approx([60, 10])
    assert place(axis=(10, 0)) == pytest.approx([40, -50])


def test_a_plane_seen_at_a_slant():
    def seen(x, y):
        depth = 1 + 0.002 * y + 0.0005 * x
        return (100 + x + 0.2 * y) / depth, (400 - 0.5 * y) / depth

    times = np.arange(20) / 10
    plane = [(seen(*corner), corner) for corner in ((0, 0), (300, 0), (300, 200), (0, 200))]
    dot = table_of(times, dot=seen(30 * times, 40 * times)).measure(plane=plane, unit="cm")["dot"]
    np.testing.assert_allclose(np.c_[dot.x, dot.speed], np.c_[30 * times, 50 + 0 * times], atol=1e-6)


def test_a_moving_reference_distances_and_angles():
    times = np.arange(100) / 50
    hip, arm = 100 + 80 * times + 50j, 30 * np.exp(-4j * times)
    places = {"hip": hip, "knee": hip + arm, "foot": hip + arm + 1j * arm}
    tracks = table_of(times, **{name: (place.real, place.imag) for name, place in places.items()})
    motion = tracks.measure(relative_to="hip", origin=(0, 0))
    np.testing.assert_allclose(motion["knee"].speed, 120, rtol=2e-3)
    np.testing.assert_allclose(motion.distance("hip", "knee"), 30, rtol=1e-4)
    np.testing.assert_allclose(motion.angle("hip", "knee"), np.degrees(4 * times), atol=0.01)
    np.testing.assert_allclose(motion.angle("hip", "knee", "foot"), 90, atol=0.01)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scale": ((0, 0), (0, 0), 1), "unit": "m"}, "two different points"),
        ({"scale": ((0, 0), (0, 1), 1)}, "unit"),
        ({"unit": "mm"}, "--scale"),
        ({"plane": [((n, n), (n, n * n)) for n in range(4)], "unit": "m"}, "on a line"),
        ({"plane": [((0, 0), (0, 0)), ((9, 0), (1, 0)), ((9, 9), (0, 1)), ((0, 9), (1, 1))], "unit": "m"}, "orders"),
        ({"relative_to": "nobody"}, "targets are ball"),
        ({"smooth": "gauss"}, "loess"),
        ({"window": 1}, "savgol"),
        ({"start": 99}, "no rows"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(limpet.LimpetError, match=cause):
        table_of(np.arange(9.0), ball=throw(np.arange(9.0))).measure(**options)


def test_time_is_never_invented():
    tracks = table_of(np.full(9, np.nan), ball=throw(np.arange(9) / 30))
    with pytest.raises(limpet.LimpetError, match="--fps"):
        tracks.measure()
    assert tracks.measure(fps=30)["ball"].vx[0] == pytest.approx(400)


def test_the_command(tmp_path):
    times = np.arange(20) / 30
    table_of(times, **{"=ball": throw(times), "hand": (30 + 0 * times, 240 + 0 * times)}).save(tmp_path / "a.csv")
    words = ["measure", "a.csv", "--scale", "20,250,220,250=1000", "--unit", "mm"]
    done = command(*words, "--fit", "parabola", "--distance", "=ball,hand", "--plot", "a.png", cwd=tmp_path)
    assert "y acceleration" in done.stdout and "-9810" in done.stdout
    table = pd.read_csv(tmp_path / "a.motion.csv")
    assert table.target[:2].tolist() == ["'=ball", "hand"] and table.vx_mm_per_s[0] == pytest.approx(2000, abs=0.1)
    between = pd.read_csv(tmp_path / "a.motion.between.csv")
    assert between.columns.tolist() == ["frame", "time_s", "distance =ball to hand (mm)"] and len(between) == 20
    assert Image.open(tmp_path / "a.png").width > 1000
    assert "is an input" in command(*words, "-o", "a.csv", cwd=tmp_path).stderr
    (tmp_path / "a.meta.json").unlink()
    assert "--video" in command(*words, cwd=tmp_path).stderr
    encode(tmp_path / "a.mp4", [np.zeros((32, 32, 3), "u1")])
    assert command(*words, "--video", "a.mp4", cwd=tmp_path).returncode == 0
