import csv
import json

import numpy as np
import pandas as pd
import pytest
from helpers import encode, glide
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor

import limpet
from limpet.tracks.rows import as_cell, from_cell
from limpet.tracks.style import colour_of

NAMES = ["=1+1", 'a, "b"; $c^$ é', "007", "NA"]


@pytest.fixture(scope="module")
def tracks():
    scene = glide(12)
    scene.poses[6:9] = np.nan
    return limpet.track(scene, {name: [limpet.Mark(scene.box()), limpet.Mark(None, 11)] for name in NAMES}, fps=30)


def same(a, b):
    pd.testing.assert_frame_equal(a.to_pandas(), b.to_pandas(), atol=1e-3)


def test_the_table_comes_back_as_it_was_saved(tmp_path, tracks):
    tracks.save(tmp_path / "a.csv")
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert lines[0] == "frame,time,target,x,y,width,height,angle,confidence,status"
    assert lines[1] == "0,0,'=1+1,70.0000,90.0000,40.000,32.000,0.000,1.000,marked"
    assert lines[29].startswith("7,0.233333333,'=1+1,,,,,,0.") and lines[29].endswith(",lost")
    loaded = limpet.load(tmp_path / "a.csv")
    same(loaded, tracks)
    assert loaded.meta == tracks.meta and loaded.names == NAMES


@given(st.text("'=+-@a,\" ", min_size=1))
def test_any_name_stays_text_and_comes_back(name):
    [[cell]] = csv.reader([as_cell(name)])
    assert cell[0] not in "=+-@" and from_cell(cell) == name


@pytest.mark.parametrize(
    "resave",
    [
        lambda table: "\ufeff" + table.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
        lambda table: table.rename(columns=lambda name: f" {name.upper()}").to_csv(index=False, sep="\t"),
        lambda table: "My run\n\n" + table.to_csv(index=False).replace("\n", "\n\n,,,,,,,,,\n"),
        lambda table: "sep=;\n" + table.iloc[::-1, ::-1].assign(note="x").to_csv(sep=";", quoting=csv.QUOTE_ALL),
        lambda table: table.astype({"x": str}).assign(x=lambda t: t.x.str.replace(".", ",")).to_csv(index=False),
    ],
)
def test_a_spreadsheet_may_save_it_again(tmp_path, tracks, resave):
    tracks.save(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_bytes(
        resave(pd.read_csv(tmp_path / "a.csv", keep_default_na=False, na_values=[""])).encode()
    )
    same(limpet.load(tmp_path / "a.csv"), tracks)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,,a,twelve,2,,,,1,tracked", "row 4: x is 'twelve'"),
        ("1,,a,,2,,,,1,tracked", "row 4: x is empty"),
        ("1.5,,a,1,2,,,,1,tracked", "row 4: frame"),
        ("1,,a,1,2,,,,1,found", "row 4: status"),
        ("1,,a,1,2", "row 4: status is empty"),
        ("0,,a,1,2,,,,1,tracked", "row 4: frame.*twice"),
        ("1,,a,1,5,2,5,,,,1,tracked", "row 4: its cells"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    (tmp_path / "a.csv").write_text(
        f"frame,time,target,x,y,width,height,angle,confidence,status\n0,,a,1,2,,,,1,marked\n\n{row}\n"
    )
    with pytest.raises(limpet.LimpetError, match=cause):
        limpet.load(tmp_path / "a.csv")


def test_a_newer_format_is_refused(tmp_path, tracks):
    tracks.save(tmp_path / "a.csv")
    (tmp_path / "a.meta.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(limpet.LimpetError, match="newer"):
        limpet.load(tmp_path / "a.csv")


def test_the_plot_shades_the_lost_stretch(tmp_path, tracks):
    tracks.plot(tmp_path / "a.png")
    picture = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"))
    shaded = (picture[60:620, 900:].min(2) < 245).mean(0) > 0.7
    assert 0.2 < shaded.mean() < 0.45


def test_the_overlay_draws_on_the_target_in_the_upright_picture(tmp_path):
    scene = glide(10, size=(242, 180))

    def setup(stream):
        stream.set_display_rotation(90)
        stream.codec_context.sample_aspect_ratio = 2

    path = encode(tmp_path / "a.mp4", (np.rot90(frame, -1).copy() for frame in scene), setup=setup)
    tracks = limpet.track(path, {"card": scene.box()})
    tracks.overlay(tmp_path / "b.mp4")
    overlay, box = limpet.Video(tmp_path / "b.mp4"), scene.box(9)
    assert (len(overlay), overlay.width, overlay.pixel_aspect, overlay[9].time) == (10, 242, 0.5, pytest.approx(0.36))
    assert "h264 (yuv420p)" in overlay.description
    edge = overlay[9].rgb()[round(box.y + box.height - 0.5), round(box.x) + 5 : round(box.x) + 35].mean(0)
    np.testing.assert_allclose(edge, ImageColor.getrgb(colour_of(0)), atol=60)
    with pytest.raises(limpet.LimpetError, match="is an input"):
        tracks.overlay(path)
