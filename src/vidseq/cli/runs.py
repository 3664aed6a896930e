import json

from vidseq.cli import options as shared
from vidseq.cli.output import table


def runs(workdir: shared.Workdir = None, as_json: shared.Json = False) -> None:
    """List the runs, oldest first, with their validation scores.

    Example: vidseq runs
    """
    from vidseq.workflows.runs import list_runs

    rows: list[dict] = [
        {
            "run": run.name,
            "task": run.task,
            "model": run.record.model,
            "input": run.record.request.features.input,
            "data": str(run.record.request.data.path),
            "finished": run.record.finished and run.record.finished.astimezone().isoformat(" ", "minutes"),
            "validation": run.record.validation,
        }
        for run in list_runs(workdir)
    ]
    if as_json:
        print(json.dumps({"runs": rows}, indent=1))
        return
    for row in rows:
        row["validation"] = next((f"{name} {value:.4f}" for name, value in row["validation"].items()), "")
        row["finished"] = (row["finished"] or "no")[:16]
    table((list(row.values()) for row in rows), ["run", "task", "model", "input", "data", "finished", "validation"])
