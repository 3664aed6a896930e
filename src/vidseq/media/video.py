"""Decodes a video file through PyAV, and notices when frames are lost."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from vidseq.errors import UnreadableError
from vidseq.media.container import open_container
from vidseq.media.pixels import Geometry, Picture
from vidseq.media.source import MAX_PIXELS, Frame, MediaInfo, check_pixels
from vidseq.media.structure import find_fault
from vidseq.media.timing import average_rate, ordered_times

_FALLBACK_RATE = 25.0
_SAMPLE_PACKETS = 1000  # enough to tell whether the header's rate can be believed


def probe_video(path: Path) -> MediaInfo:
    with _opened(path) as video:
        first = next(video.decode(video.packets()))
        width, height = video.geometry(first).size
    with _opened(path) as video:
        return MediaInfo(width, height, *video.rate_and_count())


def read_video(path: Path, threads: int, keep_partial: bool, seek_seconds: float) -> Iterator[Frame]:
    with _opened(path, threads) as video:
        if not keep_partial and (fault := find_fault(path)):
            raise UnreadableError(path, fault)
        frames = video.timed(video.packets(), keep_partial)
        origin, first = next(frames)
        geometry = video.geometry(first)
        if seek_seconds <= 0:
            for index, (time, frame) in enumerate(chain([(origin, first)], frames)):
                yield Frame(index, time - origin, geometry.size, Picture(path, frame, geometry).render)
    if seek_seconds > 0:
        rate = probe_video(path).rate
        with _opened(path, threads) as video:
            packets = video.packets_from(origin + seek_seconds, origin)
            if packets is None:
                yield from read_video(path, threads, keep_partial, 0.0)
                return
            start = None
            for count, (time, frame) in enumerate(video.timed(packets, keep_partial, may_be_empty=True)):
                start = round((time - origin) * rate) if start is None else start
                picture = Picture(path, frame, geometry)
                yield Frame(start + count, time - origin, geometry.size, picture.render)
    if not keep_partial and (fault := find_fault(path, thorough=True)):
        raise UnreadableError(path, fault)


@contextmanager
def _opened(path: Path, threads: int = 1) -> Iterator["_Video"]:
    with open_container(path, "a video") as container:
        yield _Video(path, container, threads)


class _Video:
    """The main video stream of an open file."""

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
        self.codec.options = {"max_pixels": str(MAX_PIXELS)}
        self.codec.thread_type = "AUTO"
        self.codec.thread_count = max(1, threads)
        self.tick = float(self.stream.time_base or 1)
        self.declared_rate = float(self.stream.average_rate or self.stream.guessed_rate or _FALLBACK_RATE)

    def geometry(self, first: av.VideoFrame) -> Geometry:
        geometry = Geometry.of(first, self.stream.sample_aspect_ratio)
        check_pixels(self.path, geometry.size)
        return geometry

    def packets(self) -> Iterator[av.Packet]:
        # An empty packet would tell the decoder that the stream has ended.
        return (packet for packet in self.container.demux(self.stream) if packet.size)

    def packets_from(self, time: float, origin: float) -> Iterator[av.Packet] | None:
        """Packets from a key frame at or before `time`, or None if only the start of the file will do."""
        margin = 0.0
        while time - margin > origin:
            try:
                self.container.seek(round((time - margin) / self.tick), stream=self.stream)
                packets = self.packets()
                key = next((packet for packet in packets if packet.is_keyframe), None)
            except (av.FFmpegError, OverflowError):
                return None
            # Formats without an index land anywhere, and MP4 seeks by decoding time.
            if key is not None and (stamp := self._time(key)) is not None and stamp <= time + 1e-6:
                return chain([key], packets)
            margin = max(2 * margin, 0.25)
        return None

    def decode(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        """Yield at least one frame, and raise at the first that is lost or damaged."""
        count, keyed = 0, False
        try:
            for packet in chain(packets, [None]):
                if packet is not None:
                    keyed = keyed or packet.is_keyframe
                    if keyed and packet.is_corrupt:
                        yield from (frame for frame in self.codec.decode(None) if not frame.is_corrupt)
                        raise self._damage(count)
                try:
                    frames = self.codec.decode(packet)
                except av.InvalidDataError:
                    if keyed:
                        raise
                    continue  # a broadcast recording starts between key frames
                for frame in frames:
                    if frame.is_corrupt:
                        raise self._damage(count)
                    count += 1
                    yield frame
        except av.FFmpegError:
            raise self._damage(count) from None
        if not count:
            raise self._damage(count)

    def timed(
        self, packets: Iterator[av.Packet], keep_partial: bool, may_be_empty: bool = False
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        def stamped() -> Iterator[tuple[float | None, av.VideoFrame]]:
            may_end = may_be_empty
            try:
                for frame in self.decode(packets):
                    may_end = True
                    yield self._time(frame), frame
            except UnreadableError:
                if not (keep_partial and may_end):
                    raise

        return ordered_times(stamped(), 1 / self.declared_rate)

    def rate_and_count(self) -> tuple[float, int]:
        """Measure the first packets, and the rest too if these contradict the header."""
        times = (time for time, _ in ordered_times(self._stamps(), 1 / self.declared_rate))
        sample = list(islice(times, _SAMPLE_PACKETS)) or [0.0]
        count, last = len(sample), sample[-1]
        rate = average_rate(count, last - sample[0], self.declared_rate)
        if count == _SAMPLE_PACKETS and rate == self.declared_rate:
            seconds = (self.stream.duration or 0) * self.tick or (self.container.duration or 0) / av.time_base
            if seconds * rate >= count:
                return rate, round(seconds * rate)
        for time in times:
            count, last = count + 1, time
        return average_rate(count, last - sample[0], self.declared_rate), count

    def _stamps(self) -> Iterator[tuple[float | None, None]]:
        try:
            yield from ((self._time(packet), None) for packet in self.packets() if not packet.is_discard)
        except av.FFmpegError:
            return  # reporting damage is left to the reader

    def _time(self, unit: av.Packet | av.VideoFrame) -> float | None:
        ticks = unit.dts if unit.pts is None else unit.pts
        return None if ticks is None else ticks * self.tick

    def _damage(self, count: int) -> UnreadableError:
        what = f"undecodable data after {count} frames" if count else "no frame can be decoded"
        return UnreadableError(self.path, find_fault(self.path) or f"damaged: {what}")
