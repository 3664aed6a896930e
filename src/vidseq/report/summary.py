"""What a run's record alone can show, with no data and no network."""

from collections import Counter, defaultdict
from typing import Any

from vidseq import progress
from vidseq.models.fusion.bank import ACTIVATIONS
from vidseq.report import charts
from vidseq.report.command import reproduce
from vidseq.report.content import FoundFusion, Section
from vidseq.training.run import Run
from vidseq.training.searched import SearchPlan


def summarise(run: Run) -> Section:
    search = run.folds[0].record.plan.get("search")
    return Section(
        name=run.name,
        facts=_facts(run),
        settings=_settings(run),
        command=reproduce(run),
        validation=run.record.validation,
        curves=_curves(run),
        fusion=_fusion(SearchPlan.model_validate(search)) if search else None,
    )


def _trained(run: Run) -> list[Run]:
    """The runs within this one that hold networks."""
    return run.parts or [run]


def _prefix(run: Run, part: Run) -> str:
    """Fused runs may have networks of the same name."""
    return f"{part.name}: " if run.record.plan.get("parts") else ""


def _facts(run: Run) -> dict[str, str]:
    record, request, first = run.record, run.record.request, run.folds[0].record
    specs = [spec for part in _trained(run) for spec in part.record.specs]
    inputs = dict.fromkeys(spec.input for spec in specs)
    encoders = dict.fromkeys(spec.weights.name if spec.weights else spec.encoder for spec in specs)
    samplings = dict.fromkeys(
        f"{spec.fps:g} a second" if spec.fps else f"1 in {spec.every}" if spec.every > 1 else "all"
        for spec in specs
        if first.rate and spec.encoder in ("backbone", "pixels")
    )
    counts = Counter(side for side, _, _ in first.items.values())
    sizes = ", ".join(f"{counts[side]:,} {side}" for side in ("train", "val", "test"))
    folds = f"{len(run.folds)} folds, the first" if len(run.folds) > 1 else f"fold {request.fold}"
    streams = first.plan.get("parts") or [member["name"] for member in first.plan.get("members", ())]
    weights = zip(streams, first.plan["late"]["weights"], strict=False) if len(streams) > 1 else ()
    shares = ", ".join(f"{name} {weight:.2f}" for name, weight in weights)
    facts = {
        "Task": run.task,
        "Model": record.model,
        "Data": str(request.data.path),
        "Split": f"official, {folds}: {sizes}" if first.official_split else f"not an official one: {sizes}",
        "Input": " + ".join(inputs),
        "Features": ", ".join(encoders),
        "Frames": ", ".join(samplings),
        "Fusion": f"late: {shares}" if shares and request.fusion == "late" else request.fusion * (len(inputs) > 1),
        "Tuned stages": str(request.finetune or ""),
        "Refitted": "on training and validation data" * first.refitted,
        "Parameters": f"{record.parameters:,}",
        "Training time": progress.duration(sum(part.record.training_seconds for part in _trained(run))),
        "Seed": str(request.seed),
        "Finished": f"{record.finished:%Y-%m-%d %H:%M} UTC, vidseq {record.version}",
    }
    return {name: text for name, text in facts.items() if text}


def _settings(run: Run) -> dict[str, dict[str, Any]]:
    """Every setting of each network, the defaults included."""
    found = {}
    for part in _trained(run.folds[0]):
        plan, prefix = part.record.plan, _prefix(run, part)
        for network in plan.get("members", [plan]):
            name = ", ".join(network[key] for key in ("name", "model") if key in network)
            found[prefix + name] = network["options"] | network["settings"]
        if plan.get("search"):
            found[f"{prefix}fusion search"] = plan["search"]["settings"]
    return found


def _curves(run: Run) -> dict[str, str]:
    """A chart for each phase of training. Folds share one, with a line each."""
    phases = defaultdict(list)
    for part in _trained(run):
        for phase, history in part.record.history.items():
            phases[_prefix(run, part) + phase].append(history)
    return {phase: charts.curves(histories) for phase, histories in phases.items()}


def _fusion(plan: SearchPlan) -> FoundFusion:
    layers = [(first, second, ACTIVATIONS[kind]) for first, second, kind in plan.architecture]
    scores = [trial.score for trial in sorted(plan.trials, key=lambda trial: trial.step)]
    return FoundFusion(plan.names, layers, plan.spelled(), len(scores), charts.search(scores))
