"""Build AV-MNIST by the MFAS paper's method: python examples/avmnist.py PARTS OUT

PARTS holds mnist/ (the t10k files), digits/ (the Free Spoken Digit Dataset) and noise/ (ESC-50 clips). Each image
loses three quarters of its energy by PCA, and is paired with a recording of the same digit over noise. No image,
recording or noise clip is in two splits, and the PCA is fitted on training images.
"""

import csv
import gzip
import sys
import wave
from pathlib import Path

import numpy as np
from PIL import Image

from vidseq.media.sound import read_sound

RATE = 8000
PAIRS = {"train": 3000, "val": 500, "test": 1000}
KEPT_ENERGY = 0.25
NOISE_LEVEL = 0.5  # times the speech's amplitude


def divide(values: list, rng: np.random.Generator) -> dict[str, list]:
    shuffled = [values[k] for k in rng.permutation(len(values))]
    first, second = round(0.6 * len(values)), round(0.75 * len(values))
    return {"train": shuffled[:first], "val": shuffled[first:second], "test": shuffled[second:]}


def sounds(folder: Path, pattern: str) -> list[np.ndarray]:
    return [np.concatenate(list(read_sound(path, RATE))) for path in sorted(folder.glob(pattern))]


def degrade(images: np.ndarray, training: list[int]) -> np.ndarray:
    mean = images[training].mean(0)
    energies, axes = (part[..., ::-1] for part in np.linalg.eigh(np.cov(images[training].T)))
    kept = axes[:, : np.searchsorted(energies.cumsum() / energies.sum(), KEPT_ENERGY) + 1]
    return ((images - mean) @ kept @ kept.T + mean).clip(0, 255).astype(np.uint8).reshape(-1, 28, 28)


def mix(speech: np.ndarray, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One second. Many noise clips are mostly silence, so the loudest of a few pieces is used."""
    piece = max((noise[start : start + RATE] for start in rng.integers(len(noise) - RATE, size=8)), key=np.std)
    mixed, speech = piece * NOISE_LEVEL / (piece.std() + 1e-6), speech[:RATE]
    start = rng.integers(RATE - len(speech) + 1)
    mixed[start : start + len(speech)] += speech / speech.std()
    return (30000 * mixed / np.abs(mixed).max()).astype("<i2")


def build(parts: Path, out: Path) -> None:
    rng = np.random.default_rng(0)
    pixels, labels = (
        np.frombuffer(gzip.decompress((parts / "mnist" / name).read_bytes()), np.uint8, offset=offset)
        for name, offset in (("t10k-images-idx3-ubyte.gz", 16), ("t10k-labels-idx1-ubyte.gz", 8))
    )
    chosen = divide(list(range(len(labels))), rng)
    images = degrade(pixels.reshape(-1, 784).astype(float), chosen["train"])
    speech = [divide(sounds(parts / "digits", f"{digit}_*.wav"), rng) for digit in range(10)]
    noise = divide(sounds(parts / "noise", "*.ogg"), rng)
    out.mkdir(parents=True, exist_ok=True)
    rows = [["id", "label", "split", "image", "audio"]]
    for split, count in PAIRS.items():
        for k in chosen[split][:count]:
            said, heard = (options[rng.integers(len(options))] for options in (speech[labels[k]][split], noise[split]))
            Image.fromarray(images[k]).save(out / f"{k}.png")
            with wave.open(str(out / f"{k}.wav"), "wb") as file:
                file.setparams((1, 2, RATE, 0, "NONE", ""))
                file.writeframes(mix(said, heard, rng).tobytes())
            rows.append([str(k), str(labels[k]), split, f"{k}.png", f"{k}.wav"])
    with (out / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    build(Path(sys.argv[1]), Path(sys.argv[2]))
