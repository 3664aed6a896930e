"""`--tensorboard`: each epoch's figures as TensorBoard scalars."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

Board = Callable[[str, int, Mapping[str, float]], None]  # takes a phase, an epoch and its figures


@contextmanager
def open_board(folder: Path) -> Iterator[Board]:
    from torch.utils.tensorboard import SummaryWriter

    def add(phase: str, epoch: int, row: Mapping[str, float]) -> None:
        for name, value in row.items():
            writer.add_scalar(f"{phase}/{name}", value, epoch)
        writer.flush()

    with SummaryWriter(str(folder)) as writer:
        yield add
