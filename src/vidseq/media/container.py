"""Opens a video or sound file with FFmpeg, so that nothing but that file is read."""

from pathlib import Path

import av
from av.container import InputContainer

from vidseq.errors import UnreadableError
from vidseq.media.source import MAX_PIXELS, check_file
from vidseq.media.structure import find_fault

# FFmpeg picks a demuxer by content. Those that follow references (hls, dash, concat, sdp, image2) are
# absent here, and the list is checked before a demuxer reads its header.
_DEMUXERS = (
    "asf,avi,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mov,mpeg,mpegts,mpegvideo,mxf,nut,ogg,rm,yuv4mpegpipe,"
    "aac,ac3,aiff,amr,au,caf,flac,mp3,w64,wav"
)


def open_container(path: Path, expected: str) -> InputContainer:
    """`expected` completes the reason "not ...", as in "a video"."""
    check_file(path)
    try:
        return av.open(
            f"file:{path.absolute()}",  # without the prefix, a name with a colon is a protocol
            container_options={"format_whitelist": _DEMUXERS, "protocol_whitelist": "file"},
            options={"max_pixels": str(MAX_PIXELS)},
        )
    except av.FFmpegError:
        reason = find_fault(path) or f"not {expected}, or its header is damaged or missing"
        raise UnreadableError(path, reason) from None
