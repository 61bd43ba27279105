from fractions import Fraction

import av
import numpy as np
import pytest
from helpers import command, encode, errors, glide, weave
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import limpet
from limpet.scenes import Reach, clouds
from limpet.video.deinterlacing.methods import METHODS, deinterlaced
from limpet.video.fields import judge


def panning(count=12):
    """Detail that is finer than a field can hold."""
    ground = 128 + 40 * clouds(120, 96, 1, finest=1.6, roughness=0.7)
    return [ndimage.shift(ground, (0.37 * t, 1.3 * t), mode="wrap").clip(0, 255).astype("u1") for t in range(count)]


def restored(truth, method, order="tff", white=255):
    return np.array([planes[0] for planes in deinterlaced(([w] for w in weave(truth, order)), method, order, white)])


def psnr(truth, method, order="tff"):
    misses = restored(truth, method, order)[2:-2] - np.array(truth[2:-2], float)
    return 10 * np.log10(255**2 / np.square(misses[:, 8:-8, 20:-20]).mean())


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_the_methods_rank_as_they_should_on_a_pan(order):
    truth = panning()
    scores = {method: psnr(truth, method, order) for method in METHODS}
    assert scores["best"] > scores["bwdif"] + 4 and scores["dvdi"] > scores["nnedi"] > scores["estdif"]
    assert min(scores.values()) > 22


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=6, deadline=None)
@given(rows=st.integers(4, 90), columns=st.integers(4, 40), count=st.integers(1, 3), deep=st.booleans())
def test_any_size_gives_each_field_its_own_lines_back(method, rows, columns, count, deep):
    white = 1023 if deep else 255
    truth = (
        np.random.default_rng(rows).integers(0, white + 1, (2 * count, rows, columns)).astype("u2" if deep else "u1")
    )
    made = restored(truth, method, "bff", white)
    assert made.shape == truth.shape and made.dtype == truth.dtype and made.max() <= white
    assert (made[::2, 1::2] == truth[::2, 1::2]).all() and (made[1::2, ::2] == truth[1::2, ::2]).all()


@pytest.mark.parametrize(("method", "within"), [("kerndeint", 0), ("best", 1)])
def test_a_still_picture_keeps_its_full_detail(method, within):
    truth = panning(1) * 8
    assert abs(restored(truth, method)[4] - truth[0].astype(int)).mean() <= within


def test_nnedi_sees_one_field_only():
    truth = panning(2)
    assert (restored(truth, "nnedi")[0] == restored([truth[0], 0 * truth[1]], "nnedi")[0]).all()


@pytest.mark.parametrize("method", ["best", "bwdif", "kerndeint"])
def test_tracking_sees_the_same_frames_in_any_order(tmp_path, method):
    scene = glide(24)
    path = encode(tmp_path / "a.mkv", weave(scene, "bff"), "ffv1", pixels="yuv444p")
    video = limpet.Video(path, deinterlace=method)
    frames = list(video)
    assert video.field_order == "bff" and len(frames) == len(video) == 24 and frames[7].time == pytest.approx(0.14)
    assert abs(frames[9].rgb() - scene[9].astype(int)).mean() < 3
    for frame in (video[17], video[6], *video.backwards(9, 13)):
        assert (frame.rgb() == frames[frame.index].rgb()).all()
    tracks = limpet.track(video, {"a": scene.box()})
    assert errors(tracks["a"], scene).max() < 0.5 and tracks.meta.deinterlace == method


def test_the_command_keeps_times_shape_range_and_turn(tmp_path):
    def setup(stream):
        stream.codec_context.sample_aspect_ratio, stream.codec_context.color_range = Fraction(4, 3), 2
        stream.set_display_rotation(90)

    times = np.r_[0:5, 7:12] * 0.04
    woven = encode(tmp_path / "a.mov", weave(glide(20), "tff"), times=times, pixels="yuvj422p", setup=setup)
    before = limpet.Video(woven, field_order="tff")
    for name, more in (("b.mp4", ()), ("b.mkv", ["--lossless"])):
        done = command("deinterlace", woven, "-o", tmp_path / name, "--method", "yadif", *more)
        after = limpet.Video(tmp_path / name)
        assert done.returncode == 0 and after.field_order == "progressive", done.stderr
        assert (after.width, after.height, after.pixel_aspect) == (180, 240, 0.75)
        np.testing.assert_allclose([f.time for f in after], [f.time for f in before], atol=1e-3)
        assert abs(after[8].rgb() - before[8].rgb().astype(int)).mean() < 4
        with av.open(tmp_path / name) as file:
            assert next(file.decode(video=0)).color_range == 2


@pytest.mark.parametrize("pixels", ["bgr0", "yuv420p10le", "gray"])
def test_lossless_output_is_what_tracking_would_see(tmp_path, pixels):
    woven = encode(tmp_path / "a.mkv", weave(glide(8), "tff"), "ffv1", pixels=pixels)
    limpet.deinterlace(woven, tmp_path / "b.mkv", field_order="tff", lossless=True)
    written, direct = limpet.Video(tmp_path / "b.mkv")[5], limpet.Video(woven, field_order="tff", deinterlace="best")[5]
    assert (written.planes[0].colours() == direct.planes[0].colours()).all()


@pytest.mark.filterwarnings("ignore:.*is damaged")
@pytest.mark.parametrize(("name", "order"), [("sony_good_quality.dv", None), ("broadcast_576i.ts", "tff")])
def test_real_recordings_keep_their_sound_in_step(data, tmp_path, name, order):
    def heard(path):
        with av.open(path) as file, av.open(path) as again:
            packets = [packet for packet in file.demux(audio=0) if packet.size]
            lead = next(again.decode(video=0)).time - float(packets[0].pts * packets[0].time_base)
            return b"".join(map(bytes, packets)), pytest.approx(lead, abs=0.002), len(file.streams.audio)

    source = limpet.deinterlace(data / "interlaced" / name, tmp_path / "a.mkv", method="bwdif", field_order=order)
    (sound, lead, tracks), after = heard(source.path), heard(tmp_path / "a.mkv")
    assert after == (sound, lead.expected, tracks) and len(limpet.Video(tmp_path / "a.mkv")) == len(source)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({}, "does not look interlaced"),
        ({"method": "magic"}, "choose one of best"),
        ({"field_order": "tff"}, "would be replaced"),
    ],
)
def test_a_bad_request_is_refused_and_loses_nothing(tmp_path, options, problem):
    path = encode(tmp_path / "a.mp4", glide(8))
    before = path.read_bytes()
    with pytest.raises(limpet.LimpetError, match=problem):
        limpet.deinterlace(path, path, **options)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("seed", range(4))
def test_a_sharp_edge_that_creeps_is_not_a_comb(seed):
    reach = Reach(rate=500, seed=seed)
    runs = [[reach[start + n][..., 0] for n in range(3)] for start in range(0, 700, 140)]
    assert {judge(runs[turn:] + runs[:turn], None) for turn in range(5)} == {"progressive"}
