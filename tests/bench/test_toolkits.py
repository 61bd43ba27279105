"""The same files through limpet and through the official kits."""

import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import yaml
from benchmark_trees import (
    SIZE,
    boxes_of,
    got10k_clip,
    imitation,
    otb_clip,
    vot_clip,
    wandering,
    write_images,
    write_rows,
)
from got10k.datasets import OTB
from got10k.experiments import ExperimentGOT10k, ExperimentOTB
from helpers import glide
from vot.region import Special, raster
from vot.region.io import write_trajectory
from vot.region.shapes import Mask, Polygon, Rectangle
from vot.workspace import Workspace

import limpet
from limpet.bench.overlap import pixel_overlaps
from limpet.datasets.regions import read_regions


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    """The toolkit takes a minute to compile these for every mix of regions."""
    for name in ("_calculate_overlap", "_region_raster", "_region_bounds"):
        monkeypatch.setattr(raster, name, getattr(raster, name).py_func)


def same(value):
    return pytest.approx(value, abs=1e-6)


def test_otb_equals_got10k(tmp_path, monkeypatch):
    random, results = np.random.default_rng(0), tmp_path / "results" / "OTB2015" / "T"
    for name, count in (("Boy", 90), ("Deer", 300), ("Jogging", 120), ("Human4", 50)):
        otb_clip(tmp_path / "otb" / name, wandering(random, count))
    for name in ("Jogging", "Human4"):
        (tmp_path / "otb" / name / "groundtruth_rect.txt").rename(tmp_path / "otb" / name / "groundtruth_rect.2.txt")
    write_rows(tmp_path / "otb/Jogging/groundtruth_rect.1.txt", wandering(random, 120))
    (tmp_path / "otb/Human4/groundtruth_rect.1.txt").touch()
    monkeypatch.setattr(OTB, "_download", lambda *_: None)
    monkeypatch.setattr(ExperimentOTB, "plot_curves", lambda *_: None)
    kit = ExperimentOTB(str(tmp_path / "otb"), 2015, str(tmp_path / "results"), str(tmp_path / "reports"))
    for name, (_, truth) in zip(kit.dataset.seq_names, kit.dataset, strict=False):
        write_rows(results / f"{name}.txt", imitation(random, truth))
        write_rows(results / "times" / f"{name}_time.txt", random.uniform(0.01, 0.1, len(truth)))
    theirs, ours = kit.report(["T"])["T"], limpet.bench.score(tmp_path / "otb", results).scores["T"]
    assert list(ours["clips"]) == kit.dataset.seq_names
    for name in ("success", "precision"):
        assert ours[name] == same(theirs["overall"][f"{name}_score"])
        assert ours["curves"][name] == same(theirs["overall"][f"{name}_curve"])
        assert ours["clips"]["Jogging.2"][name] == same(theirs["seq_wise"]["Jogging.2"][f"{name}_score"])
    assert ours["mean_fps"] == same(theirs["overall"]["speed_fps"])


def got10k_report(tmp_path, monkeypatch):
    monkeypatch.setattr(ExperimentGOT10k, "plot_curves", lambda *_: None)
    kit = ExperimentGOT10k(str(tmp_path), "val", str(tmp_path / "results"), str(tmp_path / "reports"))
    return kit.report(["T"])["T"]["overall"]


def test_got10k_equals_got10k(tmp_path, monkeypatch):
    random = np.random.default_rng(1)
    for number, count in enumerate((80, 200, 140)):
        name, truth = f"GOT-10k_Val_{number:06d}", wandering(random, count)
        got10k_clip(tmp_path / "val" / name, truth, random.integers(0, 8, count))
        home, runs = tmp_path / "results/GOT-10k/T" / name, 3 if number else 1
        for run in range(runs):
            write_rows(home / f"{name}_{run + 1:03d}.txt", imitation(random, truth))
        write_rows(home / f"{name}_time.txt", random.uniform(0.01, 0.1, (count, runs)))
    theirs = got10k_report(tmp_path, monkeypatch)
    ours = limpet.bench.score(tmp_path / "val", tmp_path / "results/GOT-10k").scores["T"]
    assert [ours[name] for name in ("ao", "sr50", "sr75", "mean_fps")] == same(
        [theirs["ao"], theirs["sr"], theirs["succ_curve"][75], theirs["speed_fps"]]
    )


def test_got10k_reads_our_submission(tmp_path, monkeypatch):
    name = "GOT-10k_Val_000001"
    got10k_clip(tmp_path / "val" / name, boxes_of(glide(20)), np.full(20, 8))
    ours = limpet.bench.run(tmp_path / "val", "static", tmp_path / "out").scores["static"]
    with zipfile.ZipFile(tmp_path / "out/static.zip") as archive:
        assert archive.namelist() == [f"{name}/{name}_001.txt", f"{name}/{name}_time.txt"]
        archive.extractall(tmp_path / "results/GOT-10k/T")
    assert 0.05 < ours["ao"] == same(got10k_report(tmp_path, monkeypatch)["ao"])


def test_a_test_split_is_run_and_packed_but_not_scored(tmp_path):
    folder = tmp_path / "test/GOT-10k_Test_000001"
    write_images(folder, glide(8))
    write_rows(folder / "groundtruth.txt", boxes_of(glide(8))[:1])
    assert limpet.bench.run(tmp_path / "test", "static", tmp_path / "out").columns == ["fps"]
    with zipfile.ZipFile(tmp_path / "out/static.zip") as archive:
        assert np.loadtxt(archive.open(archive.namelist()[0]), delimiter=",").shape == (8, 4)
    with pytest.raises(limpet.LimpetError, match="first frames only"):
        limpet.bench.score(tmp_path / "test", tmp_path / "out")


def region(random, box, kind):
    x, y, width, height = box
    if kind == "polygon":
        turns = np.sort(random.uniform(0, 2 * np.pi, random.integers(3, 7))) if width % 2 else np.arange(4) * 1.57 + x
        corners = np.column_stack([x + width / 2 * (1 + np.cos(turns)), y + height / 2 * (1 + np.sin(turns))])
        return Polygon(corners.round(2).tolist())
    if kind == "mask":
        return Mask(random.random((int(height), int(width))) < 0.8, (max(int(x), 0), max(int(y), 0)))
    return Special(0) if kind == "code" else Rectangle(*box)


@pytest.mark.parametrize("ending", [".txt", ".bin"])
def test_pixel_overlap_equals_vot_toolkit(tmp_path, ending):
    random, sides = np.random.default_rng(2), []
    truth = wandering(random, 500) + np.array([20, 0, 0, 0])
    for number, boxes in enumerate((truth, imitation(random, truth), imitation(random, truth))):
        sides.append([region(random, box, random.choice(["box", "polygon", "mask", "code"])) for box in boxes])
        write_trajectory(str(tmp_path / f"{number}{ending}"), sides[-1])
    a, b, ignored = (read_regions(tmp_path / f"{number}{ending}") for number in range(3))
    assert pixel_overlaps(a, b, SIZE) == same(raster.calculate_overlaps(*sides[:2], SIZE))
    assert pixel_overlaps(a, b, SIZE, ignored) == same(raster.calculate_overlaps(*sides[:2], SIZE, sides[2]))


def workspace(folder, **experiments):
    (folder / "stack.yaml").write_text(yaml.safe_dump({"title": "made", "experiments": experiments}))
    (folder / "config.yaml").write_text("registry:\n- ./trackers.ini\nstack: stack.yaml\n")


def analysed(folder, experiment, tracker="T"):
    """The results of the experiment's analyses."""
    if not (folder / "trackers.ini").exists():
        (folder / "trackers.ini").write_text("[T]\nprotocol = trax\ncommand = none\n")
    space = Workspace.load(str(folder))
    chosen, trackers = space.stack.experiments[experiment], space.registry.resolve(tracker)
    return [analysis.run(chosen, trackers, list(space.dataset))[0, 0] for analysis in chosen.analyses]


RESET = {
    "type": "supervised",
    "skip_initialize": 5,
    "repetitions": 2,
    "analyses": [{"type": "supervised_average_ar"}, {"type": "supervised_eao_score", "low": 10, "high": 356}],
}


def test_reset_equals_vot_toolkit(tmp_path):
    random = np.random.default_rng(3)
    for name, count, failures in (("a", 150, 3), ("b", 260, 6), ("c", 90, 0)):
        truth = wandering(random, count)
        vot_clip(tmp_path / "sequences" / name, [region(random, box, "polygon") for box in truth])
        (home := tmp_path / "results/T/baseline" / name).mkdir(parents=True)
        for run in (1, 2):
            result = [Special(1)] + [Rectangle(*box) for box in imitation(random, truth)[1:]]
            for at in 8 * random.choice(np.arange(1, count // 8 + 1), failures, replace=False):
                result[at : at + 6] = map(Special, (2, 0, 0, 0, 0, 1))
            write_trajectory(str(home / f"{name}_00{run}.bin"), result[:count])
    workspace(tmp_path, baseline=RESET)
    (accuracy, failures, (robustness, _), _), (eao,) = analysed(tmp_path, "baseline")
    ours = limpet.bench.score(tmp_path / "sequences", tmp_path, eao_range=(10, 356)).scores["T"]
    assert [ours[n] for n in ("accuracy", "failures", "robustness", "eao")] == same(
        [accuracy, failures, robustness, eao]
    )


def test_anchors_equal_vot_toolkit(tmp_path):
    random = np.random.default_rng(4)
    for name, count in (("a", 151), ("b", 230)):
        truth, anchors = wandering(random, count), np.zeros(count)
        regions = [region(random, box, "mask") for box in truth]
        regions[60:75] = [Mask(np.zeros((1, 1)))] * 15
        vot_clip(tmp_path / "sequences" / name, regions)
        anchors[[0, 50, 100, -1]] = 1, 1, -1, -1
        write_rows(tmp_path / "sequences" / name / "anchor.value", anchors)
        for at in np.flatnonzero(anchors):
            result = imitation(random, truth[at:] if anchors[at] > 0 else truth[at::-1])
            write_rows(tmp_path / f"results/T/baseline/{name}/{name}_{at:08d}.txt", [1, *result[1:]])
    analyses = [{"type": "multistart_average_ar"}, {"type": "multistart_eao_score", "low": 115, "high": 755}]
    workspace(tmp_path, baseline={"type": "multistart", "analyses": analyses})
    (accuracy, robustness, *_), (eao,) = analysed(tmp_path, "baseline")
    ours = limpet.bench.score(tmp_path / "sequences", tmp_path).scores["T"]
    assert 0.1 < robustness < 0.9
    assert [ours[name] for name in ("accuracy", "robustness", "eao")] == same([accuracy, robustness, eao])


LONG_TERM = {"type": "unsupervised", "analyses": [{"type": "average_tpr"}]}


def test_long_term_equals_vot_toolkit(tmp_path):
    random = np.random.default_rng(5)
    for name, count in (("a", 300), ("b", 410)):
        truth = wandering(random, count)
        result, confidences = imitation(random, truth), random.random(count).round(3)
        truth[100:160], confidences[100:160] = np.nan, confidences[100:160] / 3
        vot_clip(tmp_path / "sequences" / name, [Rectangle(*box) for box in truth])
        home = tmp_path / "results/T/longterm" / name
        write_rows(home / f"{name}_001.txt", [1, *result[1:150], *[0] * 20, *result[170:]])
        (home / f"{name}_001_confidence.value").write_text("".join(f"\n{value}" for value in confidences[1:]) + "\n")
    workspace(tmp_path, longterm=LONG_TERM)
    ours = limpet.bench.score(tmp_path / "sequences", tmp_path).scores["T"]
    assert [ours[name] for name in ("lt_precision", "lt_recall", "f")] == same(analysed(tmp_path, "longterm")[0])


def test_vot_evaluate_runs_limpet_to_the_same_result(tmp_path):
    scene = glide(40)
    for kind in ("box", "polygon", "mask"):
        random = np.random.default_rng(0)
        vot_clip(tmp_path / "sequences" / kind, [region(random, box, kind) for box in boxes_of(scene)], scene)
    ours = limpet.bench.run(tmp_path / "sequences", "lk,radius=8", tmp_path / "out", protocol="long-term")
    shutil.copy(tmp_path / "out/trackers.ini", tmp_path)
    workspace(tmp_path, longterm=LONG_TERM)
    # The toolkit would look online for a newer version of itself.
    program = "import vot; vot.check_updates = lambda: (False, None); from vot.utilities.cli import main; main()"
    words = [sys.executable, "-c", program, "evaluate", "--workspace", tmp_path, "lk-radius-8"]
    subprocess.run(words, cwd=tmp_path, check=True)
    recall = ours.scores["lk,radius=8"]["lt_recall"]
    assert 0.5 < recall == pytest.approx(analysed(tmp_path, "longterm", "lk-radius-8")[0][1], abs=0.002)


@pytest.mark.parametrize(("protocol", "experiment"), [("reset", "baseline"), ("long-term", "longterm")])
def test_vot_toolkit_reads_our_results(tmp_path, protocol, experiment):
    vot_clip(tmp_path / "sequences/card", [Rectangle(*box) for box in boxes_of(glide(70))])
    ours = limpet.bench.run(tmp_path / "sequences", "static", tmp_path, protocol=protocol).scores["static"]
    workspace(tmp_path, baseline=RESET, longterm=LONG_TERM)
    first = ours["accuracy" if protocol == "reset" else "lt_precision"]
    assert 0.05 < first == same(analysed(tmp_path, experiment, "static")[0][0])
    codes = read_regions(next(tmp_path.glob("results/*/*/card/*.txt"))).codes.tolist()
    assert protocol != "reset" or codes[codes.index(2) :][:6] == [2, 0, 0, 0, 0, 1]
