from typing import Annotated, Any

from typer import Option

from vidseq import progress
from vidseq.cli import options as shared
from vidseq.cli.output import finish, line, table

_LISTED = 10  # sets of duplicates; --json has them all


@shared.with_groups(reading=shared.reading_group, compute=shared.compute_group)
def inspect(
    data: shared.Data = None,
    input: Annotated[str | None, Option(metavar="A+B", help="The table's columns that hold inputs.")] = None,
    decode: Annotated[bool, Option("--decode", help="Read every file to its end, to find damage.")] = False,
    reading: Any = None,
    compute: Any = None,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Show what vidseq recognises in some data, and what is wrong with it, before any costly work.

    Example: vidseq inspect ucf101/
    """
    from vidseq.workflows.inspection import inspect_data

    reading |= shared.given(inputs=shared.names(input and input.replace("+", ",")))
    finish(inspect_data(data, reading=reading, decode=decode, compute=compute, workdir=workdir), as_json, _show)


def _commonest(counts: dict[str, int]) -> str:
    return progress.examples([f"{name} ({count:,})" for name, count in counts.items()])


def _show(found: Any) -> None:
    splits, seconds = ", ".join(f"{count:,} {side}" for side, count in found.splits.items()), found.seconds
    facts = {
        "data": found.path,
        "format": found.format,
        "suits": ", ".join(f"train-{task}" for task in found.tasks),
        "items": found.items,
        "files": found.files,
        "absent": found.absent,
        "unreadable": len(found.failed),
        "split": splits and f"{splits} ({'official' if found.official_split else 'not an official one'})",
        "folds": found.folds > 1 and found.folds,
        "groups": found.groups,
        "classes": len(found.classes),
        "captions": found.captions,
        "slots": ", ".join(f"{slot} ({count:,} values)" for slot, count in found.slots.items()),
        "durations": seconds
        and f"{seconds.shortest:.1f} to {seconds.longest:.1f} s, median {seconds.median:.1f} s; "
        f"{progress.duration(seconds.total)} and about {found.frames:,} frames in all",
        "sizes": _commonest(found.sizes),
        "frame rates": _commonest(found.frame_rates),
        "duplicates": found.duplicates and f"{len(found.duplicates):,} sets of files with the same content",
    }
    table((name, f"{fact:,}" if isinstance(fact, int) else fact) for name, fact in facts.items() if fact)
    if found.classes:
        line()
        sides = list(found.splits) or ["none"]
        rows = ([name, *(counts.get(side, 0) for side in sides)] for name, counts in found.classes.items())
        table(rows, ["class", *(found.splits or ["items"])])
    remarks = [f"Note: {note}" for note in found.notes]
    remarks += [f"Same content: {progress.examples(names)}" for names in found.duplicates[:_LISTED]]
    remarks += [f"Problem: {problem}" for problem in found.problems]
    if remarks:
        line("\n" + "\n".join(remarks))
