"""The store as a PyTorch `Dataset`, for those who bring their own training loop."""

from typing import Any

import numpy as np
import torch

from vidseq.datasets.item import Item, Split
from vidseq.datasets.listing import Purpose
from vidseq.datasets.splits import assign_splits
from vidseq.features.options import FeatureOptions
from vidseq.machine import Compute
from vidseq.workflows.gather import gather
from vidseq.workflows.inputs import base_spec, tapped
from vidseq.workflows.sources import find_sources
from vidseq.workflows.workspace import Place, Reading, Workspace


class FeatureDataset(torch.utils.data.Dataset):
    """The items of `data` with their features, which are extracted first if the store lacks them.

    An entry maps each input's name to a float32 tensor (T, ...). It also has `id`, `captions` and, where the item
    has one label, `label`: its place in `classes`. Unreadable items are in `failed`.
    """

    def __init__(
        self,
        data: Place = None,
        split: Split | None = None,
        *,
        task: Purpose = "action",
        features: FeatureOptions = FeatureOptions(),
        reading: Reading = None,
        compute: Compute = Compute(),
        workdir: Place = None,
    ) -> None:
        workspace = Workspace(workdir)
        options = workspace.options(data, reading).model_copy(update={"inputs": features.inputs})
        dataset = workspace.load(options, task)
        bases = (base_spec(name, dataset.items, features, workspace.catalog) for name in features.inputs)
        specs = [spec for base in bases for spec in tapped(base, features.layers, features.grid)]
        sources = find_sources(workspace, dataset.items, specs, options.frame_rate, compute)
        if split:
            divided = assign_splits(dataset, sources.contents(), compute.seed)
            sources.items = [item for item in divided.items if item.split == split and item.id in sources.of]
        found = gather(workspace, sources, specs, compute)
        self.items: list[Item] = found.items
        self.failed = found.failed
        self.classes = sorted({label for item in dataset.items for label in item.labels})
        self._tracks = found.of

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> dict[str, Any]:
        item = self.items[index]
        entry: dict[str, Any] = {"id": item.id, "captions": list(item.captions)}
        if len(item.labels) == 1:
            entry["label"] = self.classes.index(item.labels[0])
        for name, track in self._tracks[item.id].items():
            entry[name] = torch.from_numpy(track[np.arange(track.shape[0])].astype(np.float32))
        return entry
