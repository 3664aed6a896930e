import numpy as np
import pytest
from media.clips import encode, noise, overwrite, tone

from vidseq.errors import UnreadableError
from vidseq.media.sound import NoSoundError, log_mel, read_sound


@pytest.mark.parametrize("layout", ["mono", "stereo", "5.1"])
@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.flac", "flac")])
def test_samples_are_mono_at_the_asked_rate(tmp_path, name, codec, layout):
    samples = np.concatenate(list(read_sound(tone(tmp_path / name, codec, 1.5, layout=layout), 8000)))
    assert (samples.shape, samples.dtype) == ((12000,), np.float32)
    assert np.abs(samples - 0.5 * np.sin(np.arange(12000) * np.pi / 4))[50:-50].max() < 0.01


def test_sound_of_a_video(tmp_path):
    samples = np.concatenate(list(read_sound(encode(tmp_path / "a.mp4", noise(3), sound=1))))
    assert len(samples) == pytest.approx(16000, abs=400)
    with pytest.raises(NoSoundError):
        log_mel(encode(tmp_path / "b.mp4", noise(3)))


def test_cut_wav(tmp_path):
    path = tone(tmp_path / "a.wav")
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(UnreadableError, match="cut short"):
        log_mel(path)


def test_tag_after_an_mp3_is_not_damage(tmp_path):
    path = tone(tmp_path / "a.mp3", "mp3")
    path.write_bytes(path.read_bytes() + b"LYRICSBEGIN" + b"la " * 200)
    assert len(log_mel(path)[0]) == pytest.approx(101, abs=5)


def test_undecodable_sound_in_the_middle(tmp_path):
    path = tone(tmp_path / "a.m4a", "aac")
    overwrite(path, 3000, 4000, 0x55)
    with pytest.raises(UnreadableError, match="damaged"):
        log_mel(path)


def test_log_mel_of_a_tone_has_no_seams(tmp_path):
    mel, times = log_mel(tone(tmp_path / "a.wav", seconds=2.5, rate=16000))
    assert (mel.shape, mel.dtype) == ((251, 64), np.float32)
    assert times == pytest.approx(np.arange(251) / 100)
    assert set(mel.argmax(axis=1)) == {22}  # 1 kHz is 1,000 mel, and the bands are 43.7 mel apart
    assert np.ptp(mel[2:-2], axis=0).max() < 0.01


def test_shortest_sound_has_a_frame(tmp_path):
    assert log_mel(tone(tmp_path / "a.wav", seconds=0.005, rate=16000))[0].shape == (1, 64)
