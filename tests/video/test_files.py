import av
import numpy as np
import pytest
from helpers import encode, glide, number_in, numbered

import limpet
from limpet.parts.sampling import sample
from limpet.video import source, spool

X264 = {"crf": "12", "x264-params": "keyint=20:bframes=3:b-adapt=0:scenecut=0"}
OPEN_GOP = {"crf": "12", "x264-params": X264["x264-params"] + ":open-gop=1"}
MPEG = {"g": "15", "bf": "2"}
COUNT = 200


def as_sampled(frame):
    """The picture as trackers see it, from 0 to 255."""
    return 255 * sample(frame, np.eye(2, 3), np.empty((3, frame.height, frame.width), "f4")).transpose(1, 2, 0)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", X264),
        ("a.mkv", "libx264", OPEN_GOP),
        ("a.ts", "libx264", X264),
        ("open.ts", "libx264", OPEN_GOP),
        ("a.avi", "libx264", X264),
        ("a.h264", "libx264", X264),
        ("a.flv", "libx264", X264),
        ("mpeg4.avi", "mpeg4", MPEG),
        ("a.mpg", "mpeg2video", MPEG),
        ("mpeg2.ts", "mpeg2video", MPEG),
        ("a.webm", "libvpx-vp9", {"g": "30", "cpu-used": "8", "deadline": "realtime"}),
    ],
)
def test_seeking_gives_the_frame_that_reading_gives(tmp_path, name, codec, options):
    path = encode(tmp_path / name, numbered(COUNT), codec, options=options)
    read = list(limpet.Video(path))
    assert [number_in(frame) for frame in read] == [frame.index for frame in read] == list(range(COUNT))
    np.testing.assert_allclose([frame.time for frame in read], np.arange(COUNT) / 25, atol=2e-3)
    video = limpet.Video(path)
    for index in [150, 199, 0, 61, 60, 59, 62, *np.random.default_rng(0).integers(COUNT, size=8)]:
        assert video[index].time == read[index].time
        assert (video[index].rgb() == read[index].rgb()).all()
    assert len(video) == len(limpet.Video(path)) == COUNT
    assert [number_in(frame) for frame in limpet.Video(path).backwards(7, 190)] == list(range(189, 6, -1))
    assert video.damage == []
    with pytest.raises(IndexError, match="its last is 199"):
        video[COUNT]


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts"])
def test_each_frame_has_its_own_time(tmp_path, ending):
    times = 1.4 + np.cumsum(np.random.default_rng(1).integers(10, 90, 120)) / 1000
    path = encode(tmp_path / f"a.{ending}", numbered(120), times=times, options=X264)
    np.testing.assert_allclose([frame.time for frame in limpet.Video(path)], times - times[0], atol=1e-6)
    late = limpet.Video(path)[111]
    assert (number_in(late), late.time) == (111, pytest.approx(times[111] - times[0]))
    assert limpet.Video(path, fps=240)[60].time == 0.25


def test_joined_recordings_whose_clock_starts_again(tmp_path):
    pictures = list(numbered(160))
    parts = [encode(tmp_path / f"{n}.ts", pictures[n : n + 80], options=X264).read_bytes() for n in (0, 80)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    video = limpet.Video(tmp_path / "joined.ts")
    assert [number_in(video[index]) for index in (130, 50, 125, 45)] == [130, 50, 125, 45]
    np.testing.assert_allclose([frame.time for frame in video], np.arange(160) / 25, atol=1e-6)


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
def test_a_file_cut_short_gives_what_it_has_and_says_so(tmp_path, ending):
    path = encode(tmp_path / f"a.{ending}", numbered(COUNT), options=X264, mux={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with av.open(path) as container:
        whole = sum(packet.size > 0 and not packet.is_corrupt for packet in container.demux())
    video = limpet.Video(path)
    numbers = [number_in(frame) for frame in video]
    assert len(numbers) >= whole > 100 and numbers[:100] == list(range(100))
    assert "ends early" in video.damage[-1] and f"frame {len(numbers)}" in video.damage[-1]
    assert len(limpet.Video(path)) == len(numbers)


def test_a_hole_in_a_file_is_named_and_seeking_still_agrees(tmp_path):
    path = encode(tmp_path / "a.mp4", numbered(COUNT), options=X264)
    stored = bytearray(path.read_bytes())
    stored[len(stored) // 2 : len(stored) // 2 + 6000] = bytes(6000)
    path.write_bytes(stored)
    video = limpet.Video(path)
    read = list(video)
    assert 150 < len(read) < COUNT and "damaged near frame" in video.damage[0]
    assert (number_in(read[-1]), read[-1].time) == (199, pytest.approx(199 / 25))
    assert number_in(limpet.Video(path)[150]) == number_in(read[150]) > 150


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_is_applied(tmp_path, degrees, mirror):
    stored = glide(2)[0]

    def setup(stream):
        stream.set_display_rotation(degrees, hflip=mirror)
        stream.codec_context.sample_aspect_ratio = 2

    frame = limpet.Video(encode(tmp_path / "a.mp4", [stored] * 2, setup=setup))[1]
    upright = np.rot90(stored, degrees // 90)[:, :: -1 if mirror else 1].astype(float)
    assert (frame.height, frame.width) == upright.shape[:2]
    assert frame.pixel_aspect == (0.5 if degrees % 180 else 2)
    assert abs(frame.rgb() - upright).mean() < 4 and abs(as_sampled(frame) - upright).mean() < 4


@pytest.mark.parametrize(
    ("codec", "pixels"),
    [
        *(
            ("ffv1", name)
            for name in ("yuv420p", "yuv411p", "yuv444p", "yuv422p10le", "yuv420p16le", "gbrp12le", "bgr0")
        ),
        *(("rawvideo", name) for name in ("yuyv422", "nv12", "bgr24")),
        ("mjpeg", "yuvj420p"),
    ],
)
def test_trackers_see_the_true_colours(tmp_path, codec, pixels):
    stored = glide(2)[0]
    frame = limpet.Video(encode(tmp_path / ("a.mkv" if codec == "ffv1" else "a.avi"), [stored], codec, pixels=pixels))[
        0
    ]
    assert abs(as_sampled(frame) - stored).mean() < 4 and abs(frame.rgb() - stored.astype(float)).mean() < 4


def test_faint_16_bit_footage_keeps_its_contrast(tmp_path):
    scene = glide(20)
    faint = [(500 + picture[..., 1:2] // 2).repeat(3, 2) for picture in np.array(scene[:], np.uint16)]
    path = encode(tmp_path / "a.mkv", faint, "ffv1", pixels="gray16le")
    assert np.ptp(limpet.Video(path)[3].rgb()) > 180
    rows = limpet.track(path, {"card": scene.box()})["card"]
    assert abs(rows["x"] - scene.poses[:, 0]).max() < 1


def test_reading_backward_spills_to_disk_and_decodes_long_groups_again(tmp_path, monkeypatch):
    path = encode(tmp_path / "a.mp4", numbered(90), options={"x264-params": "keyint=infinite:scenecut=0"})
    for module in (spool, source):
        monkeypatch.setattr(module, "MEMORY", 200_000)
    monkeypatch.setattr(source, "LONGEST_STRETCH", 1_000_000)
    assert [number_in(frame) for frame in limpet.Video(path).backwards(0, 500)] == list(range(89, -1, -1))


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"not a video" * 99, "not a video"), (None, "No such")]
)
def test_what_is_not_a_video_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(limpet.LimpetError, match=rf"a\.mp4.*{cause}"):
        limpet.Video(tmp_path / "a.mp4")


def test_a_colon_in_a_name_is_not_a_protocol(tmp_path, monkeypatch):
    encode(tmp_path / "take 12:30 é.mp4", numbered(3))
    monkeypatch.chdir(tmp_path)
    assert len(limpet.Video("take 12:30 é.mp4")) == 3


@pytest.mark.parametrize(
    ("name", "size", "order", "count"),
    [
        ("awkward/BallTossOut.mov", (640, 480), "progressive", 32),
        ("awkward/cine_781.cine", (256, 256), "progressive", 15),
        ("awkward/cursed-vfr.mp4", (3026, 1386), "progressive", 63),
        ("awkward/h265_10bits.mp4", (200, 200), "progressive", 30),
        ("awkward/ios9.mov", (720, 1280), "progressive", 14),
        ("awkward/no_duration.webm", (1280, 720), "progressive", 74),
        ("awkward/photo-jpeg.mov", (320, 240), "progressive", 25),
        ("awkward/pigs_in_a_polka.gif", (314, 273), "progressive", 30),
        ("awkward/sar_2x1.mp4", (640, 360), "progressive", 150),
        ("awkward/stuck.tif", (512, 512), "progressive", 5),
        ("awkward/tree.avi", (320, 240), "progressive", 68),
        ("interlaced/broadcast_576i.ts", (720, 576), "progressive", 222),
        ("interlaced/sony_good_quality.dv", (720, 480), "bff", 10),
        ("interlaced/xdcam-ex-1080i60.mov", (1920, 1080), "progressive", 25),
    ],
)
@pytest.mark.filterwarnings("ignore::limpet.LimpetWarning")
def test_real_files(data, name, size, order, count):
    video, middle = limpet.Video(data / name), 2 * count // 3
    assert ((video.width, video.height), video.field_order) == (size, order)
    sought = video[middle]
    read = next(frame for frame in limpet.Video(data / name) if frame.index == middle)
    assert sought.time == read.time and (sought.rgb() == read.rgb()).all()
    tracks = limpet.track(video, {"a": limpet.Mark(limpet.Box(size[0] / 3, size[1] / 3, 60, 60), middle)})
    assert tracks.rows["frame"].tolist() == list(range(count)) and len(video) == count


def test_a_phantom_recording_has_its_true_rate_and_depth(data):
    video = limpet.Video(data / "awkward/cine_781.cine")
    assert video.rate == 90000 and len(np.unique(video[0].planes[0].pixels())) > 256
