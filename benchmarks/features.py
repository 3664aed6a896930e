"""`extract-features` beside a plain float32 timm loop, as whole processes: python benchmarks/features.py VIDEOS"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import process, seconds, vidseq

BACKBONE = "resnet50.a1_in1k"


def plain_model() -> Any:
    import timm
    import torch

    torch.set_grad_enabled(False)
    return timm.create_model(BACKBONE, pretrained=True, num_classes=0).eval()


def best_batch_size() -> None:
    import torch

    model, costs = plain_model(), {}
    for size in (1, 2, 4, 8, 16, 32):
        run = partial(model, torch.randn(size, 3, 224, 224))
        costs[size] = min(seconds(run) for _ in range(2 + 16 // size)) / size
    print(min(costs, key=costs.__getitem__))


def plain_loop(videos: str, out: str, batch_size: str) -> None:
    import av
    import torch
    from torchvision import transforms

    model, frames = plain_model(), 0
    resize = transforms.Resize((224, 224), transforms.InterpolationMode.BICUBIC)
    normalise = transforms.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    prepare = transforms.Compose([resize, transforms.ToTensor(), normalise])
    for path in sorted(Path(videos).iterdir()):
        with av.open(str(path)) as video:
            images = torch.stack([prepare(frame.to_image()) for frame in video.decode(video=0)])
        np.save(Path(out, path.stem), torch.cat([model(batch) for batch in images.split(int(batch_size))]).numpy())
        frames += len(images)
    print(json.dumps({"frames": frames}))


def compare(videos: str) -> None:
    batch_size = process(__file__, "best_batch_size").json
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as plain:
        theirs = process(__file__, "plain_loop", videos, plain, batch_size)
        frames = theirs.json["frames"]
        print(f"plain timm, batches of {batch_size}: {theirs}, {frames / theirs.seconds:.1f} frames a second")
        ours = vidseq("extract-features", videos, "--backbone", BACKBONE, "--workdir", f"{scratch}/work")
        print(f"vidseq: {ours}, {frames / ours.seconds:.1f} frames a second, {theirs.seconds / ours.seconds:.2f}x")
        print(f"cosine to the plain loop, whose colour conversion differs: {cosines(plain, ours_of(scratch))}")


def precision(videos: str) -> None:
    with tempfile.TemporaryDirectory() as auto, tempfile.TemporaryDirectory() as full:
        for scratch, kind in ((auto, "auto"), (full, "fp32")):
            options = ["--backbone", BACKBONE, "--every", 10, "--precision", kind]
            vidseq("extract-features", videos, *options, "--workdir", f"{scratch}/work")
        print(f"cosine to --precision fp32, on every 10th frame: {cosines(ours_of(auto), ours_of(full))}")


def ours_of(scratch: str) -> str:
    vidseq("store", "export", "--out", f"{scratch}/ours", "--workdir", f"{scratch}/work")
    return f"{scratch}/ours"


def cosines(*folders: str) -> str:
    a, b = (np.concatenate([np.load(path) for path in sorted(Path(folder).rglob("*.npy"))]) for folder in folders)
    values = (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    return f"mean {values.mean():.4f}, least {values.min():.4f}"


if __name__ == "__main__":
    steps = {"best_batch_size": best_batch_size, "plain_loop": plain_loop, "precision": precision}
    if sys.argv[1] in steps:
        steps[sys.argv[1]](*sys.argv[2:])
    else:
        compare(sys.argv[1])
        precision(sys.argv[1])
