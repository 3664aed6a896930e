"""Numbers, times and split names as people type them. A ValueError says what is wrong and the fix."""

import math
import re

from vidseq.datasets.item import Split

SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "restval"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev", "development"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def parse_split(text: str) -> Split | None:
    if text and text.lower() not in SPLIT_NAMES:
        raise ValueError(f"the split {text!r} is unknown. Use train, val or test")
    return SPLIT_NAMES.get(text.lower())


def parse_number(text: str, decimal_comma: bool = False) -> float:
    if not decimal_comma and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"the comma in {text!r} may mark decimals or thousands. Use a decimal point only")
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{text!r} is not a number. Write it like 1234.5")
    return number


def parse_seconds(text: str, decimal_comma: bool = False) -> float:
    """Seconds from `62.5`, `62.5 s`, `1:02.5` or `0:01:02,5`."""
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)", text):
        return round(int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + parse_number(clock[3], True), 9)
    if ":" in text or text.startswith(("-", "−")):
        raise ValueError(f"{text!r} is not a time in the file. Write it like 62.5 or 1:02.5")
    return parse_number(text.removesuffix("s").strip(), decimal_comma)


def parse_span(start: str, end: str, decimal_comma: bool = False) -> tuple[float, float] | None:
    if not start and not end:
        return None
    if not start or not end:
        raise ValueError("only one of start and end is given. Fill in both or neither")
    span = parse_seconds(start, decimal_comma), parse_seconds(end, decimal_comma)
    if span[1] <= span[0]:
        raise ValueError(f"the end {end} is not after the start {start}. Correct the times")
    return span


def split_in_name(name: str) -> Split | None:
    """The split that a published file's name spells out, as in `captions_val2017.json`."""
    match = re.search("train|val|dev|test", name.lower())
    return SPLIT_NAMES[match[0]] if match else None
