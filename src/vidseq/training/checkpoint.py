"""A phase of training as it stood after an epoch, in one safetensors file."""

import json
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from vidseq import atomic

Weights = dict[str, Tensor]
History = list[dict[str, float]]
Saved = tuple[History, dict[str, Weights]]


def snapshot(model: nn.Module) -> Weights:
    return {name: value.detach().to("cpu", copy=True).contiguous() for name, value in model.state_dict().items()}


def save(path: Path, history: History, best: Weights, live: tuple[nn.Module, torch.optim.Optimizer] | None) -> None:
    """Without `live` the phase is over, and only its result is kept."""
    tensors = {f"best/{name}": value for name, value in best.items()}
    if live:
        model, optimizer = live
        tensors |= {f"model/{name}": value for name, value in snapshot(model).items()}
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value.cpu().contiguous() for name, value in state.items()}
    atomic.write_bytes(path, safetensors.torch.save(tensors, {"history": json.dumps(history)}))


def read(path: Path | None) -> Saved | None:
    if path is None or not path.exists():
        return None
    parts: dict[str, Weights] = {"best": {}, "model": {}, "optimizer": {}}
    with safetensors.safe_open(path, "pt") as file:
        history = json.loads(file.metadata()["history"])
        for key in file.keys():  # noqa: SIM118 (it is not a dict)
            part, _, name = key.partition("/")
            parts[part][name] = file.get_tensor(key).clone()
    return history, parts


def restore(saved: Saved, model: nn.Module, optimizer: torch.optim.Optimizer) -> tuple[History, Weights, bool]:
    """The history, the best weights, and whether the phase was over."""
    history, parts = saved
    if parts["model"]:
        model.load_state_dict(parts["model"])
        state: dict[int, Weights] = {}
        for key, value in parts["optimizer"].items():
            index, _, name = key.partition("/")
            state.setdefault(int(index), {})[name] = value
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    return history, parts["best"], not parts["model"]
