import functools
import http.server
import threading

import numpy as np
import pytest
import tifffile
from helpers import encode, number_in, numbered
from PIL import Image

import limpet
from limpet.video import spool
from limpet.video.live import camera_input, public_name


def test_a_folder_is_read_in_natural_order_without_strays(tmp_path):
    for number, picture in enumerate(numbered(12)):
        Image.fromarray(picture).save(tmp_path / f"{number + 1}.{'PNG' if number == 3 else 'png'}")
    for stray in ("notes.txt", "Thumbs.db", "._1.png"):
        (tmp_path / stray).write_text("x")
    Image.new("RGB", (20, 20)).save(tmp_path / "preview.png")
    video = limpet.Video(tmp_path)
    assert [number_in(frame) for frame in video] == list(range(12))
    assert video[5].time is None and limpet.Video(tmp_path, fps=10)[5].time == 0.5


def test_two_series_in_one_folder_are_not_mixed(tmp_path):
    for name in ("left1", "left2", "right1", "right2"):
        Image.new("L", (20, 20)).save(tmp_path / f"{name}.png")
    with pytest.raises(limpet.LimpetError, match="several series"):
        limpet.Video(tmp_path)


@pytest.mark.parametrize(
    "save",
    [
        lambda path, stack: tifffile.imwrite(path, stack),
        lambda path, stack: tifffile.imwrite(path, stack[..., 1].astype(">u2") * 16, imagej=True),
        lambda path, stack: tifffile.imwrite(path, stack[..., 1], imagej=True, truncate=True),
        lambda path, stack: tifffile.imwrite(path, stack.transpose(0, 3, 1, 2), photometric="rgb", planarconfig=2),
        lambda path, stack: [tifffile.imwrite(path, page[..., 1] / 255, append=True) for page in stack],
        lambda path, stack: (pages := [*map(Image.fromarray, stack)])[0].save(
            path, save_all=True, append_images=pages[1:], compression="tiff_lzw"
        ),
    ],
)
def test_tiff_stacks(tmp_path, save):
    save(tmp_path / "a.tif", np.array(list(numbered(6))))
    assert [number_in(frame) for frame in limpet.Video(tmp_path / "a.tif")] == list(range(6))


def test_a_stack_of_channels_is_not_taken_for_time(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 2, 16, 16), "u1"), imagej=True, metadata={"axes": "TCYX"})
    with pytest.raises(limpet.LimpetError, match="TCYX"):
        limpet.Video(tmp_path / "a.tif")


def test_a_stream_url(tmp_path):
    encode(tmp_path / "a.ts", numbered(20))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}/a.ts"
        tracks = limpet.track(
            f"http://me:secret@{address}?key=secret", {"a": limpet.Mark(limpet.Box(40, 40, 30, 30), 9)}
        )
        with pytest.raises(limpet.LimpetError, match="404") as failure:
            limpet.Video(f"http://me:secret@{address}x")
        server.shutdown()
    np.testing.assert_allclose(tracks.rows["time"], np.arange(20) / 25)
    np.testing.assert_allclose(tracks.rows["x"], 45.5 + np.arange(20), atol=0.5)
    assert tracks.meta.source == f"http://{address}" and "secret" not in str(failure.value)


def test_camera_names():
    assert camera_input("1", "linux") == ("/dev/video1", {"format": "v4l2"})
    assert camera_input("USB Camera", "win32") == ("video=USB Camera", {"format": "dshow"})
    assert public_name("camera:0") == "camera:0"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ([], "no frames"),
        (iter([]), "no frames"),
        (np.zeros((40, 40, 3)), "one picture"),
        ([None], "not NoneType"),
        (3.5, "not a source"),
        ([np.zeros((40, 40)), np.zeros((40, 50))], "Frame 1 is 50x40"),
        ([np.broadcast_to(np.uint8(0), (20000, 20000))], "16384"),
    ],
)
def test_bad_sources(source, cause):
    with pytest.raises(limpet.LimpetError, match=cause):
        list(limpet.Video(source))


@pytest.mark.parametrize("name", ["beam.mraw", "beam.cihx"])
def test_a_photron_recording_has_its_true_rate(data, name):
    video = limpet.Video(data / "awkward" / name)
    assert video.rate == 50000 and video[2].time == pytest.approx(4e-5)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_frames_of_odd_sizes_come_back_whole_from_the_spools_file(dtype, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY", 300)
    pictures = np.random.default_rng(0).integers(0, 256, (5, 9, 11, 3)).astype(dtype)
    with spool.Spool(copy=True) as stack:
        for picture in pictures:
            stack.add(limpet.Frame.of(picture))
        planes = [frame.planes[0] for frame in stack.drain()]
    np.testing.assert_array_equal([plane.pixels() for plane in planes], pictures[::-1])
    assert all(plane.placement.flags.aligned and not plane.data.flags.writeable for plane in planes)
