"""`report`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from vidseq import atomic, progress
from vidseq.errors import VidseqError
from vidseq.features.devices import place
from vidseq.machine import Compute
from vidseq.report.content import Section
from vidseq.report.page import render
from vidseq.report.summary import summarise
from vidseq.training.run import Run
from vidseq.workflows.evaluate import evaluate
from vidseq.workflows.report_action import action_details
from vidseq.workflows.report_caption import caption_details
from vidseq.workflows.results import Failure, Result
from vidseq.workflows.runs import find_run
from vidseq.workflows.workspace import Place, Workspace, mark_written


class Reported(Result):
    path: str
    runs: list[str]


def write_report(
    runs: Sequence[Place] | Place = None, *, out: Place = None, compute: Compute = Compute(), workdir: Place = None
) -> Reported:
    """Write one HTML file about these runs, scored on their test splits. The default is the newest finished run."""
    if out and (Path(out).suffix.lower() not in (".html", ".htm") or Path(out).is_dir()):
        raise VidseqError(f"--out {out}: the report is one HTML file. Name a file that ends in .html.")
    workspace = Workspace(workdir)
    names = [runs] if isinstance(runs, str | PathLike) else runs or [None]
    found = [find_run(workspace, name) for name in names]
    stem = found[0].name + (f"-and-{len(found) - 1}-more" if len(found) > 1 else "")
    path = Path(out).expanduser().absolute() if out else workspace.root / "reports" / f"{stem}.html"
    mark_written(workspace.root)
    place(compute)  # a wrong --device is a refusal, not a report without results
    sections = [summarise(run) for run in found]
    failed: dict[str, Failure] = {}
    for run, section in zip(found, sections, strict=True):
        try:
            failed |= {failure.id: failure for failure in _add_test(section, run, workspace, compute)}
        except VidseqError as error:
            # The message may advise options that only `eval` has.
            section.notes.append(f"There are no test results, since `vidseq eval` says: {error}")
            progress.say(f"{run.name}: {section.notes[-1]}")
    atomic.write_text(path, render(sections))
    return Reported(path=str(path), runs=[run.name for run in found], failed=list(failed.values()))


def _add_test(section: Section, run: Run, workspace: Workspace, compute: Compute) -> list[Failure]:
    result, first = evaluate(run.folder, compute=compute, workdir=workspace.root), run.folds[0]
    section.test = result.model_dump()
    if run.task == "action":
        section.action = action_details(first, result.answers)
    else:
        section.captions = caption_details(first, *result.answers)
    if first is not run:
        section.notes.append("Scores are means over the folds. The confusion and the examples are from the first fold.")
    return result.failed
