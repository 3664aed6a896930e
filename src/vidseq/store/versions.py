"""Reading the JSON records that carry a format version."""

import json
from pathlib import Path
from typing import Any

from vidseq.errors import VidseqError


def read_versioned(path: Path, known: int) -> dict[str, Any]:
    """The version is checked first, so that a newer file is never taken for a damaged one, which raises ValueError."""
    record = json.loads(path.read_bytes())
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise ValueError("it has no format version")
    if record["format"] > known:
        raise VidseqError(f"{path} has format {record['format']}, and this vidseq reads up to {known}. Upgrade vidseq.")
    return record
