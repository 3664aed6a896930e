"""How much of the bare network's rate extraction keeps: python benchmarks/backbones.py VIDEOS [BACKBONE...]

All rates are pictures a second, within one process and once the network is loaded.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import timm
import torch
from timing import seconds

import vidseq
from vidseq import progress
from vidseq.features.backbone import Tap
from vidseq.features.devices import place
from vidseq.features.frozen import FrozenBackbone
from vidseq.features.weights import DEFAULT_BACKBONE, backbone_weights
from vidseq.parallel import mapped
from vidseq.store.catalog import Catalog

LISTED = [DEFAULT_BACKBONE, "resnet18.a1_in1k", "resnet50.a1_in1k", "convnext_tiny.fb_in22k", "vgg16.tv_in1k"]


def rate(work: Callable[[], object], count: int) -> float:
    work()
    return count / min(seconds(work) for _ in range(3))


@torch.inference_mode()
def plain(name: str, compute: vidseq.Compute) -> float:
    """timm as it comes, in float32, at the better of two batch sizes."""
    device = place(compute).device
    model = timm.create_model(name, num_classes=0, **({"img_size": 224} if name.startswith("vit") else {}))
    model.eval().to(device)
    sizes = (2, 8) if device.type == "cpu" else (64, 256)
    return max(rate(lambda n=n: model(torch.zeros(n, 3, 224, 224, device=device)).cpu(), n) for n in sizes)


def bare(name: str, compute: vidseq.Compute) -> float:
    """vidseq's network on pictures that are ready."""
    placement = place(compute, frozen=True)
    network = FrozenBackbone(backbone_weights(name, None, Catalog(None)), [Tap("last", 0)], placement)
    batch = list(torch.randint(256, (network.batch_size, 224, 224, 3), dtype=torch.uint8))
    runners = placement.runners(compute.cores)

    def run(_: int) -> None:
        torch.set_num_threads(1)
        network(batch)

    return rate(lambda: list(mapped(run, range(8 * runners), runners)), 8 * runners * len(batch))


def extraction(videos: Path, name: str, every: int, compute: vidseq.Compute) -> float:
    class Stopwatch(progress.Display):
        took = 0.0

        @contextmanager
        def track(self, label: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
            started = time.perf_counter()
            yield lambda count: None
            self.took = time.perf_counter() - started

    progress.use(watch := Stopwatch())
    with tempfile.TemporaryDirectory() as scratch:
        features = vidseq.FeatureOptions(backbone=name, every=every)
        return vidseq.extract_features(videos, features=features, compute=compute, workdir=scratch).frames / watch.took


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    parser.add_argument("backbones", nargs="*", default=LISTED)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--every", type=int, default=1)
    given = parser.parse_args()
    where = vidseq.Compute(device=given.device)
    print(f"Decoding and storing with no backbone: {extraction(given.videos, 'none', given.every, where):.0f}")
    print("| Backbone | Plain timm | Bare network | Extraction | Share kept |\n|---|---|---|---|---|")
    for backbone in given.backbones:
        rates = [plain(backbone, where), bare(backbone, where), extraction(given.videos, backbone, given.every, where)]
        print(f"| `{backbone}` |", *(f"{value:.1f} |" for value in rates), f"{rates[2] / rates[1]:.0%} |", flush=True)
