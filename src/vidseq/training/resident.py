"""Keeping a small store on the GPU, so that a batch is one gather there instead of a transfer."""

from collections.abc import Sequence
from math import prod

import numpy as np
import torch

from vidseq.store.store import Stored
from vidseq.training.examples import Example, Resident, batch_dtype


def spare_bytes(device: torch.device) -> int:
    """Most of the memory is left to the network."""
    return torch.cuda.mem_get_info(device)[0] // 4 if device.type == "cuda" else 0


def keep_on_device(examples: Sequence[Example], device: torch.device) -> list[Example]:
    """The same examples, with each stored input of the training and validation ones copied there if it fits."""
    room, tracks = spare_bytes(device), [dict(example.tracks) for example in examples]
    learned = [own for own, example in zip(tracks, examples, strict=True) if example.item.split != "test"]
    for label in dict.fromkeys(label for own in learned for label in own if isinstance(own[label], Stored)):
        owners = [own for own in learned if label in own]
        needed = sum(prod(own[label].shape) for own in owners) * owners[0][label][np.arange(1)].itemsize
        if needed < room:
            room -= needed
            parts = [own[label][np.arange(own[label].shape[0])] for own in owners]
            table = torch.from_numpy(np.concatenate([np.zeros_like(parts[0][:1]), *parts], dtype=batch_dtype(parts)))
            table, start = table.to(device), 1
            for own, part in zip(owners, parts, strict=True):
                own[label] = Resident(own[label], table, start)
                start += len(part)
    return [Example(example.item, own) for example, own in zip(examples, tracks, strict=True)]
