"""MSR-VTT's `videodatainfo` JSON. Clips cut from one address are one group."""

from vidseq.datasets.cells import parse_split
from vidseq.datasets.listing import Listing, Row, Source, reading


def read(source: Source) -> Listing | None:
    rows = []
    for path, document in source.documents(r".*videodatainfo.*\.json|msr-?vtt_data\.json", "videos", "sentences"):
        with reading(path):
            for video in document["videos"]:
                split = parse_split(video.get("split") or "")
                rows.append(Row(str(video["video_id"]), path, split=split, group=video.get("url")))
            for sentence in document["sentences"]:
                rows.append(Row(str(sentence["video_id"]), path, captions=[sentence["caption"].strip()]))
    return Listing("MSR-VTT", rows) if rows else None
