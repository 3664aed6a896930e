"""Draw small videos with known answers, for the demo and the tests: python examples/drawn.py FOLDER"""

import csv
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from vidseq.media.write import write_video

COLOURS = {"red": (225, 50, 45), "green": (40, 190, 70), "blue": (50, 90, 235)}
SHAPES = ("ball", "box")
MOVES = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
UNSEEN = ("blue", "box", "up")  # no training video shows this combination
_SENTENCES = ("a {} {} moves {}", "the {} {} is moving {}")


def draw_clip(
    colour: str, shape: str, move: str, rng: np.random.Generator, frames: int = 12, size: tuple[int, int] = (128, 96)
) -> Iterator[np.ndarray]:
    """A speckled shape crosses a still, mottled scene. Its path is centred, so a frame says nothing of its sign."""
    width, height = size

    def mottle(strength: int) -> np.ndarray:
        return cv2.resize(rng.normal(0, strength, (height // 6, width // 6)), size, interpolation=cv2.INTER_CUBIC)[
            ..., None
        ]

    scene, paint = rng.uniform(170, 210) + mottle(10), np.array(COLOURS[colour]) + mottle(20)
    centre, radius = np.array(size) * rng.uniform(0.45, 0.55, 2), height * rng.uniform(0.15, 0.2)
    velocity = np.array(MOVES[move]) * height * rng.uniform(0.35, 0.45) / frames
    pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height)))
    for frame in range(frames):
        shift = velocity * (frame - (frames - 1) / 2)
        distance = np.linalg.norm(pixels - centre - shift, 2 if shape == "ball" else np.inf, axis=2)
        cover = (radius - distance).clip(0, 1)[..., None]
        moved = cv2.warpAffine(paint, np.column_stack([np.eye(2), shift]), size, borderMode=cv2.BORDER_REFLECT)
        yield (scene * (1 - cover) + moved * cover).clip(0, 255).astype(np.uint8)


def draw_demo(folder: Path, repeats: int = 3, frames: int = 12) -> None:
    """`videos/<shape>-<move>/`, a table of their slots and sentences, and one unseen video."""
    rng, rows = np.random.default_rng(0), [["path", "colour", "shape", "move", "caption"]]
    for (colour, shape, move), k in product(product(COLOURS, SHAPES, MOVES), range(repeats)):
        if (colour, shape, move) != UNSEEN:
            name = f"{shape}-{move}/{colour}-{k}.mp4"
            _save(folder / "videos" / name, draw_clip(colour, shape, move, rng, frames))
            rows += [[name, colour, shape, move, sentence.format(colour, shape, move)] for sentence in _SENTENCES]
    _save(folder / "unseen.mp4", draw_clip(*UNSEEN, rng, frames))
    with (folder / "sentences.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def _save(path: Path, frames: Iterator[np.ndarray]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, frames, 12)


if __name__ == "__main__":
    draw_demo(Path(sys.argv[1]))
