from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import RIG, command, encode, film, wander
from scipy.spatial.transform import Rotation

import limpet
from limpet.cameras import offset_by_flash, offset_by_tracks, save_cameras, triangulate
from limpet.cameras.camera import intersect
from limpet.tracks.paths import Paths

A, B, C = RIG


def circle(times):
    return 100 * np.c_[np.cos(2 * np.pi * times), np.sin(2 * np.pi * times), np.sin(4 * np.pi * times)]


def miss(table, path):
    return np.nanmedian(np.linalg.norm(table[["x", "y", "z"]] - path(table["time"].to_numpy()), axis=1))


def test_a_wrong_view_of_three_is_dropped_and_one_view_is_not_enough():
    points = wander(np.arange(3.0))
    pixels = np.array([camera.project(points) for camera in RIG])
    pixels[1, 1] += (25, 40)
    pixels[:2, 2] = np.nan
    found, errors = intersect(RIG, pixels)
    np.testing.assert_allclose(found[:2], points[:2], atol=1e-4)
    assert np.isnan(found[2]).all() and np.isnan(errors).sum(1).tolist() == [0, 1, 3]


@pytest.mark.parametrize(("cameras", "seconds", "tolerance"), [((A, B), 2, 0.0005), (None, 10, 0.005)])
def test_a_fast_clip_is_found_in_a_long_track(cameras, seconds, tolerance):
    long, clip = film(A, wander, 50, 120), film(B, wander, 500, seconds, start=71.2345)
    assert offset_by_tracks(long, clip, cameras).seconds == pytest.approx(71.2345, abs=tolerance)


def test_repeated_motion_is_ambiguous_until_trials_give_rough_starts():
    long, starts = film(A, circle, 50, 20), (3.217, 11.642)
    clips = [film(B, circle, 500, 2, start) for start in starts]
    with pytest.raises(limpet.LimpetError, match="ambiguous"):
        triangulate({"a": long, "b": clips[0]}, RIG, sync=True)
    table = triangulate({"a": long, "b": list(zip(clips, (3.3, 11.5), strict=True))}, RIG, within=0.3).table
    np.testing.assert_allclose(table.groupby("trial")["time"].min(), starts, atol=0.021)
    assert miss(table, circle) < 0.5


def test_tracks_that_do_not_fit_are_refused_by_name():
    tracks = {camera.name: film(camera, wander, 50, 4) for camera in RIG}
    knocked = replace(C, rotation=Rotation.from_euler("z", 30, degrees=True).as_matrix() @ C.rotation)
    with pytest.raises(limpet.LimpetError, match="tracks of c do not fit"):
        triangulate(tracks, [A, B, knocked])
    with pytest.raises(limpet.LimpetError, match="no camera named d"):
        triangulate({"a": tracks["a"], "d": tracks["b"]}, RIG)


def test_a_flash_gives_a_fraction_of_a_frame(tmp_path):
    def lit(name, rate, moment):
        shares = np.clip(np.arange(rate) + 0.5 - moment * rate, 0, 1)
        return encode(
            tmp_path / name, [np.full((64, 64, 3), 40 + 160 * share, np.uint8) for share in shares], rate=rate
        )

    assert offset_by_flash(lit("a.mp4", 25, 0.611), lit("b.mp4", 60, 0.303)) == pytest.approx(0.308, abs=0.002)


def test_a_lens_is_taken_out_of_one_cameras_tracks():
    def line(times):
        return np.c_[600 * times - 300, 0 * times + 200, 0 * times]

    ruler = *A.project(np.array([[-300, 0, 0], [300, 0, 0]])).tolist(), 600
    tip = film(A, line, 50, 1, noise=0).measure(camera=A, scale=ruler, unit="mm", smooth="none")["tip"]
    np.testing.assert_allclose(np.c_[tip.vx, tip.y], [[600, -200]] * 50, atol=0.01)


@pytest.mark.parametrize("method", ["spline", "butterworth", "savgol", "loess", "none"])
def test_every_smoother_works_in_space(method):
    paths = triangulate({camera.name: film(camera, circle, 100, 3, noise=0.005) for camera in RIG}, RIG)
    tip = paths.measure(unit="mm", smooth=method)["tip"][20:-20]
    np.testing.assert_allclose(tip.vz, 400 * np.pi * np.cos(4 * np.pi * tip.time), atol=25)


def test_the_commands_from_tracks_to_speed_and_exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_cameras(RIG, "rig.toml")
    film(A, wander, 50, 6).save("a.csv")
    film(B, wander, 500, 3, start=1.2345).save("b.csv")
    both = "a=a.csv b=b.csv --calibration rig.toml"
    lines = f"sync {both}", f"triangulate {both} --sync --plot xyz.png", "measure xyz.csv --unit mm --plot speed.png"
    runs = [
        command(*line.split()) for line in (*lines, "export xyz.csv --to trc --unit mm", "export xyz.csv --to anipose")
    ]
    assert [run.stderr for run in runs if run.returncode] == [] and "1.234" in runs[0].stdout
    table, motion = pd.read_csv("xyz.csv"), pd.read_csv("xyz.motion.csv")
    assert miss(table, wander) < 0.3 and table["error"].median() < 0.1
    times = motion["time_s"].to_numpy()
    speeds = np.linalg.norm(wander(times + 5e-5) - wander(times - 5e-5), axis=1) * 1e4
    assert np.median(abs(motion["speed_mm_per_s"] / speeds - 1)) < 0.02
    np.testing.assert_allclose(np.loadtxt("xyz.trc", skiprows=6)[:, 1:], table[["time", "x", "y", "z"]], atol=1e-4)
    np.testing.assert_allclose(pd.read_csv("xyz.anipose.csv")["tip_z"][table["frame"]], table["z"], atol=1e-4)


@pytest.mark.parametrize(("row", "problem"), [("-1,0,tip,1,2,3", "whole number"), ("0,0,,1,2,3", "needs a name")])
def test_a_bad_row_of_paths_is_named(tmp_path, row, problem):
    (tmp_path / "xyz.csv").write_text(f"frame,time,target,x,y,z\n5,1,tip,1,2,3\n{row}\n")
    with pytest.raises(limpet.LimpetError, match=f"row 3.*{problem}"):
        Paths.load(tmp_path / "xyz.csv")


def test_whole_and_fractional_offsets_are_printed_with_each_cameras_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_cameras(RIG, "rig.toml")
    for camera, frames in zip(RIG, (0, 41, 3.4), strict=True):
        film(camera, wander, 50, 8, start=frames / 50).save(f"{camera.name}.csv")
    done = command("sync", "a=a.csv", "b=b.csv", "c=c.csv", "--calibration", "rig.toml")
    rows = {line.split()[0]: [float(n) for n in line.split()[1:]] for line in done.stdout.splitlines()[1:]}
    assert 50 * rows["b"][0] == pytest.approx(41, abs=0.02) and 50 * rows["c"][0] == pytest.approx(3.4, abs=0.02)
    assert 0 < rows["b"][1] < 0.1 and 0 < rows["c"][1] < 0.1


def test_a_fast_clip_is_found_in_ninety_minutes():
    long, clip = film(A, wander, 50, 5400), film(B, wander, 500, 2, start=4321.2345)
    assert offset_by_tracks(long, clip, (A, B)).seconds == pytest.approx(4321.2345, abs=0.0005)
