"""Gives the decoded frames of a video file their number, time and size."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import av

from vidseq.errors import UnreadableError
from vidseq.media.decoder import Stamped, Video, decode, open_video
from vidseq.media.pixels import Geometry, Picture
from vidseq.media.source import Frame, MediaInfo, check_pixels
from vidseq.media.structure import find_fault
from vidseq.media.timing import average_rate, ordered_times

_SAMPLE_PACKETS = 1000  # enough to tell whether the header's rate can be believed


def probe_video(path: Path) -> MediaInfo:
    with open_video(path) as video:
        width, height = _geometry(video, next(video.frames())[1]).size
    with open_video(path) as video:
        return MediaInfo(width, height, *_rate_and_count(video))


def read_video(path: Path, threads: int, keep_partial: bool, seek_seconds: float) -> Iterator[Frame]:
    with open_video(path) as video:
        if not keep_partial and (fault := find_fault(path)):
            raise UnreadableError(path, fault)
        step = 1 / video.declared_rate
        stamped = video.frames() if threads <= 1 or seek_seconds > 0 else decode(path, threads)
        timed = ordered_times(_readable(stamped) if keep_partial else stamped, step)
        origin, frame = next(timed)
        geometry, time, index = _geometry(video, frame), origin, 0
        if seek_seconds > 0:
            tick = video.find_seek_tick(origin + seek_seconds, origin)
            stamped = decode(path, threads, tick)
            timed = ordered_times(_readable(stamped, first_needed=False) if keep_partial else stamped, step)
            if (landing := next(timed, None)) is None:
                return
            time, frame = landing
            index = round((time - origin) * probe_video(path).rate)

        for number, (stamp, decoded) in enumerate(chain([(time, frame)], timed), index):
            picture = Picture(path, decoded, geometry)
            yield Frame(number, stamp - origin, geometry.size, picture.rgb, picture.luma)
    if not keep_partial and (fault := find_fault(path, thorough=True)):
        raise UnreadableError(path, fault)


def _readable(frames: Iterator[Stamped], first_needed: bool = True) -> Iterator[Stamped]:
    if first_needed:
        yield next(frames)
    try:
        yield from frames
    except UnreadableError:
        return


def _geometry(video: Video, first: av.VideoFrame) -> Geometry:
    geometry = Geometry.of(first, float(video.stream.sample_aspect_ratio or 1))
    check_pixels(video.path, geometry.size)
    return geometry


def _rate_and_count(video: Video) -> tuple[float, int]:
    """Measure the first packets, and the rest too if these contradict the header."""
    declared = video.declared_rate
    times = (time for time, _ in ordered_times(((time, None) for time in video.packet_times()), 1 / declared))
    sample = list(islice(times, _SAMPLE_PACKETS)) or [0.0]
    count, first, last = len(sample), sample[0], sample[-1]
    estimate = round(video.declared_seconds() * declared)
    if estimate > count == _SAMPLE_PACKETS and average_rate(count, last - first, declared) == declared:
        return declared, estimate
    for time in times:
        count, last = count + 1, time
    return average_rate(count, last - first, declared), count
