import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pandas as pd
import pytest
from benchmark_trees import plain_set
from distributed import Client
from helpers import command, encode, errors, glide

import limpet
from limpet.run.project import Project

SCENE = glide(10)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("footage") / "a.mp4", SCENE).read_bytes()


def statuses(folder):
    return pd.read_csv(folder / "summary.csv")["status"].value_counts().to_dict()


def test_sixty_clips_with_one_broken(tmp_path, footage):
    for number in range(60):
        (tmp_path / f"{number}.mp4").write_bytes(footage if number != 17 else b"junk")
    table = "video,target,x,y,width,height\n" + "".join(f"{n}.mp4,card,50.5,74.5,40,32\n" for n in range(60))
    (tmp_path / "marks.csv").write_text(table)
    words = ["batch", tmp_path / "marks.csv", "-o", tmp_path / "out", "--tracker", "template"]
    done = command(*words)
    assert done.returncode == 1 and "17.mp4 failed" in done.stderr
    assert statuses(tmp_path / "out") == {"tracked": 59, "failed": 1}
    assert errors(limpet.load(tmp_path / "out/59.csv").rows, SCENE).max() < 0.3

    (tmp_path / "17.mp4").write_bytes(footage)
    (tmp_path / "out/3.csv").unlink()
    (tmp_path / "marks.csv").write_text(table.replace("\n5.mp4,card,50.5", "\n5.mp4,card,50"))
    assert command(*words).returncode == 0
    assert statuses(tmp_path / "out") == {"tracked": 3, "kept": 57}


def test_a_spreadsheet_with_corrections_and_like_names(tmp_path, footage):
    for name in ("left/a.mp4", "right/a.mp4", "right/a.mov"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(footage)
    (tmp_path / "marks.csv").write_text(
        "Trial 2\n\nVideo;Target;X;Y;W;H;Frame;FPS\nleft/a.mp4;tip;70,5;90;;;2;100\n;;;;;;;\nleft/a.mp4;tip;;;;;7;\n"
        "right/a.mp4;;50;74;40;32;;\nright/a.mov;;50;74;40;32;;\n"
    )
    outcomes = limpet.batch(tmp_path / "marks.csv", tmp_path / "out", tracker="static")
    names = [outcome.output.relative_to(tmp_path / "out").as_posix() for outcome in outcomes]
    assert names == ["left/a.csv", "right/a.mp4.csv", "right/a.mov.csv"]
    rows = limpet.load(outcomes[0].output)["tip"]
    assert rows["frame"].tolist() == list(range(7)) and rows["x"][0] == 70.5 and rows["time"][1] == 0.01


@pytest.mark.parametrize("row", ["a.mp4,1,,,,", "a.mp4,1,2,3,,", "a.mp4,1,2,,,1.5", ",1,2,,,", "a.mp4,one,2,,,"])
def test_a_bad_row_is_named(tmp_path, row):
    (tmp_path / "marks.csv").write_text(f"video,x,y,width,height,frame\na.mp4,1,2,,,\n{row}\n")
    with pytest.raises(limpet.LimpetError, match=r"marks.csv, row 3: "):
        limpet.batch(tmp_path / "marks.csv", tmp_path / "out")


def test_the_table_of_marks_is_never_replaced(tmp_path):
    (tmp_path / "a.csv").write_text("video,x,y\na.mp4,1,2\n")
    with pytest.raises(limpet.LimpetError, match="is an input"):
        limpet.batch(tmp_path / "a.csv", tmp_path)


def test_a_folder_of_projects(tmp_path, footage):
    (tmp_path / "a.mp4").write_bytes(footage)
    target = {"name": "tip", "tracker": "lk", "marks": [{"frame": 0, "point": [70, 90]}]}
    Project.beside(str(tmp_path / "a.mp4")).change({"targets": [target], "space": {}})
    (tmp_path / "b.limpet.json").write_text("{")
    good, bad = limpet.batch(tmp_path, tmp_path / "out")
    assert bad.status == "failed" and "damaged" in bad.message
    assert limpet.load(good.output).meta.tracker == {"tip": "lk"}


SLOW = """
import os, pathlib, time
import limpet

class Slow:
    def init(self, image, box):
        pathlib.Path(__file__).with_name(f"busy-{os.getppid()}").touch()
        time.sleep(0.5)
        self.tracker = limpet.create("template")
        self.update = self.tracker.update
        self.tracker.init(image, box)
"""


def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path, footage):
    clips = plain_set(tmp_path / "clips", 6)
    (tmp_path / "slow.py").write_text(SLOW)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    with ExitStack() as stack:

        def start(*words, **options):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *map(str, words)], **options))
            stack.callback(process.kill)
            return process

        local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        start("dask", "scheduler", "--host", address, *local)
        options = [address, "--host", "127.0.0.1", "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path, *local]
        victim, _ = (start("dask", "worker", *options) for _ in range(2))
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        words = ["bench", clips, "--tracker", "slow:Slow", "--json"]
        run = start("limpet", *words, "-o", "far", "--scheduler", address, cwd=tmp_path, stdout=subprocess.PIPE)
        while not (tmp_path / f"busy-{victim.pid}").exists():
            assert run.poll() is None
            time.sleep(0.02)
        victim.kill()
        assert json.loads(run.communicate(timeout=200)[0])["slow:Slow"]["crashes"] == {}

        (tmp_path / "marks.csv").write_text("video,x,y\nclips/clip0/video.mp4,70,90\n")
        (outcome,) = limpet.batch(tmp_path / "marks.csv", tmp_path / "batch", tracker="static", scheduler=address)
        assert len(limpet.load(outcome.output).rows) == 30
    assert command(*words, "-o", "near", cwd=tmp_path).returncode == 0
    far, near = (
        [file.read_text() for file in sorted(tmp_path.glob(f"{to}/results/*/*.txt"))] for to in ("far", "near")
    )
    assert far == near and len(far) == 6
