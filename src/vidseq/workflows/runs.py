"""Finding the runs of a work directory, and claiming a folder for a new one."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from vidseq import atomic
from vidseq.errors import VidseqError
from vidseq.progress import examples, say
from vidseq.training.run import Request, Run
from vidseq.workflows.workspace import Place, Workspace


def list_runs(workdir: Place = None) -> list[Run]:
    """Oldest first. A run that cannot be read is named and passed over."""
    runs = []
    for path in Workspace(workdir).runs.glob("*/run.json"):
        try:
            runs.append(Run(path.parent))
        except VidseqError as error:
            say(str(error))
    return sorted(runs, key=lambda run: run.record.finished or run.record.started)


def find_run(workspace: Workspace, name: Place, tasks: Sequence[str] = ("action", "caption", "describe")) -> Run:
    """The run of this name or folder or, without one, the newest finished run of one of `tasks`."""
    if name is None:
        runs = [run for run in list_runs(workspace.root) if run.record.finished and run.task in tasks]
        if not runs:
            commands = " or ".join(f"train-{task}" for task in tasks)
            raise VidseqError(f"{workspace.runs} has no finished run that can do this. Use {commands} first.")
        say(f"Using the newest run: {runs[-1].name}")
        return runs[-1]
    folder = next((path for path in (workspace.runs / name, Path(name)) if (path / "run.json").is_file()), None)
    if folder is None:
        known = examples([run.name for run in reversed(list_runs(workspace.root))]) or "none"
        raise VidseqError(f"{name} is neither a run folder nor a run in {workspace.runs}. Runs there: {known}.")
    run = Run(folder.resolve())
    if not run.record.finished:
        raise VidseqError(
            f"{run.name} has not finished. Go on with: vidseq train-{run.task} --resume --name {run.name}"
        )
    if run.task not in tasks:
        raise VidseqError(f"{run.name} was made by train-{run.task}, and this needs a run of train-{tasks[0]}.")
    return run


def unfinished(workspace: Workspace, task: str, name: str | None) -> Run | None:
    runs = [run for run in list_runs(workspace.root) if run.task == task and name in (None, run.name)]
    return next((run for run in reversed(runs) if name or not run.record.finished), None)


@contextmanager
def understudy(request: Request) -> Iterator[Run]:
    """The run of a process that only helps to train. What it writes is thrown away."""
    with tempfile.TemporaryDirectory() as folder:
        yield Run.open_or_start(Path(folder), request)


@contextmanager
def claimed(workspace: Workspace, request: Request, name: str | None, stem: str) -> Iterator[Run]:
    """A new run, or the unfinished one of this same request, locked for as long as the block lasts."""
    if name is not None and not re.fullmatch(r"[^./\\:][^/\\:]*", name):
        raise VidseqError(f"--name {name!r} cannot name a folder. Leave out slashes, colons and a leading dot.")
    for candidate in [name] if name else (f"{stem}-{k}" for k in count(1)):
        folder = workspace.runs / candidate
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        try:
            run = Run.open_or_start(folder, request)
            if run.record.finished or run.record.request != request:
                continue
            if run.checkpoints.exists():
                say(f"Resuming {run.name}.")
            run.save()
            try:
                yield run
            except VidseqError:
                if not any(folder.rglob("*.safetensors")):  # refused before it trained: nothing to keep
                    atomic.remove(folder)
                raise
            return
        finally:
            atomic.drop_lock(folder / ".lock")
            lock.release()
    raise VidseqError(f"{folder} holds another run. Choose another --name, add --resume, or delete that folder.")
