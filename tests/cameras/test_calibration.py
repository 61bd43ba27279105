import itertools

import cv2
import numpy as np
import pytest
from helpers import command
from hypothesis import given
from hypothesis import strategies as st

import limpet
from limpet.cameras import Board, Camera, calibrate, load_cameras, save_cameras
from limpet.cameras.camera import intersect

MATRIX = np.array([[900.0, 0, 640], [0, 910, 360], [0, 0, 1]])


@given(st.integers(0, 999), st.sampled_from([4, 5, 8]))
def test_a_lens_bends_as_opencvs_does_and_can_be_undone(seed, terms):
    random = np.random.default_rng(seed)
    lens, points = random.uniform(-0.03, 0.03, terms), random.uniform(-1, 1, (20, 3)) + np.array([0, 0, 4])
    camera = Camera("a", (1280, 720), MATRIX, lens, fisheye=terms == 4)
    project = cv2.fisheye.projectPoints if camera.fisheye else cv2.projectPoints
    pixels = project(points[:, None], np.zeros(3), np.zeros(3), MATRIX, lens)[0].reshape(-1, 2)
    np.testing.assert_allclose(camera.project(points), pixels, atol=1e-6)
    np.testing.assert_allclose(camera.rays(pixels), points[:, :2] / points[:, 2:], atol=1e-7)


def test_an_anipose_file_survives_a_round_trip(data, tmp_path):
    cameras = load_cameras(data / "cameras/anipose-calibration.toml")
    save_cameras(cameras, tmp_path / "again.toml")
    for old, new in zip(cameras, load_cameras(tmp_path / "again.toml"), strict=True):
        assert (old.name, old.size) == (new.name, new.size)
        np.testing.assert_allclose(old.packed(), new.packed(), atol=1e-9)


@pytest.mark.parametrize(("name", "text"), [("a.toml", "[cam_0]\nname = 'a'"), ("a.toml", "["), ("a.csv", "1,2\n3,4")])
def test_a_broken_calibration_is_named(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(limpet.LimpetError, match=f"{name} cannot be read as a calibration"):
        load_cameras(tmp_path / name)


def test_the_real_stereo_pair(data, tmp_path):
    folder = data / "cameras/opencv_stereo"
    sides = [f"{side}={folder}/{side}*.jpg" for side in ("left", "right")]
    done = command("calibrate", *sides, "--board", "9x6:25", "-o", tmp_path / "pair.toml")
    assert done.returncode == 0 and (tmp_path / "pair.coverage.png").exists(), done.stderr
    left, right = load_cameras(tmp_path / "pair.toml")
    assert left.matrix[0, 0] == pytest.approx(load_cameras(folder / "left_intrinsics.yml")[0].matrix[0, 0], rel=0.01)
    assert np.linalg.norm(right.position - left.position) == pytest.approx(83.5, rel=0.01)


def test_the_four_real_cameras(data):
    folder = data / "cameras/caliscope_charuco_4cam"
    theirs = load_cameras(folder / "camera_array.toml")
    videos = {camera.name: folder / f"calibration/extrinsic/cam_{camera.name}.mp4" for camera in theirs}
    ours = calibrate(videos, Board.of("charuco:4x5:0.054:0.0405:4X4_1000"), intrinsics=theirs).cameras
    gaps = [
        [np.linalg.norm(a.position - b.position) for a, b in itertools.combinations(rig, 2)] for rig in (ours, theirs)
    ]
    np.testing.assert_allclose(*gaps, rtol=0.03)


def test_the_real_wand(data):
    cameras = load_cameras(data / "cameras/wand/dlt-coefficients.csv")
    ends = np.loadtxt(data / "cameras/wand/wand-ends.csv", delimiter=",").reshape(-1, 2, 4, 2).transpose(1, 2, 0, 3)
    lengths = np.linalg.norm(intersect(cameras, ends[0])[0] - intersect(cameras, ends[1])[0], axis=1)
    assert np.isfinite(lengths).sum() == 28 and np.nanmean(lengths) == pytest.approx(0.2896, abs=0.001)


def test_the_stereo_error_is_no_worse_than_opencvs_own(data):
    folder, board = data / "cameras/opencv_stereo", Board.of("9x6:25")
    ours = calibrate({side: f"{folder}/{side}*.jpg" for side in ("left", "right")}, board)
    corners = [[], []]
    for found, side in zip(corners, ("left", "right"), strict=True):  # as OpenCV's stereo_calib sample does it
        for grey in (cv2.imread(str(path), 0) for path in sorted(folder.glob(f"{side}*.jpg"))):
            rough = cv2.findChessboardCorners(grey, (9, 6))[1]
            found.append(cv2.cornerSubPix(grey, rough, (11, 11), (-1, -1), (3, 30, 0.01)))
    points = [board.points.astype("f4")] * len(corners[0])
    lenses = [part for found in corners for part in cv2.calibrateCamera(points, found, (640, 480), None, None)[1:3]]
    theirs = cv2.stereoCalibrate(points, *corners, *lenses, (640, 480), flags=cv2.CALIB_USE_INTRINSIC_GUESS)[0]
    assert max(ours.errors) <= theirs


def test_squares_counted_for_corners_are_named(data, tmp_path):
    left = f"left={data}/cameras/opencv_stereo/left0[1-4].jpg"
    done = command("calibrate", left, "--board", "10x7:25", "-o", tmp_path / "a.toml")
    assert "camera left" in done.stderr and "inner corners, not squares" in done.stderr and not any(tmp_path.iterdir())


def test_a_mirrored_board_is_named(tmp_path):
    board = cv2.aruco.CharucoBoard((5, 7), 30, 22, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"{number}.png"), board.generateImage((400, 520), marginSize=30)[:, ::-1])
    with pytest.raises(limpet.LimpetError, match=r"camera selfie.*mirrored"):
        calibrate({"selfie": tmp_path}, Board.of("charuco:5x7:30:22:4X4_50"))


def test_a_camera_that_shares_no_view_is_named(data):
    folder = data / "cameras/opencv_stereo"
    with pytest.raises(limpet.LimpetError, match="camera right never sees the board at the same moment as left"):
        calibrate({"left": f"{folder}/left0*.jpg", "right": f"{folder}/right1*.jpg"}, Board.of("9x6:25"))
