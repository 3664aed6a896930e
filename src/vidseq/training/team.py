"""The processes that `torchrun` starts. Each takes its own batches, and the first one keeps the run."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls) -> "Team":
        """This process alone, unless `torchrun` started it."""
        if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "RANK" not in os.environ:
            return cls()
        from datetime import timedelta

        import torch

        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
        if not torch.distributed.is_initialized():
            # The wait is long because a process may have hours more of extraction than the others.
            torch.distributed.init_process_group(timeout=timedelta(days=1))
        return cls(torch.distributed.get_rank(), torch.distributed.get_world_size())

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def agree(self, compute: Callable[[], T]) -> T:
        """The first process's result, in every process."""
        box = [compute() if self.leads else None]
        if self.size > 1:
            from torch import distributed

            distributed.broadcast_object_list(box)
        return box[0]  # type: ignore[return-value]

    def wait(self) -> None:
        if self.size > 1:
            from torch import distributed

            distributed.barrier()

    def add_up(self, tensors: Iterable[Any]) -> None:
        """Replace each tensor by its sum over the processes."""
        if self.size > 1:
            from torch import distributed

            for pending in [distributed.all_reduce(tensor, async_op=True) for tensor in tensors]:
                pending.wait()
