import dataclasses
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import command, table_of

import limpet
from limpet.tracks import sheets

ODD = '=1+1 <"&, é_x0041_'


@pytest.fixture
def tracks():
    """A box of 40x20 that is turned upright on frame 5, and a point that is lost on frames 3 and 4; from frame 2."""
    x = np.arange(6) + 100.25
    tracks = table_of(np.arange(6) / 25, cup=(x, x + 50), **{ODD: (np.where((x > 101) & (x < 103), np.nan, x), x)})
    rows = tracks.rows
    rows["frame"] += 2
    rows["width"][::2], rows["height"][::2], rows["angle"][6] = 40, 20, 90
    return tracks


def test_movement_reads_deeplabcut(tmp_path, tracks):
    from movement.io import load_dataset

    tracks.export("dlc", tmp_path / "a.csv")
    position = load_dataset(tmp_path / "a.csv", source_software="DeepLabCut").position.squeeze().to_numpy()
    assert position.shape == (8, 2, 2) and np.isnan(position[:2]).all() and np.isnan(position[3:5, :, 1]).all()
    np.testing.assert_allclose(position[2:, :, 0], np.c_[tracks["cup"]["x"], tracks["cup"]["y"]])


def test_movement_reads_via(tmp_path, tracks):
    from movement.io import load_dataset

    tracks.export("via", tmp_path / "a.csv")
    boxes = load_dataset(tmp_path / "a.csv", source_software="VIA-tracks", use_frame_numbers_from_file=True)
    assert boxes.time.to_numpy().tolist() == list(range(2, 8))
    np.testing.assert_allclose(boxes.position[:, 0, 0], tracks["cup"]["x"] + 0.5)
    np.testing.assert_allclose(boxes["shape"][2:4, :, 0], [[40, 20], [20, 40]])
    assert np.isnan(boxes.position[1:3, :, 1]).all()


def test_mot_counts_from_one(tmp_path, tracks):
    tracks.export("mot", tmp_path / "a.txt")
    rows = np.loadtxt(tmp_path / "a.txt", delimiter=",")
    box = limpet.Box.around(100.25, 150.25, 40, 20)
    assert rows[0].tolist() == [3, 1, box.x + 1, box.y + 1, 40, 20, 1, -1, -1, -1] and len(rows) == 10


def test_cvat_closes_each_visible_stretch(tmp_path, tracks):
    tracks.export("cvat", tmp_path / "a.xml")
    cup, point = ElementTree.parse(tmp_path / "a.xml").findall("track")
    assert [cup[0].get(key) for key in ("frame", "xtl", "xbr", "keyframe")] == ["2", "80.75", "120.75", "1"]
    assert point.get("label") == ODD and point[0].get("points") == "100.75,100.75"
    assert [(shape.get("frame"), shape.get("outside")) for shape in point] == [*zip("23567", "01000", strict=True)]


def test_parquet_and_xlsx_hold_the_table(tmp_path, tracks, monkeypatch):
    tracks.export("parquet", tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "a.parquet"), tracks.to_pandas())
    monkeypatch.setattr(sheets, "SHEET_ROWS", 7)
    tracks.export("xlsx", tmp_path / "a.xlsx")
    table = pd.concat(pd.read_excel(tmp_path / "a.xlsx", sheet_name=None).values(), ignore_index=True)
    pd.testing.assert_frame_equal(table.drop(columns="target"), tracks.to_pandas().drop(columns="target"), False)
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx")["tracks"]["C3"]
    assert cell.data_type == "s" and openpyxl.utils.escape.unescape(cell.value) == ODD


def test_after_effects(tmp_path, tracks):
    tracks.only("cup").export("after-effects", tmp_path / "a.txt")
    blocks = (tmp_path / "a.txt").read_text().split("\n\n")
    assert blocks[0] == "Adobe After Effects 8.0 Keyframe Data" and blocks[-1] == "End of Keyframe Data\n"
    assert "\tUnits Per Second\t25" in blocks[1] and blocks[2].splitlines()[2] == "\t2\t100.75\t150.75\t0\t"
    assert blocks[4].splitlines()[5] == "\t5\t90\t"
    tracks.export("after-effects", tmp_path / "a.txt")
    assert "Motion Trackers\tTracker #1\tTrack Point #2\tAttach Point" in (tmp_path / "a.txt").read_text()


def test_fields_become_stored_frames(tmp_path, tracks):
    tracks.meta = dataclasses.replace(tracks.meta, field_order="tff")
    tracks.export("mot", tmp_path / "a.txt")
    rows = np.loadtxt(tmp_path / "a.txt", delimiter=",")
    assert rows[:, 0].tolist() == [2, 2, 3, 3, 4, 4]
    assert (rows[1::2, 2] - 1.5).tolist() == [100.25, 103.25, 104.25]


def test_the_command(tmp_path, tracks):
    tracks.save(tmp_path / "a.csv")
    assert command("export", "a.csv", "--to", "dlc", "--target", ODD, cwd=tmp_path).returncode == 0
    assert (tmp_path / "a.dlc.csv").read_text().splitlines()[1].startswith("bodyparts,\"'=1+1")
    assert "is an input" in command("export", "a.csv", "--to", "dlc", "-o", "a.csv", cwd=tmp_path).stderr
    assert "parquet" in command("export", "a.csv", "--to", "json", cwd=tmp_path).stderr
    (tmp_path / "a.meta.json").unlink()
    assert "--video" in command("export", "a.csv", "--to", "cvat", cwd=tmp_path).stderr
