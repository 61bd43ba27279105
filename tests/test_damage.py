"""Damaged files, full disks, and runs that are killed."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from fuzzing import READERS, damaged, try_damaged, write_samples
from helpers import command, encode, glide

import limpet

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
BOX = "--box=50,74,40,32"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("Größe é 測 samples")):
        write_samples()
    return folder


@pytest.fixture(autouse=True)
def _among_samples(samples, monkeypatch):
    monkeypatch.chdir(samples)


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused_in_a_sentence(name):
    assert try_damaged(name, lambda data: data) == 0
    refusals = [try_damaged(name, lambda data, seed=seed: damaged(data, seed)) for seed in range(16)]
    assert refusals[0] or name.endswith(("sequence", ".ini"))  # which may be empty


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("t.csv", lambda data: data.replace(b"\n11,", b"\n999999999999,")),
        ("xyz.csv", lambda data: data.replace(b"\n11,", b"\n999999999999,")),
        ("t.meta.json", lambda data: json.dumps(json.loads(data) | {"pixel_aspect": []}).encode()),
        ("t.meta.json", lambda data: b"[" * 5000),
        ("marks.json", lambda data: b"[" * 5000),
        ("rig.toml", lambda data: data.replace(b"640,", b"inf,")),
        ("rig.yml", lambda data: data.replace(b"rows: 3", b"rows: 30")),
        ("model.npz", lambda data: data[:300] + bytes(50) + data[350:]),
        ("davis/Annotations/480p/c/00000001.png", lambda data: data[:11] + b"\5" + data[12:]),
    ],
)
def test_what_fuzzing_found_is_refused(name, damage):
    assert try_damaged(name, damage)


@posix
@pytest.mark.parametrize(
    "words",
    [
        f"track v.mp4 {BOX} --tracker static -o OUT.csv",
        f"track v.mp4 {BOX} --tracker static -o - --overlay OUT.mp4",
        f"track v.mp4 {BOX} --tracker static -o - --plot OUT.png",
        "measure t.csv -o OUT.csv",
        *(f"export t.csv --to {name} -o OUT.out" for name in ("cvat", "parquet", "xlsx", "masks")),
        "triangulate a=a.csv b=b.csv --calibration rig.toml -o OUT.csv",
        "deinterlace v.mp4 --field-order tff --method bwdif -o OUT.mkv",
    ],
)
def test_a_full_disk_gets_a_sentence_and_spares_the_earlier_result(words, tmp_path):
    import resource

    words = [word.replace("OUT", str(tmp_path / "a")) for word in words.split()]
    assert command(*words).returncode == 0
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    done = command(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400)))
    assert done.returncode == 1 and "cannot be written" in done.stderr and "Traceback" not in done.stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir() if ".partial" not in file.name} == before


@posix
def test_a_killed_run_leaves_the_earlier_table_and_its_own_rows(tmp_path):
    clip, table, partial = encode(tmp_path / "a.mp4", glide(200)), tmp_path / "a.csv", tmp_path / "a.partial.csv"
    limpet.track(clip, {"a": glide().box()}, end=3, output=table)
    words = [sys.executable, "-m", "limpet", "track", clip, *[BOX] * 60, "-o", table]
    with subprocess.Popen(words) as process:
        while process.poll() is None and not (partial.exists() and partial.stat().st_size > 30_000):
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert len(limpet.load(table)) == 3 and len(limpet.load(partial)) > 400


def test_two_first_runs_at_once_share_one_cache(tmp_path):
    words = [sys.executable, "-m", "limpet", "track", "v.mp4", BOX, "--tracker", "mosse", "-o", "-"]
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "stdout": subprocess.PIPE}
    runs = [subprocess.Popen(words, **options) for _ in range(2)]
    tables = [run.communicate()[0] for run in runs] + [subprocess.run(words, **options).stdout]
    assert tables[0] == tables[1] == tables[2] and tables[0].count(b"\n") == 13


@posix
def test_a_full_disk_does_not_stop_a_first_run(tmp_path):
    import resource

    done = command(
        *f"track v.mp4 {BOX} --tracker mosse -o -".split(),
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400)),
    )
    assert done.stdout.count("\n") == 13, done.stderr


def test_a_read_only_folder_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: Path(path) != tmp_path)  # root may write anywhere
    with pytest.raises(limpet.LimpetError, match="cannot be written to"):
        limpet.track("v.mp4", {"a": glide().box()}, output=tmp_path / "a.csv")
