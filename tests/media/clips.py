"""Tiny media files, encoded as the tests run."""

from fractions import Fraction

import av
import numpy as np

CODECS = {".mp4": "libx264", ".avi": "mpeg4", ".mkv": "libx264", ".webm": "libvpx-vp9", ".ts": "libx264"}
_QUICK = {"g": "10", "sc_threshold": "1000000", "x264opts": "scenecut=0", "preset": "veryfast", "cpu-used": "8"}


def noise(count=30, height=48, width=64):
    return list(np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8))


def flat(colour, height=48, width=64):
    return np.full((height, width, 3), colour, np.uint8)


def encode(path, frames, *, codec=None, layout="yuv420p", times=None, sound=0.0, setup=None, options=(), muxing=()):
    """`times` are seconds (25 a second without), `sound` is a track's length, `setup` gets the stream."""
    frames = [av.VideoFrame.from_ndarray(f) if isinstance(f, np.ndarray) else f for f in frames]
    with av.open(f"file:{path}", "w", container_options=dict(muxing)) as container:
        stream = container.add_stream(codec or CODECS[path.suffix], 25, _QUICK | dict(options))
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = frames[0].width, frames[0].height, layout
        context.thread_count = 1
        tick = context.time_base = Fraction(1, 1000 if times else 25)
        if setup:
            setup(stream)
        if sound:
            add_tone(container, {".webm": "libopus", ".avi": "pcm_s16le"}.get(path.suffix, "aac"), sound)
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base = round(times[index] / tick) if times else index, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def add_tone(container, codec, seconds, layout="mono", rate=48000):
    """A 1 kHz sine of amplitude 0.5 in every channel."""
    stream = container.add_stream(codec, rate, layout=layout)
    wave = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(round(seconds * rate)) / rate)
    planes = np.tile(wave.astype(np.float32), (stream.codec_context.layout.nb_channels, 1))
    frame = av.AudioFrame.from_ndarray(planes, "fltp", layout)
    frame.rate, frame.pts = rate, 0
    container.mux(stream.encode(frame) + stream.encode(None))


def tone(path, codec="pcm_s16le", seconds=1.0, **options):
    with av.open(str(path), "w") as container:
        add_tone(container, codec, seconds, **options)
    return path


def packet_spans(path):
    """(start, end) of each video packet's bytes in the file."""
    data = path.read_bytes()
    with av.open(str(path)) as container:
        packets = [bytes(packet) for packet in container.demux(video=0) if packet.size]
    return [(data.index(packet), data.index(packet) + len(packet)) for packet in packets]


def overwrite(path, start, end, byte):
    data = bytearray(path.read_bytes())
    data[start:end] = bytes([byte]) * (end - start)
    path.write_bytes(data)
