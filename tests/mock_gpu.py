"""A pretend GPU. Tensors stay on the CPU, but those sent to `cuda` are marked, and misuse fails as it would there.

It finds tensors on the wrong device. It says nothing of CUDA's kernels, precision or speed.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CUDA, CPU = torch.device("cuda"), torch.device("cpu")
PACKING = {"_pack_padded_sequence", "_pad_packed_sequence"}  # their lengths stay on the CPU
MAY_MIX = {"copy_", "expand_as", "_has_compatible_shallow_copy_type", *PACKING}


def away(tensor):
    return tensor.__dict__.get("away", False)


def mark(result, is_away):
    for tensor in tree_leaves(result):
        if isinstance(tensor, torch.Tensor):
            tensor.__dict__["away"] = is_away
    return result


class MockGpu(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name in ("__get__", "__set__"):
            return self.attribute(function, function.__self__.__name__, *args)
        if name in ("to", "cpu"):
            device, dtype, _, _ = torch._C._nn._parse_to(*args[1:], **{k: v for k, v in kwargs.items() if k != "copy"})
            device = CPU if name == "cpu" else device
            target = away(args[0]) if device is None else device.type == "cuda"
            return mark(args[0].to(dtype or args[0].dtype, copy=target != away(args[0]) or "copy" in kwargs), target)
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        target = any(map(away, tensors))
        if target and name in ("numpy", "__array__"):
            raise TypeError("can't convert a cuda tensor to numpy")
        if name in ("__getitem__", "__setitem__") and away(args[0]):
            tensors = [args[0], *(value for value in args[2:] if isinstance(value, torch.Tensor))]
        if name in ("lstm", "gru"):  # a packed sequence keeps its batch sizes on the CPU
            tensors = [tensor for tensor in tensors if tensor.is_floating_point()]
        if target and name not in MAY_MIX and any(tensor.ndim and not away(tensor) for tensor in tensors):
            raise RuntimeError(f"{name} got tensors on two devices")
        kwargs.pop("pin_memory", None)
        if kwargs.get("device") is not None and name != "_parse_to":
            target, kwargs["device"] = torch.device(kwargs["device"]).type == "cuda", CPU
        result = function(*args, **kwargs)
        mark(result[0] if name in PACKING else result, away(args[0]) if name == "copy_" else target)
        return result

    @staticmethod
    def attribute(function, name, tensor, *value):
        if name in ("device", "is_cpu"):
            return (CUDA if away(tensor) else CPU) if name == "device" else not away(tensor)
        if name == "data" and value:
            mark(tensor, away(value[0]))
        return mark(function(tensor, *value), away(tensor))


def install(monkeypatch):
    """Make `--device auto` choose the mock. Returns the mode, which the test's own thread must enter."""
    monkeypatch.setattr("vidseq.features.devices._PRESENT", {"cuda": lambda: True, "mps": bool, "cpu": lambda: True})
    monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda including_emulation: False)
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda: (6, 0))
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda device: (1 << 30, 1 << 30))
    in_threads = partial(ThreadPoolExecutor, initializer=lambda: MockGpu().__enter__())
    monkeypatch.setattr("vidseq.parallel.ThreadPoolExecutor", in_threads)
    return MockGpu()
