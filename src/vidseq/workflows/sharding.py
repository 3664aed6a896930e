"""`--shard I/N`."""

import re
from collections.abc import Sequence

from vidseq.datasets.item import Item
from vidseq.errors import VidseqError


def parse_shard(shard: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", shard)
    if not match or int(match[1]) >= int(match[2]):
        raise VidseqError(f"--shard {shard}: write I/N with I from 0 to N - 1, such as 0/4.")
    return int(match[1]), int(match[2])


def shard_of(items: Sequence[Item], shard: str) -> list[Item]:
    """Every N-th source in order of name. The segments of one file go to one shard."""
    index, count = parse_shard(shard)
    sources = dict.fromkeys(item.path or item.id for item in sorted(items, key=lambda item: item.id))
    mine = set(list(sources)[index::count])
    return [item for item in items if (item.path or item.id) in mine]
