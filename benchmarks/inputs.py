"""Made-up inputs for the benchmarks. Nothing was tuned on them."""

import csv
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

from vidseq.media.write import write_video

SLOTS = {"who": ("man", "woman", "dog", "child"), "does": ("runs", "sits", "jumps"), "where": ("park", "street")}


def texture(height: int, width: int, seed: int) -> np.ndarray:
    """Noise with detail at every scale, which costs a codec about what a photograph does."""
    rng, picture = np.random.default_rng(seed), np.zeros((2, 2, 3), np.float32)
    for shrink in (256, 64, 16, 4, 2):
        size = (width // shrink + 2, height // shrink + 2)
        detail = rng.standard_normal((*size[::-1], 3), np.float32) * 2 * shrink**0.5
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC) + detail
    return cv2.resize((picture + 128).clip(0, 255).astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)


def panning(count: int, height: int, width: int, seed: int) -> Iterator[np.ndarray]:
    scene = texture(height, width, seed)
    for k in range(count):
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), 0.1 * k, 1)
        motion[0, 2] += k * width / 300 * (-1) ** seed
        yield cv2.warpAffine(scene, motion, (width, height), borderMode=cv2.BORDER_REFLECT)


def clips(folder: Path, count: int, frames: int, height: int, width: int, rate: float = 25) -> None:
    """H.264 files in two class folders: panning right, and left."""
    for k in range(count):
        (path := folder / f"{k % 2}/{k}.mp4").parent.mkdir(parents=True, exist_ok=True)
        write_video(path, panning(frames, height, width, k), rate)


def looped(folder: Path, source: Path, times: int) -> None:
    """A long video without the time that encoding it would take."""
    folder.mkdir()
    with av.open(folder / "long.mp4", "w") as out, av.open(source) as clip:
        original = clip.streams.video[0]
        stream = out.add_stream_from_template(original)
        for turn in range(times):
            clip.seek(0)
            for packet in filter(lambda packet: packet.size, clip.demux(original)):
                packet.pts += turn * original.duration
                packet.dts += turn * original.duration
                packet.stream = stream
                out.mux(packet)


def photographs(folder: Path, count: int) -> None:
    """JPEGs of 12 megapixels."""
    folder.mkdir()
    for k, picture in enumerate(panning(count, 3000, 4000, 0)):
        Image.fromarray(picture).save(folder / f"{k}.jpg", quality=90)


def many_files(folder: Path, count: int) -> None:
    for k in range(count):
        (path := folder / f"{k // 1000}/{k}.ppm").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"P6 2 2 255 " + k.to_bytes(12))


def features(folder: Path, count: int, *shape: int) -> None:
    """`features.npy` with an array of `shape` for each line of `ids.txt`, and `labels.csv` with all that is learned."""
    folder.mkdir()
    rng, scenes = np.random.default_rng(0), list(product(*SLOTS.values()))
    centres = rng.standard_normal((len(scenes), shape[-1]), np.float32)
    values = np.lib.format.open_memmap(folder / "features.npy", "w+", np.float16, (count, *shape))
    rows = [["path", "label", "caption", *SLOTS]]
    for k in range(count):
        values[k] = centres[k % len(scenes)] + 8 * rng.standard_normal(shape, np.float32)
        who, does, where = scenes[k % len(scenes)]
        rows.append([f"{k}.mp4", f"{who} {does}", f"a {who} {does} in the {where}", who, does, where])
    (folder / "ids.txt").write_text("\n".join(row[0] for row in rows[1:]))
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
