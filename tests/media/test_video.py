import os
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from media.clips import CODECS, encode, flat, noise
from PIL import Image

from vidseq.errors import VidseqError
from vidseq.media.frames import MediaInfo, probe, read_frames
from vidseq.media.timing import ordered_times
from vidseq.media.write import write_video

ORANGE = (200, 90, 30)
EXACT = {"codec": "libx264rgb", "layout": "rgb24", "options": {"qp": "0"}}


def pictures(path, side=None, **options):
    return np.stack([frame.rgb(side) for frame in read_frames(path, **options)])


def distance(picture, expected):
    return np.abs(picture.astype(int) - expected).max()


@pytest.mark.parametrize("suffix", [".mkv", ".avi", ".mp4"])
@pytest.mark.parametrize("shape", [(5, 21, 33), (1, 1, 1)])
def test_lossless_video_returns_its_pixels(tmp_path, suffix, shape):
    path, frames = tmp_path / f"a{suffix}", noise(*shape)
    write_video(path, iter(frames), 30000 / 1001, lossless=True)
    assert np.array_equal(pictures(path), frames)
    assert probe(path) == MediaInfo(shape[2], shape[1], pytest.approx(29.97, abs=0.4), shape[0])


def test_default_video_is_playable_and_keeps_its_colour(tmp_path):
    write_video(tmp_path / "a.mp4", [flat(ORANGE, 21, 33)] * 3, 10)
    with av.open(str(tmp_path / "a.mp4")) as container:
        codec = container.streams[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    assert probe(tmp_path / "a.mp4") == MediaInfo(34, 22, 10, 3)
    assert distance(pictures(tmp_path / "a.mp4"), ORANGE) <= 3


def test_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(ValueError, match="frame 1"):
        write_video(tmp_path / "a.mkv", [flat(0), flat(0, 8, 8)], 25)
    with pytest.raises(VidseqError, match="cannot be written"):
        write_video(tmp_path / "absent" / "a.mp4", [flat(0)], 25)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["-a.mkv", "100%d.mkv", "concat:a b.MKV", "犬.mkv"])
def test_odd_names(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video(Path(name), noise(2), 25, lossless=True)
    assert len(pictures(Path(name))) == 2


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirror", [False, True])
def test_rotation_and_mirroring(tmp_path, turns, mirror):
    frames = noise(1)
    path = encode(tmp_path / "a.mp4", frames, setup=lambda s: s.set_display_rotation(90 * turns, hflip=mirror), **EXACT)
    expected = np.rot90(frames[0], turns)[:, :: -1 if mirror else 1]
    frame = next(read_frames(path))
    assert np.array_equal(frame.rgb(), expected)
    assert frame.rgb().flags.c_contiguous
    assert (probe(path).height, probe(path).width) == expected.shape[:2]
    assert frame.rgb(24).shape == ((32, 24, 3) if turns % 2 else (24, 32, 3))


def test_pixels_become_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert pictures(encode(tmp_path / "a.mp4", noise(1), setup=widen)).shape == (1, 48, 96, 3)


def test_shrinking_averages_and_never_enlarges(tmp_path):
    picture = noise(1)[0]
    frame = next(read_frames(encode(tmp_path / "a.mp4", [picture], **EXACT)))
    assert distance(frame.rgb(12), picture.reshape(12, 4, 16, 4, 3).mean((1, 3))) <= 2
    assert np.array_equal(frame.rgb(1000), picture)


def yuv_frame(rgb, red, blue, full=False):
    """A flat 10-bit frame of R'G'B' in 0..1, for a matrix with these weights of red and blue."""
    y = np.dot(rgb, [red, 1 - red - blue, blue])
    chroma = np.array([(rgb[2] - y) / (2 - 2 * blue), (rgb[0] - y) / (2 - 2 * red)])
    codes = [1023 * y, *(512 + 1023 * chroma)] if full else [64 + 876 * y, *(512 + 896 * chroma)]
    frame = av.VideoFrame(64, 48, "yuv420p10le")
    for plane, code in zip(frame.planes, codes, strict=True):
        plane.update(np.full(plane.buffer_size // 2, round(code), "<u2").tobytes())
    return frame


def tagged(path, frame, **tags):
    def setup(stream):
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)

    return encode(path, [frame], layout=frame.format.name, setup=setup, options={"qp": "0"})


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(("matrix", "weights"), [(1, (0.2126, 0.0722)), (6, (0.299, 0.114))])
@pytest.mark.parametrize("side", [None, 24])
def test_range_and_matrix(tmp_path, full, matrix, weights, side):
    frame = yuv_frame(np.divide(ORANGE, 255), *weights, full)
    path = tagged(tmp_path / "a.mp4", frame, colorspace=matrix, color_range=2 if full else 1)
    assert distance(pictures(path, side), ORANGE) <= 2
    read = next(read_frames(path))
    assert distance(read.luma(side), np.dot(ORANGE, [weights[0], 1 - sum(weights), weights[1]])) <= 1
    assert distance(read.rgb(side), ORANGE) <= 2  # taking the luma leaves the frame's colour tags alone


@pytest.mark.parametrize("options", [{}, {"x264opts": "interlaced=1"}])
@pytest.mark.parametrize("side", [None, 24])
def test_luma_is_the_picture_in_grey(tmp_path, options, side):
    grey = noise(1)[0][..., :1].repeat(3, 2)
    path = encode(tmp_path / "a.mp4", [grey], setup=lambda s: s.set_display_rotation(90, hflip=True), options=options)
    frame = next(read_frames(path))
    assert distance(frame.luma(side), frame.rgb(side)[..., 1]) <= 2
    assert next(read_frames(encode(tmp_path / "rgb.mp4", [grey], **EXACT))).luma() is None


# BT.2408 gives the signal levels of an 18% grey card and of diffuse white.
@pytest.mark.parametrize(
    ("transfer", "signal", "expected"), [(16, 0.38, 108), (16, 0.58, 226), (18, 0.38, 108), (18, 0.75, 226)]
)
def test_hdr_reference_levels(tmp_path, transfer, signal, expected):
    frame = yuv_frame([signal] * 3, 0.2627, 0.0593)
    path = tagged(tmp_path / "a.mp4", frame, colorspace=9, color_primaries=9, color_trc=transfer)
    assert distance(pictures(path), expected) <= 3


@pytest.mark.parametrize("side", [None, 24])
def test_hdr_keeps_colour(tmp_path, side):
    colour = np.array([170, 110, 70])
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    power = (to_bt2020 @ (colour / 255) ** 2.4 * 203 / 10000) ** (2610 / 16384)
    frame = yuv_frame(((107 + 2413 * power) / (128 + 2392 * power)) ** (2523 / 32), 0.2627, 0.0593)
    path = tagged(tmp_path / "a.mp4", frame, colorspace=9, color_primaries=9, color_trc=16)
    assert distance(pictures(path, side), colour) <= 3


def test_interlaced_video_has_no_comb(tmp_path):
    combed = flat(220)
    combed[1::2] = 30
    path = encode(tmp_path / "a.mp4", [combed] * 2, options={"x264-params": "tff=1", "qp": "4"})
    assert pictures(path).shape == (2, 48, 64, 3)
    assert distance(pictures(path), 220) <= 4


def test_size_and_clock_change_in_mid_stream(tmp_path):
    parts = [encode(tmp_path / f"{side}.ts", [flat(ORANGE, side, 64)] * 30) for side in (48, 32)]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert pictures(tmp_path / "a.ts").shape == (60, 48, 64, 3)
    assert [frame.seconds for frame in read_frames(tmp_path / "a.ts")] == pytest.approx(np.arange(60) / 25)


def test_recording_that_starts_between_key_frames(tmp_path):
    data = encode(tmp_path / "a.ts", noise(40)).read_bytes()
    (tmp_path / "a.ts").write_bytes(data[len(data) // 188 // 8 * 188 :])
    assert len(pictures(tmp_path / "a.ts")) == 30


def test_cover_art_is_not_the_video(tmp_path):
    cover = tmp_path / "cover.png"
    Image.fromarray(flat(0, 8, 8)).save(cover)

    def attach(stream):
        stream.container.add_attachment("cover.png", "image/png", cover.read_bytes())

    assert pictures(encode(tmp_path / "a.mkv", noise(3), setup=attach)).shape == (3, 48, 64, 3)


@pytest.mark.parametrize("suffix", CODECS)
def test_variable_rate_has_true_times(tmp_path, suffix):
    times = [0.04 * n for n in (0, 1, 2, 3, 10, 11, 12, 30, 31, 50)]
    path = encode(tmp_path / f"a{suffix}", noise(10), times=times, options={"bf": "0"})
    assert [frame.seconds for frame in read_frames(path)] == pytest.approx(times)
    assert probe(path).rate == pytest.approx(4.5, rel=0.1)


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".webm"])
def test_sound_may_outlast_the_picture(tmp_path, suffix):
    path = encode(tmp_path / f"a{suffix}", noise(10), sound=3)
    assert len(pictures(path)) == probe(path).frames == 10


def test_edit_list_hides_frames(tmp_path):
    path = encode(tmp_path / "a.mp4", noise(20), times=[(n - 5) / 25 for n in range(20)])
    assert [frame.seconds for frame in read_frames(path)] == pytest.approx(np.arange(15) / 25)


@pytest.mark.parametrize("claimed", [3, 500])
def test_wrong_header_count_and_metadata(tmp_path, claimed):
    data = bytearray(encode(tmp_path / "a.avi", noise(10)).read_bytes().replace(b"Lavf", b"\xff\xfe\xe9\xe9"))
    length = data.index(b"strh") + 40
    data[length : length + 4] = claimed.to_bytes(4, "little")
    (tmp_path / "a.avi").write_bytes(data)
    assert len(pictures(tmp_path / "a.avi")) == probe(tmp_path / "a.avi").frames == 10


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [([1, 4, 2, 3], [1, 2, 3, 4]), ([None, None, 5, None], [0, 1, 5, 6]), ([0, 1, 1, 2], [0, 1, 1.5, 2])],
)
def test_times_rise_and_frames_keep_their_order(stamps, expected):
    timed = ordered_times(zip(stamps, "abcd", strict=True), 1)
    assert list(timed) == list(zip(expected, "abcd", strict=True))


@pytest.mark.parametrize("suffix", CODECS)
def test_seeking_gives_the_same_frames(tmp_path, suffix):
    path = encode(tmp_path / f"a{suffix}", noise(35))
    whole = list(read_frames(path))
    for seconds, key in [(0.2, 0), (0.79, 10), (0.8, 20), (1.0, 20), (99, 30)]:
        rest = list(read_frames(path, seek_seconds=seconds, threads=2))
        start = rest[0].index
        assert start == key or (suffix == ".ts" and start < key)
        assert [frame.seconds for frame in rest] == pytest.approx([frame.seconds for frame in whole[start:]])
        assert np.array_equal(rest[0].rgb(), whole[start].rgb())


def test_rgb_is_the_same_from_any_thread_after_the_end(tmp_path):
    path = tagged(tmp_path / "a.mp4", yuv_frame([0.5, 0.4, 0.2], 0.26, 0.06), colorspace=9, color_trc=16)
    frames = [*read_frames(path), *read_frames(encode(tmp_path / "b.mp4", noise(3)))]
    jobs = [(frame, side, frame.rgb(side)) for frame in frames for side in (None, 20, 31)]
    with ThreadPoolExecutor(4) as pool:
        same = pool.map(lambda job: np.array_equal(job[0].rgb(job[1]), job[2]), [j for j in jobs for _ in range(20)])
        assert all(same)


def test_a_caller_may_change_the_array(tmp_path):
    frame = next(read_frames(encode(tmp_path / "a.mov", [flat(9)], codec="png", layout="rgb24")))
    frame.rgb()[:] = 0
    assert frame.rgb().min() == 9


@pytest.mark.skipif("VIDSEQ_TEST_DATA" not in os.environ, reason="VIDSEQ_TEST_DATA names no real data")
@pytest.mark.parametrize(
    ("folder", "every"), [("video-formats", 1), ("ucf-original", 2), ("ucf10", 100), ("msvd/video", 10)]
)
def test_real_files_raise_no_alarm(folder, every, capfd):
    files = sorted(Path(os.environ["VIDSEQ_TEST_DATA"], folder).rglob("*.*"))
    videos = [path for path in files if path.suffix != ".txt"][::every]
    assert videos
    for path in videos:
        info, frames = probe(path), list(read_frames(path))
        assert frames[-1].rgb().shape == (info.height, info.width, 3), path
        assert len(frames) == pytest.approx(info.frames, abs=2), path
        assert frames[-1].seconds * info.rate == pytest.approx(len(frames) - 1, abs=2), path
    assert capfd.readouterr().err == ""
