"""`predict --out`: predictions as CSV, JSON, COCO's results format or subtitles."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from vidseq import atomic
from vidseq.errors import VidseqError
from vidseq.workflows.results import Prediction, Segment


def _rows(predictions: Sequence[Prediction]) -> list[dict[str, Any]]:
    rows = []
    for prediction in predictions:
        parts: Sequence[Prediction | Segment] = prediction.segments or [prediction]
        for part in parts:
            row = part.model_dump(include={"start", "end", "label", "score", "value", "caption"}, exclude_none=True)
            rows.append({**(part.slots or {}), "path": prediction.path, **row})
    return rows


def _inert(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and re.match(r"[\t\r]|\s*[=+\-@]", value) else value


def _csv(predictions: Sequence[Prediction]) -> str:
    rows, text = _rows(predictions), io.StringIO()
    columns = list(dict.fromkeys(["path", *(key for row in rows for key in row)]))
    csv.writer(text).writerows(
        map(_inert, line) for line in [columns, *([row.get(c, "") for c in columns] for row in rows)]
    )
    text_so_far = text.getvalue()
    return (
        text_so_far if text_so_far.isascii() else "\ufeff" + text_so_far
    )  # without the mark, Excel guesses a code page


def _json(predictions: Sequence[Prediction]) -> str:
    return json.dumps({"predictions": [p.model_dump(exclude_none=True) for p in predictions]}, indent=1)


def _coco(predictions: Sequence[Prediction]) -> str:
    """COCO's files are named after their ids. Other images go by file name."""

    def image_id(path: Path) -> int | str:
        number = re.fullmatch(r"(?:COCO_\w+_)?(\d{12})", path.stem)
        return int(number[1]) if number else path.name

    if any(prediction.caption is None for prediction in predictions):
        raise VidseqError("COCO's results format holds captions, and this run writes none. Use .json or .csv.")
    return json.dumps([{"image_id": image_id(Path(p.path)), "caption": p.caption} for p in predictions], indent=1)


def _srt(predictions: Sequence[Prediction]) -> str:
    def clock(seconds: float) -> str:
        ms = round(seconds * 1000)
        return f"{ms // 3600000:02d}:{ms // 60000 % 60:02d}:{ms // 1000 % 60:02d},{ms % 1000:03d}"

    def cue(number: int, segment: Segment) -> str:
        text = " ".join((segment.caption or segment.label or f"{segment.value:.4g}").split())
        # Players read <b> and {\an8} as markup, and SubRip has no escape for them.
        text = text.translate(str.maketrans("<>{}", "‹›()"))
        return f"{number}\n{clock(segment.start)} --> {clock(segment.end)}\n{text}\n\n"

    if len(predictions) != 1 or predictions[0].segments is None:
        raise VidseqError("Subtitles need one video, and a run that describes or labels in time. Use .csv or .json.")
    return "".join(cue(number, segment) for number, segment in enumerate(predictions[0].segments, 1))


_FORMATS: dict[str, Callable[[Sequence[Prediction]], str]] = {"csv": _csv, "json": _json, "coco": _coco, "srt": _srt}


def exporter(out: Path, form: str | None) -> Callable[[Sequence[Prediction]], None]:
    """Checks the name now, and writes when called."""
    form = form or out.suffix.lower().lstrip(".")
    if form not in _FORMATS or out.is_dir():
        raise VidseqError(f"--out {out}: name a file that ends in .csv, .json or .srt.")
    return lambda predictions: atomic.write_text(out, _FORMATS[form](predictions))
