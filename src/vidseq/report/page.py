"""The report as one HTML file that needs no other file, no network and no script."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from vidseq.report.content import Section


def render(sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("vidseq.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"jpeg": _jpeg, "svg": _svg, "number": _number}
    environment.globals |= {"zip": zip, "keys_of": _keys_of}
    return environment.get_template("page.html").render(runs=sections)


def _jpeg(picture: np.ndarray, side: int = 320) -> str:
    image, file = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((side, side))
    image.save(file, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def _svg(text: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(text.encode()).decode()}"


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.1f}" if abs(value) >= 100 else f"{value:.4f}"


def _keys_of(tables: Sequence[dict]) -> list[str]:
    """The rows of a table that has a column for each of these."""
    return list(dict.fromkeys(key for table in tables for key in table))
