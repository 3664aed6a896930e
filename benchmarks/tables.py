"""The accuracy tables of docs/results.md: python benchmarks/tables.py TABLE DATA [options for training]

Runs are named after their rows, and a finished one is not trained again.
"""

import argparse
import shlex
from pathlib import Path
from statistics import fmean, stdev

from vidseq.cli.main import main
from vidseq.machine import Compute
from vidseq.models.table import MODELS
from vidseq.training.run import Run
from vidseq.workflows.evaluate import evaluate
from vidseq.workflows.workspace import Workspace

TABLES = {
    "actions": ("action", {name: f"--input rgb+flow --every 4 --model {name}" for name in MODELS["action"]}),
    "captions": (
        "caption",
        {
            **{f"lrcn-{v}": f"--model lrcn --set variant={v}" for v in ("1u", "2u", "2f", "4f")},
            **{f"attend-{a}": f"--model attend --set attention={a}" for a in ("soft", "hard")},
            "self-critical": "--set critical_epochs=3",
        },
    ),
    "descriptions": ("describe", {name: f"--model {name}" for name in ("crf-seq2seq", "crf-max", "crf-prob")}),
    "fusion": (
        "action",
        {
            **{fusion: f"--fusion {fusion}" for fusion in ("late", "concat", "add", "mfas")},
            "learned": "--set late=learned",
            "random": "--fusion mfas --set strategy=random",
        },
    ),
}


def trained(task: str, data: Path, name: str, options: list[str]) -> Run:
    try:
        main([f"train-{task}", str(data), "--name", name, "--resume", *options])
    except SystemExit as stop:
        if stop.code:
            raise
    return Run(Workspace().runs / name)


def test_scores(run: Run, compute: Compute) -> dict[str, float]:
    scores = evaluate(run.folder, compute=compute).metrics
    if run.task == "caption":
        beam = evaluate(run.folder, settings={"search": "beam"}, compute=compute).metrics
        scores |= {f"{name}_by_beam": value for name, value in beam.items()}
    return scores


def spread(values: list[float]) -> str:
    return f"{100 * fmean(values):.1f}" + (f" ± {100 * stdev(values):.1f}" if len(values) > 1 else "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", help="only these, separated by commas")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--workers", type=int, default=Compute().cores)
    given, extra = parser.parse_known_args()
    (task, rows), lines = TABLES[given.table], []
    for row in given.rows.split(",") if given.rows else rows:
        options = [*shlex.split(rows[row]), *extra, "--workers", str(given.workers)]
        runs = [
            trained(task, given.data, f"{given.data.stem}-{row}-{seed}", [*options, "--seed", str(seed)])
            for seed in range(given.seeds)
        ]
        scores = [test_scores(run, Compute(workers=given.workers)) for run in runs]
        chosen_by = next(iter(runs[0].record.validation))
        cells = {f"validation {chosen_by}": spread([run.record.validation[chosen_by] for run in runs])}
        shown = ("top1", "bleu4", "cider", "baseline", "slot_accuracy")
        cells |= {
            name: spread([s[name] for s in scores]) for name in scores[0] if name.startswith(shown) and "." not in name
        }
        cells["parameters"] = f"{runs[0].record.parameters / 1e6:.1f} M"
        cells["training"] = f"{fmean(run.record.training_seconds for run in runs):.0f} s"
        lines.append(f"| {row} | " + " | ".join(f"{name} {value}" for name, value in cells.items()) + " |")
    print("\n".join(lines))
