"""Finds cuts and holes from the byte lengths that MP4, AVI, WAV and Matroska files declare.

FFmpeg reads a cut file to its end without complaint. Frame counts and durations cannot settle the matter,
as intact files get them wrong too, but a part that is declared longer than the file is proof.
"""

import os
import struct
from pathlib import Path
from typing import BinaryIO

_MP4_BOXES = {b"ftyp", b"moov", b"mdat", b"moof", b"free", b"skip", b"wide", b"styp", b"sidx"}
_EBML, _SEGMENT, _CLUSTER = 0x1A45DFA3, 0x18538067, 0x1F43B675
# A writer that cannot seek back leaves one of these in place of the length.
_RIFF_UNKNOWN = (range(0x7FFFF000, 0x80000100), range(0xFFFFFF00, 0x100000000))


class _HoleError(Exception):
    pass


def find_fault(path: Path, *, thorough: bool = False) -> str | None:
    """The reason why the file is incomplete, if it is. `thorough` visits every Matroska block."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            head = file.read(8)
            if head[4:] in _MP4_BOXES:
                declared = _mp4_end(file, size)
            elif head[:4] == b"RIFF":
                declared = _riff_end(file, size)
            elif head[:4] == _EBML.to_bytes(4):
                declared = _matroska_end(file, size, thorough)
            else:
                return None
    except _HoleError as hole:
        return f"damaged: unreadable data at byte {hole.args[0]:,}"
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    return f"cut short: it has {size:,} bytes of at least {declared:,}" if declared > size else None


def _mp4_end(file: BinaryIO, size: int) -> int:
    position = 0
    while position + 16 <= size:
        file.seek(position)
        length, kind, long_length = struct.unpack(">I4sQ", file.read(16))
        length = long_length if length == 1 else length
        # Length 0 means "to the end", and phones append trailers that are not boxes.
        if length < 8 or (position + length > size and kind not in _MP4_BOXES):
            break
        position += length
        if kind == b"moof" and position + 16 > size:
            return position + 16  # a fragment's table without its data
    return position


def _riff_end(file: BinaryIO, size: int) -> int:
    position = 0
    while position + 8 <= size:  # an AVI above 1 GB is a chain of RIFF chunks
        file.seek(position)
        kind, length = struct.unpack("<4sI", file.read(8))
        if kind != b"RIFF" or any(length in unknown for unknown in _RIFF_UNKNOWN):
            break
        position += 8 + length + length % 2
    return position if position > size + 9 else 0  # some writers count the header and padding too


def _matroska_end(file: BinaryIO, size: int, thorough: bool) -> int:
    position, segment_end = 0, None
    while position < (segment_end or size):
        file.seek(position)
        head = file.read(12)
        id_width = 9 - head[0].bit_length()
        length_width = 9 - head[id_width].bit_length() if id_width < len(head) else 1
        if id_width > 4 or length_width > 8:
            if segment_end is None:
                break  # a live recording declares no end, so this may be padding
            raise _HoleError(position)
        element, mask = int.from_bytes(head[:id_width]), (1 << 7 * length_width) - 1
        length = int.from_bytes(head[id_width : id_width + length_width]) & mask
        body = position + id_width + length_width
        if length == mask:  # unknown, so only its children can tell
            position = body
        elif element == _SEGMENT and length:
            position, segment_end = body, body + length
            if segment_end > size or not thorough:
                return segment_end
        elif segment_end and body + length > segment_end:
            raise _HoleError(position)
        else:
            position = body if element == _CLUSTER and thorough and body + length <= size else body + length
    return position
