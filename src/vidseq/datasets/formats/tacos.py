"""TACoS's `*.aligned.tsv`: start and end frame, four labels, then a column of sentences for each writer."""

from vidseq.datasets.cells import parse_number
from vidseq.datasets.listing import Listing, Row, Source, reading
from vidseq.datasets.table import split_cells
from vidseq.datasets.textfile import read_text

FRAME_RATE = 29.4  # of the MPII Cooking videos
SLOTS = ("activity", "tool", "object", "location")


def read(source: Source) -> Listing | None:
    rows = []
    for path in source.find(r".+\.aligned\.tsv"):
        video = path.name[: -len(".aligned.tsv")]
        starts: dict[int, float] = {}  # where each writer's next sentence begins
        segments = [(n, cells) for n, cells in split_cells(path, read_text(path), "\t") if any(cells)]
        writers = range(max((len(cells) for _, cells in segments), default=0) - 6)
        for line, cells in segments:
            with reading(path, line):
                if len(cells) < 3:
                    raise ValueError("the row is too short. Separate its frames, labels and sentences by tabs")
                start, end = (round(parse_number(cell) / FRAME_RATE, 3) for cell in cells[:2])
            cells += [""] * (6 + len(writers) - len(cells))
            slots = dict(zip(SLOTS, cells[2:6], strict=True))
            for writer in writers:
                starts.setdefault(writer, start)
                # A sentence stands on the last segment that it covers, and takes that segment's labels.
                if (sentence := cells[6 + writer].strip()) and starts[writer] < end:
                    row = Row(video, path, line, [f"{video}-cam-002"], captions=[sentence], slots=slots)
                    row.span, row.group = (starts.pop(writer), end), video
                    rows.append(row)
    notes = [f"Frame numbers were read at {FRAME_RATE} frames a second."]
    return Listing("TACoS", rows, notes=notes) if rows else None
