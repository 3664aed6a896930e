"""Sound from a sound file or a video's track, as samples or as a log-mel spectrogram."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.lib.stride_tricks import sliding_window_view

from vidseq.errors import UnreadableError
from vidseq.media.container import open_container
from vidseq.media.structure import find_fault

MEL_BANDS = 64
_RATE, _WINDOW, _HOP, _FFT = 16000, 400, 160, 512
_FLOOR = 1e-6  # keeps the logarithm of silence finite


class NoSoundError(UnreadableError):
    """The file is in order but has no sound track."""

    absent_stream = True


def read_sound(path: Path, rate: int = 16000) -> Iterator[np.ndarray]:
    """Yield float32 blocks of about a second: the mean of the channels, at `rate` samples a second."""
    with open_container(path, "a sound or video file") as container:
        if fault := find_fault(path):
            raise UnreadableError(path, fault)
        stream = container.streams.best("audio")
        if not container.streams.audio:
            raise NoSoundError(path, "it has no sound track")
        if not isinstance(stream, av.AudioStream) or stream.codec_context is None:
            raise UnreadableError(path, "its sound codec is not supported")
        samples = 0
        try:
            for frame in _resampled(_decoded(container, stream), rate):
                samples += frame.samples
                yield frame.to_ndarray().reshape(frame.samples, -1).mean(axis=1)
        except (av.FFmpegError, ValueError):
            raise UnreadableError(path, f"damaged: undecodable sound after {samples / rate:.0f} s") from None
    if not samples:
        raise UnreadableError(path, "its sound track is empty")
    if fault := find_fault(path, thorough=True):
        raise UnreadableError(path, fault)


def log_mel(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """(T, 64) float32 natural logarithms of mel power, and (T,) seconds at the centres of the windows.

    Hann windows of 25 ms are centred on 0, 10, 20 ms and so on, with silence beyond both ends, so that
    even the shortest sound has a frame. The bands are triangles from 0 to 8 kHz on the HTK mel scale.
    """
    taper, bands = np.hanning(_WINDOW + 1)[:-1].astype(np.float32), _mel_bands()
    silence = np.zeros(_WINDOW // 2, np.float32)
    pending, parts = silence, []
    for block in chain(read_sound(path, _RATE), [silence]):
        pending = np.concatenate([pending, block])
        if len(pending) >= _WINDOW:
            windows = sliding_window_view(pending, _WINDOW)[::_HOP]
            power = np.abs(np.fft.rfft(windows * taper, _FFT)) ** 2
            parts.append(np.log(power @ bands + _FLOOR))
            pending = pending[len(windows) * _HOP :]
    mel = np.concatenate(parts)
    if not np.isfinite(mel).all():
        raise UnreadableError(path, "damaged: some samples are not numbers")
    return mel, np.arange(len(mel)) * (_HOP / _RATE)


def _decoded(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    """Forgive bad packets at either end: tags around an MP3 and the edges of a recording look like that."""
    started, failure = False, None
    for packet in container.demux(stream):
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError as error:
            if stream.codec_context.name == "flac":  # its only sign of a cut
                raise
            failure = error if started else None
            continue
        if failure and frames and packet.size:
            raise failure
        started = started or bool(frames)
        yield from frames


def _resampled(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[av.AudioFrame]:
    # A resampler takes one kind of input, and broadcasts switch between stereo and surround.
    for _, run in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.rate)):
        # The channels are kept: FFmpeg's own float downmix is 3 dB louder than the same sound in mono.
        resampler = av.AudioResampler("flt", rate=rate, frame_size=rate)
        for frame in chain(run, [None]):
            yield from resampler.resample(frame)


def _mel_bands() -> np.ndarray:
    """(frequencies, bands) weights."""
    mels = np.linspace(0, 2595 * np.log10(1 + _RATE / 2 / 700), MEL_BANDS + 2)
    edges = 700 * (10 ** (mels / 2595) - 1)
    hertz = np.fft.rfftfreq(_FFT, 1 / _RATE)
    triangles = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)]
    return np.stack(triangles, axis=1).astype(np.float32)
