"""Decodes the main video stream of a file through PyAV, and notices when frames are lost."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from vidseq.errors import UnreadableError
from vidseq.media.container import open_container
from vidseq.media.source import MAX_PIXELS, check_pixels
from vidseq.media.structure import find_fault

Stamped = tuple[float | None, av.VideoFrame]

_FALLBACK_RATE = 25.0


def decode(path: Path, threads: int, seek_tick: int | None = None) -> Iterator[Stamped]:
    """Yield at least one frame with its timestamp, and raise at the first that is lost or damaged.

    With several threads, FFmpeg drops some marks of damage and PyAV swallows some errors. So a threaded
    decoder is made to give up at the slightest doubt, and a single thread then takes over and judges.
    """
    count = 0
    if threads > 1:
        with suppress(UnreadableError), open_video(path, threads) as video:
            for stamped in video.frames(seek_tick):
                count += 1
                yield stamped
            if count >= video.frames_due:
                return
    with open_video(path) as video:
        yield from islice(video.frames(seek_tick), count, None)


@contextmanager
def open_video(path: Path, threads: int = 1) -> Iterator["Video"]:
    with open_container(path, "a video") as container:
        yield Video(path, container, threads)


class Video:
    """One pass over the main video stream of an open file. Times are seconds on the file's clock."""

    def __init__(self, path: Path, container: InputContainer, threads: int) -> None:
        self.path, self.container = path, container
        streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
        if not streams:
            lack = "sound only, with no video" if container.streams.audio else "not a video: no picture in it"
            raise UnreadableError(path, find_fault(path) or lack)
        self.stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
        self.codec = self.stream.codec_context
        if self.codec is None:
            raise UnreadableError(path, find_fault(path) or "its video codec is not supported")
        check_pixels(path, (self.codec.width, self.codec.height))
        doubt = {"err_detect": "+explode"} if threads > 1 else {}
        self.codec.options = {"max_pixels": str(MAX_PIXELS), **doubt}
        # Slice threads would switch off the check that finds missing parts of a frame.
        self.codec.thread_type, self.codec.thread_count = "FRAME", threads
        self.tick = float(self.stream.time_base or 1)
        self.declared_rate = float(self.stream.average_rate or self.stream.guessed_rate or _FALLBACK_RATE)
        self.frames_due = 0  # an upper bound: intact files can have packets that give no frame

    def declared_seconds(self) -> float:
        return (self.stream.duration or 0) * self.tick or (self.container.duration or 0) / av.time_base

    def packet_times(self) -> Iterator[float | None]:
        """Timestamps without decoding, as far as the file can be read."""
        with suppress(av.FFmpegError):
            yield from (self._time(packet) for packet in self._packets() if not packet.is_discard)

    def find_seek_tick(self, time: float, origin: float) -> int | None:
        """Where to seek for a key frame at or before `time`, or None if only the start will do."""
        margin = 0.0
        with suppress(av.FFmpegError, OverflowError):
            while time - margin > origin:
                tick = round((time - margin) / self.tick)
                # Formats without an index land anywhere, and MP4 seeks by decoding time.
                key = next(self._packets(tick), None)
                if key is not None and (stamp := self._time(key)) is not None and stamp <= time + 1e-6:
                    return tick if stamp > origin else None
                margin = max(2 * margin, 0.25)
        return None

    def frames(self, seek_tick: int | None = None) -> Iterator[Stamped]:
        # The AVI demuxer skips a hole in silence, but the index says how many packets there were.
        indexed = len(self.stream.index_entries) if self.container.format.name == "avi" else 0
        # MPEG-TS also marks the joints of intact files that were strung together, so its decoder judges.
        marks_damage = self.container.format.name != "mpegts"
        count, packets, keyed, start = 0, 0, False, -math.inf
        try:
            for packet in chain(self._packets(seek_tick), [None]):
                if packet is not None:
                    packets += 1
                    if packet.is_keyframe and not keyed:
                        keyed, start = True, self._time(packet) or 0.0
                    # Frames shown before the first key frame depend on data that the file never had.
                    self.frames_due += not packet.is_discard and (self._time(packet) or 0.0) >= start
                broken = keyed and marks_damage and packet is not None and packet.is_corrupt
                for frame in self._decode(None if broken else packet, strict=keyed):
                    if frame.is_corrupt:
                        raise self._damage(count)
                    count += 1
                    yield self._time(frame), frame
                if broken:
                    raise self._damage(count)
        except av.FFmpegError:
            raise self._damage(count) from None
        if not count:
            raise self._damage(count)
        if seek_tick is None and packets < indexed:
            raise UnreadableError(self.path, f"damaged: {indexed - packets} of {indexed} frames are missing")

    def _packets(self, seek_tick: int | None = None) -> Iterator[av.Packet]:
        # An empty packet would tell the decoder that the stream has ended.
        packets = (packet for packet in self.container.demux(self.stream) if packet.size)
        if seek_tick is None:
            return packets
        self.container.seek(seek_tick, stream=self.stream)
        return dropwhile(lambda packet: not packet.is_keyframe, packets)

    def _decode(self, packet: av.Packet | None, strict: bool) -> list[av.VideoFrame]:
        try:
            return self.codec.decode(packet)
        except av.InvalidDataError:
            if strict:
                raise
            return []  # a broadcast recording starts between key frames

    def _time(self, unit: av.Packet | av.VideoFrame) -> float | None:
        ticks = unit.dts if unit.pts is None else unit.pts
        return None if ticks is None else ticks * self.tick

    def _damage(self, count: int) -> UnreadableError:
        if count:
            reason = f"damaged: undecodable data after {count} frames"
        elif self.codec.width:
            reason = "damaged: no frame can be decoded"
        else:  # FFmpeg forgets a size that it refuses
            reason = f"too many pixels (over {MAX_PIXELS // 10**6} megapixels), or a damaged header"
        return UnreadableError(self.path, find_fault(self.path) or reason)
