import numpy as np
import pytest
from benchmark_trees import blank_images, otb_clip, write_rows
from helpers import encode, glide
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image

import limpet
from limpet.core.masks import Mask
from limpet.datasets.regions import Regions, read_regions

TRUTH = [[10.5, 20, 30, 40.25], [11, 21, 31, 41], [12, 22, 32, 42]]


@pytest.mark.parametrize(
    "text",
    [
        "10.5 20\t30,40.25\r\n\r\n11, 21, 31, 41\r\n12\t22\t32\t42",
        "\ufeffMy clip, take 2\n\nX;Y;W;H\n10,5;20;30;40,25\n;;;\n11;21;31;41\n12;22;32;42\n",
        '"10,5",20,30,"40,25"\n11,21,31,41\n12,22,32,42\n',
        "10,5\t20\t30\t40,25\n11\t21\t31\t41\n12\t22\t32\t42\n",
        "top,left,height,width\n20,10.5,40.25,30\n21,11,41,31\n22,12,42,32\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "truth.txt").write_bytes(text.encode())
    assert read_regions(tmp_path / "truth.txt").boxes.tolist() == TRUTH


@pytest.mark.parametrize(
    "line", ["1,2,3", "1,2,x,4", "1,2,-3,4", "1,2,inf,4", "1,2", "1,,3,4", "m0,0,2,2,9", "7", "1,2,3,4,5,6", "oops"]
)
def test_malformed_truth_names_its_file_and_line(tmp_path, line):
    otb_clip(tmp_path / "a", TRUTH)
    (tmp_path / "a/groundtruth_rect.txt").write_text(f"x,y,w,h\n1,2,3,4\n\n{line}\n1,2,3,4\n")
    with pytest.raises(limpet.LimpetError, match=r"groundtruth_rect.txt, line 4: "):
        limpet.datasets.load(tmp_path)


@given(arrays(bool, (5, 7)))
def test_a_mask_keeps_its_pixels(pixels):
    mask, again = Mask.of(pixels), np.zeros_like(pixels)
    again[mask.y : mask.y + mask.height, mask.x : mask.x + mask.width] = mask.pixels()
    assert (again == pixels).all()


def test_regions_are_written_as_they_are_read(tmp_path):
    (tmp_path / "a.txt").write_text(
        text := "1\nm10,20,3,2,1,4,1\n0.0,0.0,4.0,0.0,4.0,3.0\n1.000,2.000,3.000,4.000\n2\n"
    )
    regions = read_regions(tmp_path / "a.txt")
    assert regions.outlines[1].pixels().tolist() == [[0, 1, 1], [1, 1, 0]]
    assert regions.text() == text


def test_a_polygon_starts_a_tracker_with_its_own_area():
    box = Regions.of([[10, 0, 20, 10, 10, 20, 0, 10]]).shape(0)
    assert box.width * box.height == pytest.approx(200)


def test_tld_has_corners_and_absences(tmp_path):
    blank_images(tmp_path / "06_car", 2, 5)
    (tmp_path / "06_car/gt.txt").write_text("142,125,232,164\nNaN,NaN,NaN,NaN\n")
    (tmp_path / "06_car/init.txt").write_text("142,125,232,164\n")
    dataset = limpet.datasets.load(tmp_path)
    assert (dataset.layout, dataset.protocol) == ("TLD", "long-term")
    assert dataset.clips[0].truth.boxes[0].tolist() == [142, 125, 91, 40]
    assert dataset.clips[0].truth.present.tolist() == [True, False]


def test_davis_gives_a_clip_for_each_object_of_the_validation_set(tmp_path):
    labels = np.zeros((180, 240), "u1")
    labels[10:20, 30:50], labels[100:105, 7:9], labels[0] = 1, 2, 255
    for name in ("dog", "cow"):
        blank_images(tmp_path / "JPEGImages/480p" / name, 2, 5)
        (tmp_path / "Annotations/480p" / name).mkdir(parents=True)
        for number in (1, 2):
            Image.fromarray(labels).save(tmp_path / f"Annotations/480p/{name}/{number:05d}.png")
    (tmp_path / "ImageSets/2017").mkdir(parents=True)
    (tmp_path / "ImageSets/2017/val.txt").write_text("dog\n")
    starts = {clip.name: clip.truth.shape(0) for clip in limpet.datasets.load(tmp_path).clips}
    assert starts == {"dog_object1": (30, 10, 20, 10), "dog_object2": (7, 100, 2, 5)}


def test_300vw_counts_frames_and_pixels_from_one(tmp_path):
    (tmp_path / "410/annot").mkdir(parents=True)
    encode(tmp_path / "410/vid.avi", glide(4), "mpeg4")
    for number in (1, 2, 4):
        (tmp_path / f"410/annot/{number:06d}.pts").write_text("version: 1\nn_points: 2\n{\n11 21\n41.5 61\n}")
    (clip,) = limpet.datasets.load(tmp_path).clips
    assert clip.attributes == ("category 3",) and clip.scored.tolist() == [True, True, False, True]
    assert clip.landmarks[3].tolist() == [[10, 20], [40.5, 60]]
    assert clip.truth.shape(0).centre == (25.25, 40)


def test_a_sparse_row_past_the_footage_is_refused(tmp_path):
    write_rows(tmp_path / "a/groundtruth.txt", [[0, 5, 5], [10, 5, 5]])
    encode(tmp_path / "a/video.mp4", glide(4))
    with pytest.raises(limpet.LimpetError, match="line 2: the frame is 10"):
        limpet.datasets.load(tmp_path)


def test_an_unknown_folder_is_refused(tmp_path):
    with pytest.raises(limpet.LimpetError, match="no data set"):
        limpet.datasets.load(tmp_path)


@pytest.mark.parametrize(
    ("folder", "layout", "protocol", "lengths"),
    [
        ("native/otb", "OTB", "one-pass", [140, 120, 74]),
        ("native/vot", "VOT", "reset", [196, 175]),
        ("native/davis", "DAVIS", "one-pass", [40]),
        ("boxes/Deer", "plain", "one-pass", [71]),
    ],
)
def test_real_layouts(data, folder, layout, protocol, lengths):
    dataset = limpet.datasets.load(data / folder)
    assert (dataset.layout, dataset.protocol, list(map(len, dataset.clips))) == (layout, protocol, lengths)
