"""TV-L1 on an NVIDIA GPU, many pairs at once. Under TRITON_INTERPRET=1 it runs, slowly, without one."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
import triton

from vidseq.flow.pixel import CUBIC
from vidseq.flow.solver import Pyramids, pyramids, solve, stages
from vidseq.flow.triton_kernel import FIRST, PLANES, SECOND, refine


def solve_many(pairs: Sequence[Pyramids], preset: str) -> np.ndarray:
    """Flow (N, H, W, 2) for pairs of one size."""
    device = "cpu" if triton.knobs.runtime.interpret else "cuda"
    powers = torch.tensor(CUBIC, device=device)
    flow = torch.zeros(len(pairs), 2, 1, 1, device=device)
    for k, gain, level in stages(pairs[0], preset):
        shape = pairs[0][k][0].shape
        frames = torch.empty(len(pairs), 2, *shape, pin_memory=device == "cuda")
        np.stack([image for pair in pairs for image in pair[k]], out=frames.flatten(0, 1).numpy())
        batch = torch.zeros(len(pairs), PLANES.value, *shape, device=device)
        batch[:, FIRST.value], batch[:, SECOND.value] = frames.to(device, non_blocking=True).unbind(1)
        flow = torch.nn.functional.interpolate(flow, shape, mode="bilinear")
        batch[:, 0], batch[:, 1] = flow[:, 0] * gain[0], flow[:, 1] * gain[1]
        refine[(len(pairs),)](batch, powers, *shape, *level, level.reach, num_warps=16)
        flow = batch[:, :2]
    result = torch.empty(*flow.movedim(1, -1).shape, pin_memory=device == "cuda")
    return result.copy_(flow.movedim(1, -1)).numpy()


def disagreement() -> float:
    """The mean distance in px from the CPU solver, on a small moving texture, forwards and backwards."""
    scene = cv2.resize(np.random.default_rng(0).uniform(0, 255, (7, 16)), (62, 25), interpolation=cv2.INTER_CUBIC)
    pairs = [(scene[1:, 2:], scene[:-1, :-2]), (scene[:-1, :-2], scene[1:, 2:])]
    found = solve_many([pyramids(*pair, "default") for pair in pairs], "default")
    return float(np.linalg.norm(found - [solve(*pair) for pair in pairs], axis=-1).mean())
