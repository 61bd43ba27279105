import itertools
import json
import shutil

import numpy as np
import pytest
from benchmark_trees import blank_images, boxes_of, imitation, otb_clip, plain_set, wandering, write_images, write_rows
from helpers import command, encode, glide
from playwright.sync_api import sync_playwright

import limpet

OWN = """
import os
import numpy as np
from own_helper import STEP

class Drifter:
    def __init__(self, trouble=None):
        self.trouble = trouble

    def init(self, image, box):
        assert isinstance(image, np.ndarray)
        print("noise on stdout")
        with open(os.path.join(os.path.dirname(__file__), "starts"), "a") as starts:
            starts.write("x")
        self.box = np.array(box)
        if box.width == 41 and self.trouble:
            os.abort() if self.trouble == "abort" else 1 / 0

    def update(self, image):
        self.box[0] += STEP
        return True, self.box
"""


@pytest.fixture
def clips(tmp_path):
    return plain_set(tmp_path / "clips")


def test_the_truth_scores_twenty_of_twenty_one(clips, tmp_path):
    for clip in clips.iterdir():
        write_rows(tmp_path / "T" / f"{clip.name}.txt", np.loadtxt(clip / "groundtruth.txt", delimiter=",").round())
        shutil.copy(tmp_path / "T" / f"{clip.name}.txt", clip / "groundtruth.txt")
    scores = json.loads(command("score", clips, tmp_path / "T", "--json").stdout)["T"]
    assert (scores["success"], scores["precision"], scores["ao"]) == pytest.approx((20 / 21, 1, 1))
    assert (scores["centre_error"], scores["half_box"], scores["tracking_length"]) == (0, 1, 30)


@pytest.mark.parametrize("count", [29, 31])
def test_a_result_of_the_wrong_length_is_an_error(clips, tmp_path, count):
    write_rows(tmp_path / "T/clip0.txt", np.ones((count, 4)))
    with pytest.raises(limpet.LimpetError, match=rf"clip0.txt has {count} rows, but there are 30 frames"):
        limpet.bench.score(clips, tmp_path / "T")


def test_a_missing_result_is_an_error(clips, tmp_path):
    write_rows(tmp_path / "T/clip0.txt", np.ones((30, 4)))
    with pytest.raises(limpet.LimpetError, match="no result for clip1"):
        limpet.bench.score(clips, tmp_path / "T")
    assert command("score", clips, tmp_path / "T", "--clips", "clip0").returncode == 0


def test_lasot_keeps_absent_frames_as_misses_and_carries_a_box_over_a_gap(tmp_path):
    folder, truth = tmp_path / "lasot/cat/cat-1", np.tile([10.0, 10, 50, 20], (10, 1))
    blank_images(folder / "img", 10)
    write_rows(folder / "groundtruth.txt", truth)
    write_rows(folder / "full_occlusion.txt", [np.arange(10) == 8])
    write_rows(folder / "out_of_view.txt", [np.arange(10) == 9])
    truth[3], truth[4, 0], truth[5, 1] = np.nan, 19, 15
    write_rows(tmp_path / "T/cat-1.txt", truth)
    scores = limpet.bench.score(tmp_path / "lasot", tmp_path / "T").scores["T"]
    assert (scores["precision"], scores["normalised_precision"]) == pytest.approx((0.8, 0.7))


def test_fragmentation_is_one_for_evenly_spaced_failures(tmp_path):
    otb_clip(tmp_path / "set/a", np.tile([10, 10, 20, 20], (60, 1)))
    for name, failures in (("even", (10, 30, 50)), ("bunched", (10, 17, 24))):
        rows = [1, *[[10, 10, 20, 20]] * 59]
        for at in failures:
            rows[at : at + 6] = 2, 0, 0, 0, 0, 1
        write_rows(tmp_path / "results" / name / "baseline/a/a_001.txt", rows)
    scores = limpet.bench.score(tmp_path / "set", tmp_path).scores
    assert scores["even"]["fragmentation"] == pytest.approx(1)
    assert scores["bunched"]["fragmentation"] == pytest.approx(0.6417, abs=1e-4)
    assert (scores["even"]["failure_rate"], scores["even"]["tracking_length"]) == pytest.approx((5, 10))


@pytest.fixture
def contest(tmp_path):
    random = np.random.default_rng(0)
    for number in range(20):
        truth = wandering(random, 100)
        otb_clip(tmp_path / "set" / f"<i>{number}", truth)
        for name, shift in (("$a$", 0), ("<script>b", 0), ("worse", 9)):
            write_rows(tmp_path / "results" / name / f"<i>{number}.txt", imitation(random, truth) + shift)
            write_rows(tmp_path / "results" / name / f"times/<i>{number}_time.txt", np.full(100, 0.01 / (1 + shift)))
    (tmp_path / "set/attributes.tsv").write_text("<i>1\tOCC,FM\n<i>2\tOCC\n")
    return limpet.bench.score(tmp_path / "set", tmp_path)


def test_intervals_tell_noise_from_a_real_gap(contest):
    assert [row[3] for row in contest.table()[1:]] == ["", "within noise", "clearly"]
    scores = contest.scores["worse"]
    each = [clip["success"] for clip in scores["clips"].values()]
    assert np.ptp(scores["intervals"]["success"]) == pytest.approx(3.92 * np.std(each) / np.sqrt(20), rel=0.15)
    assert scores["attributes"]["FM"]["success"] == pytest.approx(scores["clips"]["<i>1"]["success"])
    assert scores["fps"] == pytest.approx(1000)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_page_stands_alone_sorts_and_keeps_names_as_text(contest, tmp_path):
    contest.save(tmp_path / "out")
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "out/report.html").as_uri())
        assert len(requests) == 1 and page.locator("svg").count() == 5
        assert page.locator("i").count() == 0 and page.locator("script").count() == 1
        assert page.locator("svg text", has_text="$a$").count() == 5
        page.locator("table").last.get_by_text("worse").click()
        column = [float(text) for text in page.locator("table").last.locator("td:last-child").all_inner_texts()]
        assert column == sorted(column, reverse=True) and len(column) == 20


def test_crashes_are_reported_and_only_what_changed_is_redone(clips, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "own_helper.py").write_text("STEP = 2.5")
    write_rows(clips / "clip1/groundtruth.txt", boxes_of(glide(30), (41, 32)))

    def bench(*trackers):
        (tmp_path / "starts").write_text("")
        done = command("bench", clips, "-o", "out", "--json", *(f"--tracker={t}" for t in trackers), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), done.stderr, len((tmp_path / "starts").read_text())

    trackers = ["own:Drifter", "own:Drifter,trouble=abort", "own:Drifter,trouble=raise"]
    scores, said, starts = bench(*trackers)
    assert starts == 9 and "own:Drifter,trouble=abort failed on clip1" in said
    assert [list(scores[name]["crashes"].values()) for name in trackers] == [
        [],
        ["Its process ended (Aborted)."],
        ["ZeroDivisionError: division by zero"],
    ]
    assert scores[trackers[1]]["clips"]["clip0"]["success"] == scores[trackers[0]]["clips"]["clip0"]["success"] > 0.3
    assert scores[trackers[1]]["clips"]["clip1"]["ao"] == 0
    assert bench(*trackers)[2] == 2
    encode(clips / "clip2/video.mp4", glide(30, seed=9))
    assert bench(trackers[0])[2] == 1
    (tmp_path / "own_helper.py").write_text("STEP = 2.75")
    assert bench(trackers[0])[2] == 3


def test_an_entry_point_and_a_got10k_tracker(clips, tmp_path, monkeypatch):
    (tmp_path / "kit-1.dist-info").mkdir()
    (tmp_path / "kit-1.dist-info/METADATA").write_text("Name: kit\nVersion: 1\n")
    (tmp_path / "kit-1.dist-info/entry_points.txt").write_text(
        "[limpet.trackers]\nstill=got10k.trackers:IdentityTracker"
    )
    monkeypatch.syspath_prepend(tmp_path)
    scores = limpet.bench.run(clips, ["still", "static", "opencv:mil", "opencv:none"], tmp_path / "out").scores
    assert scores["opencv:mil"]["success"] > 0.5 > scores["still"]["success"] == scores["static"]["success"]
    assert "This OpenCV has" in scores["opencv:none"]["crashes"]["clip0"]


@pytest.mark.parametrize("tracker", ["defualt", "lk,radios=3", "lk,3", "nowhere:Class"])
def test_a_wrong_tracker_is_refused_before_any_work(clips, tmp_path, tracker):
    with pytest.raises(limpet.LimpetError):
        limpet.bench.run(clips, ["static", tracker], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_otb_offsets_and_pixels_from_one(tmp_path):
    scene = glide(12)
    write_images(tmp_path / "otb/David/img", [np.zeros_like(scene[0])] * 299 + list(scene), 4)
    write_rows(tmp_path / "otb/David/groundtruth_rect.txt", boxes_of(scene) + np.array([1, 1, 0, 0]))
    assert limpet.bench.run(tmp_path / "otb", "template", tmp_path / "out").scores["template"]["centre_error"] < 0.2


def test_anchors_run_both_ways(tmp_path):
    scores = limpet.bench.run(plain_set(tmp_path / "set", 1, 120), "template", tmp_path, protocol="anchors").scores
    lengths = [len(file.read_text().split()) for file in sorted(tmp_path.glob("results/*/baseline/clip0/*.txt"))]
    assert lengths == [120, 70, 101, 120]
    assert scores["template"]["robustness"] == 1 and scores["template"]["accuracy"] > 0.95


@pytest.mark.parametrize("window", [None, 30])
def test_sparse_points(tmp_path, window):
    scene = glide(45)
    write_rows(tmp_path / "set/a/groundtruth.txt", [(n, *scene.poses[n, :2]) for n in range(5, 45, 10)])
    encode(tmp_path / "set/a/video.mp4", scene)
    scores = limpet.bench.run(tmp_path / "set", ["template", "static"], tmp_path / "out", window=window).scores
    moved = np.hypot(*(scene.poses[15::10, :2] - scene.poses[5, :2]).T)
    assert scores["template"]["centre_error"] < 0.2
    assert scores["static"]["centre_error"] == pytest.approx(moved.mean(), abs=0.01)
    assert scores["template"].get("half_box") == (1 if window else None)


def test_truth_that_does_not_fit_the_footage_is_named(clips, tmp_path):
    write_rows(clips / "clip0/groundtruth.txt", boxes_of(glide(30))[::10])
    crashes = limpet.bench.run(clips, "static", tmp_path / "out").scores["static"]["crashes"]
    assert list(crashes) == ["clip0"] and "has 30 frames, but its ground truth has 3 rows" in crashes["clip0"]


def test_published_results_on_real_clips(data):
    scores = limpet.bench.score(data / "native/otb", data / "native/results").scores
    for name, clip in itertools.product(["ATOM", "KCF", "LDES"], ["Couple", "Crossing", "Football1"]):
        published = json.loads((data / "boxes" / clip / "published.json").read_text())[name]
        assert scores[name]["clips"][clip]["success"] == pytest.approx(published, abs=0.002)
