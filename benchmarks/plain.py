"""What a user would write without vidseq, as baselines: python benchmarks/plain.py FUNCTION ARGUMENT...

Each function imports only what it needs, since whole processes are timed.
"""

import csv
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

BACKBONE = "vit_small_patch14_dinov2.lvd142m"


def _frames(folder: str, every: int) -> Iterator[tuple[Path, Any]]:
    import cv2

    for path in sorted(Path(folder).rglob("*.jpg")):
        yield path, cv2.imread(str(path))
    for path in sorted(Path(folder).rglob("*.mp4")):
        capture, index = cv2.VideoCapture(str(path)), 0
        while capture.grab():
            if index % every == 0:
                yield path, capture.retrieve()[1]
            index += 1


def opencv_flow(first: Any, second: Any) -> Any:
    import cv2

    return cv2.optflow.DualTVL1OpticalFlow_create().calc(first, second, None)


def write_flow(path: str, flow: Any) -> None:
    import cv2
    import numpy as np

    image = np.dstack([np.linalg.norm(flow, axis=2), flow[..., 1], flow[..., 0]]) * 16 + 128
    cv2.imwrite(path, image.clip(0, 255).astype(np.uint8))


def flow(folder: str, out: str, cores: str, most_seconds: str) -> None:
    """OpenCV's TV-L1, a solver on each core. It gives up after a while, and prints the pairs done in each second."""
    import cv2

    def solve(pair: tuple) -> None:
        write_flow(f"{out}/{id(pair)}.jpg", opencv_flow(pair[0][1], pair[1][1]))

    def small(frame: Any) -> Any:
        scale = min(1, 256 / min(frame.shape[:2]))
        return cv2.cvtColor(cv2.resize(frame, None, None, scale, scale, cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)

    cv2.setNumThreads(1)
    greys = ((path, small(frame)) for path, frame in _frames(folder, 1))
    pairs, done, started = (pair for pair in pairwise(greys) if pair[0][0] == pair[1][0]), 0, time.perf_counter()
    with ThreadPoolExecutor(int(cores)) as pool:
        while time.perf_counter() - started < float(most_seconds) and (some := list(islice(pairs, 8 * int(cores)))):
            done += len(list(pool.map(solve, some)))
    print(done / (time.perf_counter() - started))


def features(folder: str, out: str, every: str = "1") -> None:
    """OpenCV decodes and resizes, and timm runs in float32 on batches of 8 that span files."""
    import cv2
    import numpy as np
    import timm
    import torch

    model, rows = timm.create_model(BACKBONE, pretrained=True, num_classes=0, img_size=224).eval(), []
    mean, std = (255 * torch.tensor(model.pretrained_cfg[name]) for name in ("mean", "std"))
    pictures = (cv2.resize(frame, (224, 224), interpolation=cv2.INTER_AREA) for _, frame in _frames(folder, int(every)))
    while batch := list(islice(pictures, 8)):
        with torch.no_grad():
            rows.append(model(((torch.from_numpy(np.stack(batch)).flip(-1) - mean) / std).permute(0, 3, 1, 2)))
    np.save(f"{out}/features.npy", torch.cat(rows).numpy())


def lstm(folder: str, epochs: str) -> None:
    """LRCN's head in float32 on features held in memory, validated after each epoch. With no epochs it only scores."""
    import numpy as np
    import torch
    from torch import nn

    with Path(folder, "labels.csv").open() as file:
        labels = torch.tensor(np.unique([row["label"] for row in csv.DictReader(file)], return_inverse=True)[1])
    values = torch.from_numpy(np.load(f"{folder}/features.npy"))
    project, cell, output = layers = nn.ModuleList(
        [nn.Linear(values.shape[-1], 256), nn.LSTM(256, 256, batch_first=True), nn.Linear(256, int(labels.max()) + 1)]
    )

    def logits(clips: torch.Tensor) -> torch.Tensor:
        return output(cell(nn.functional.dropout(project(clips.float()).relu(), 0.5))[0])

    @torch.no_grad()
    def accuracy(rows: torch.Tensor) -> torch.Tensor:
        scores = [logits(values[row].unfold(0, 16, 8).mT).softmax(-1).mean((0, 1)) for row in rows]
        return (torch.stack(scores).argmax(1) == labels[rows]).float().mean()

    train, val, test = torch.randperm(len(labels)).tensor_split([int(0.64 * len(labels)), int(0.8 * len(labels))])
    if not int(epochs):
        return print(accuracy(test))
    optimizer = torch.optim.AdamW(layers.parameters())
    for _ in range(int(epochs)):
        for rows in train[torch.randperm(len(train))].split(32):
            start = np.random.default_rng().integers(values.shape[1] - 15)
            scores = logits(values[rows, start : start + 16])
            nn.functional.cross_entropy(scores.mT, labels[rows, None].expand(-1, 16)).backward()
            optimizer.step()
            optimizer.zero_grad()
        print(accuracy(val))
    return None


def inspect(folder: str) -> None:
    """Each video's header and first frame through OpenCV, and its hash."""
    import cv2

    for path in Path(folder).rglob("*.mp4"):
        capture = cv2.VideoCapture(str(path))
        print(capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.grab())
    checksums(folder)


def checksums(folder: str) -> None:
    import hashlib

    for path in filter(Path.is_file, Path(folder).rglob("*")):
        print(hashlib.sha256(path.read_bytes()).hexdigest())


def split_array(folder: str, out: str) -> None:
    """One array to a `.npy` file for each item."""
    import numpy as np

    for k, values in enumerate(np.load(f"{folder}/features.npy", mmap_mode="r")):
        np.save(f"{out}/{k}.npy", values.astype(np.float32))


def to_hdf5(folder: str, out: str) -> None:
    import h5py
    import numpy as np

    with h5py.File(f"{out}/features.h5", "w") as file:
        for k, values in enumerate(np.load(f"{folder}/features.npy", mmap_mode="r")):
            file[str(k)] = values


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
