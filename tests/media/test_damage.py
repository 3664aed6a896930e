import os
import socket
import struct

import numpy as np
import pytest
from media.clips import encode, noise, overwrite, packet_spans, tone

from vidseq.errors import UnreadableError
from vidseq.media.frames import probe, read_frames
from vidseq.media.sound import read_sound

KINDS = [
    (".mp4", {"movflags": "faststart"}),
    (".mp4", {"movflags": "frag_keyframe+empty_moov"}),
    (".avi", {}),
    (".mkv", {}),
    (".webm", {}),
    (".webm", {"live": "1"}),
]


@pytest.fixture(autouse=True)
def no_noise(capfd):
    yield
    assert capfd.readouterr().err == ""


def reason(path, **options):
    with pytest.raises(UnreadableError) as caught:
        list(read_frames(path, **options))
    assert caught.value.path == path
    return caught.value.reason


@pytest.mark.parametrize(("suffix", "muxing"), KINDS)
def test_cut_file(tmp_path, suffix, muxing):
    path = encode(tmp_path / f"a{suffix}", noise(), muxing=muxing)
    whole, data, (start, end) = list(read_frames(path)), path.read_bytes(), packet_spans(path)[24]
    for length in (end, (start + end) // 2):  # between two frames, and inside one
        path.write_bytes(data[:length])
        for threads in (1, 4):
            assert "cut short" in reason(path, threads=threads)
            kept = list(read_frames(path, threads=threads, keep_partial=True))
            assert 20 <= len(kept) <= 25
            assert np.array_equal(kept[19].rgb(), whole[19].rgb())


def test_cut_mp4_that_lost_its_header(tmp_path):
    path = encode(tmp_path / "a.mp4", noise())
    path.write_bytes(path.read_bytes()[:5000])
    assert "cut short" in reason(path, keep_partial=True)


@pytest.mark.parametrize(("suffix", "muxing"), KINDS)
def test_trailing_bytes_are_harmless(tmp_path, suffix, muxing):
    path = encode(tmp_path / f"a{suffix}", noise(5), muxing=muxing)
    path.write_bytes(path.read_bytes() + bytes(100))
    assert len(list(read_frames(path))) == 5


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".webm"])
@pytest.mark.parametrize("packet", [14, 28])
def test_undecodable_frame(tmp_path, suffix, packet):
    path = encode(tmp_path / f"a{suffix}", noise())
    overwrite(path, *packet_spans(path)[packet], 0x55)
    for threads in (1, 4):
        assert "damaged" in reason(path, threads=threads)
        assert 10 <= len(list(read_frames(path, threads=threads, keep_partial=True))) < 30


@pytest.mark.parametrize("suffix", [".avi", ".mkv"])
def test_hole_that_the_demuxer_skips(tmp_path, suffix):
    path = encode(tmp_path / f"a{suffix}", noise(), codec="mjpeg", layout="yuvj420p")
    spans = packet_spans(path)
    overwrite(path, spans[10][1], spans[15][1], 0)
    assert "damaged" in reason(path)


@pytest.mark.parametrize(("suffix", "muxing"), KINDS)
def test_random_damage_raises_nothing_else(tmp_path, suffix, muxing):
    path = encode(tmp_path / f"a{suffix}", noise(6, 16, 16), muxing=muxing, sound=0.05)
    data, random = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for _ in range(int(os.environ.get("VIDSEQ_TEST_ROUNDS", 10))):
        damaged = data.copy()
        damaged[random.integers(0, min(len(data), 1500), 4)] = random.integers(0, 256, 4)
        damaged.tofile(path)
        for read in (probe, lambda p: [f.rgb(8) for f in read_frames(p)], lambda p: list(read_sound(p))):
            try:
                read(path)
            except UnreadableError as error:
                assert error.reason


def test_files_that_hold_no_video(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.avi").write_text("Not found\n" * 100)
    (tmp_path / "folder").mkdir()
    tone(tmp_path / "sound.mp4", "aac")
    expected = {"empty.mp4": "empty", "text.avi": "not a video", "sound.mp4": "sound only"}
    for name, words in (expected | {"absent.mp4": "missing", "folder": "no images"}).items():
        assert words in reason(tmp_path / name, keep_partial=True)
        with pytest.raises(UnreadableError, match=words):
            probe(tmp_path / name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "a.mp4")
    assert "not an ordinary file" in reason(tmp_path / "a.mp4")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")  # pytest resets the filters
def test_too_many_pixels(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W15000 H15000 F25:1 C420jpeg\nFRAME\n")
    data = bytearray(encode(tmp_path / "a.avi", noise(1), codec="ffv1").read_bytes())
    struct.pack_into("<ii", data, data.index(b"strf") + 12, 15000, 15000)
    (tmp_path / "a.avi").write_bytes(data)
    (tmp_path / "a.ppm").write_bytes(b"P6 15000 15000 255\n0")
    (tmp_path / "b.ppm").write_bytes(b"P6 90000 90000 255\n0")
    for path in tmp_path.iterdir():
        assert "too many pixels" in reason(path)


@pytest.mark.parametrize("suffix", [".mp4", ".m3u8"])
@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:{port}/b.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nb.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile b.ts\n",
        "v=0\no=- 0 0 IN IP4 127.0.0.1\ns=a\nc=IN IP4 127.0.0.1\nt=0 0\nm=video {port} RTP/AVP 32\n",
    ],
)
def test_playlists_are_not_followed(tmp_path, text, suffix):
    encode(tmp_path / "b.ts", noise(3))
    path = tmp_path / f"a{suffix}"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        path.write_text(text.format(port=listener.getsockname()[1]))
        assert "not a video" in reason(path)
        with pytest.raises(UnreadableError, match="not a sound"):
            list(read_sound(path))
        with pytest.raises(BlockingIOError):
            listener.accept()
