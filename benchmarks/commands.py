"""Every command and its Python call, as whole processes, beside a plain baseline: python benchmarks/commands.py FOLDER

The inputs are drawn into FOLDER once, at a small size and at ten times that. The baselines are in `plain.py`.
"""

import argparse
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import inputs
from timing import Cost, process

from vidseq.machine import usable_cores

PLAIN = Path(__file__).with_name("plain.py").resolve()
INPUTS: dict[str, Callable[[Path, int], None]] = {
    "1080p": lambda path, n: inputs.clips(path, n, 100, 1080, 1920),
    "sparse": lambda path, n: inputs.looped(path, path.parent / "1080p/0/0.mp4", 8 * n),
    "clip": lambda path, n: inputs.clips(path, 1, 100 * n, 240, 320),
    "long": lambda path, n: inputs.looped(path, path.parent / "clip/0/0.mp4", 15),
    "tiny": lambda path, n: inputs.clips(path, 200 * n, 4, 64, 64),
    "photos": lambda path, n: inputs.photographs(path, 30 * n),
    "videos": lambda path, n: inputs.features(path, 1000 * n, 32, 768),
    "images": lambda path, n: inputs.features(path, 1000 * n, 768),
}


class Case(NamedTuple):
    command: str
    call: str
    baseline: str = ""


def flow(data: str, every: int = 1) -> Case:
    call = f"extract_flow('{data}', every={every})"
    return Case(f"extract-flow {data} --every {every}", call, f"flow {data} OUT {usable_cores()} 8")


def features(data: str, sampling: str, value: int, every: int) -> Case:
    call = f"extract_features('{data}', features=FeatureOptions({sampling}={value}))"
    return Case(f"extract-features {data} --{sampling} {value}", call, f"features {data} OUT {every}")


def imported(data: str, axes: str) -> Case:
    return Case(
        f"store import {data}/features.npy --ids {data}/ids.txt --data {data}/labels.csv --axes {axes}",
        f"import_features(['{data}/features.npy'], ids='{data}/ids.txt', data='{data}/labels.csv', axes='{axes}')",
        f"to_hdf5 {data} OUT",
    )


def trained(task: str, name: str, model: str, baseline: str = "") -> Case:
    setting = "refit=false" if task == "action" else "search=beam"
    return Case(
        f"train-{task} --name {name} --model {model} --epochs 10 --set {setting}",
        f"train_{task}(name='{name}', model='{model}', epochs=10, settings=dict([{setting.split('=')}]))",
        baseline,
    )


# The cases of a group run in order, in one work directory.
GROUPS = {
    "flow": [flow("1080p"), flow("long", 4), flow("tiny")],
    "features": [
        features("1080p", "every", 1, 1),
        features("sparse", "fps", 1, 25),
        features("long", "every", 10, 10),
        features("photos", "every", 1, 1),
    ],
    "clips": [
        Case("inspect tiny", "inspect_data('tiny')", "inspect tiny"),
        features("tiny", "every", 4, 4),
        features("tiny", "every", 4, 4)._replace(baseline=""),
        Case("train-action --every 4", "train_action(features=FeatureOptions(every=4))"),
        Case("predict clip/0/0.mp4", "predict(['clip/0/0.mp4'])", "features clip OUT 4"),
        Case("preview clip/0/0.mp4", "preview('clip/0/0.mp4')"),
        Case("report", "write_report()"),
    ],
    "actions": [
        imported("videos", "tc"),
        trained("action", "a", "lrcn", "lstm videos 10"),
        Case("eval", "evaluate()", "lstm videos 0"),
        trained("action", "b", "temporal"),
        Case("fuse a b", "fuse(['a', 'b'])"),
        Case("store verify", "verify_store()", "checksums videos"),
        Case("store export --out OUT", "export_store('OUT')", "split_array videos OUT"),
        Case("store list", "list_store()"),
        Case("runs", "list_runs()"),
        Case("store prune --unused", "prune_store(unused=True)"),
    ],
    "captions": [
        imported("images", "c"),
        trained("caption", "c", "lrcn"),
        Case("eval", "evaluate()"),
        Case("eval --metric medr", "evaluate(metrics=['medr'])"),
        Case("search 'a dog runs'", "search('a dog runs')"),
        trained("describe", "d", "crf-prob"),
    ],
    "others": [Case("--help", "__all__"), Case("models", "list_models()"), Case("doctor", "doctor()")],
}


def measure(case: Case, scratch: Path) -> str:
    def cost(way: str, *arguments: str) -> Cost:
        os.environ["VIDSEQ_WORKDIR"] = str(scratch / way)
        with tempfile.TemporaryDirectory(dir=scratch) as out:
            return process(*(argument.replace("OUT", Path(out).as_posix()) for argument in arguments))

    is_flow = case.command.startswith("extract-flow")
    ours = cost("cli", "-m", "vidseq", *shlex.split(case.command), *["--json"] * is_flow)
    call = cost("api", "-c", f"import vidseq; vidseq.{case.call.replace('=Feature', '=vidseq.Feature')}")
    if not case.baseline:
        return f"{ours} | {call} | |"
    plain = cost("plain", str(PLAIN), *case.baseline.split())
    if is_flow:  # OpenCV is too slow to wait for
        plain = plain._replace(seconds=ours.json["pairs"] / plain.json)
    return f"{ours} | {call} | {plain} | {plain.seconds / ours.seconds:.1f}"


def prepare(folder: Path, size: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in INPUTS.items():
        if not (folder / name).exists():
            shutil.rmtree(draft := folder / "draft", ignore_errors=True)
            make(draft, size)
            draft.rename(folder / name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--groups", nargs="*", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 10])
    given = parser.parse_args()
    print("| Command | Size | Command line | Python | Baseline | Times |\n|---|---|---|---|---|---|")
    for size in given.sizes:
        prepare(given.folder / str(size), size)
        os.chdir(given.folder / str(size))
        for group in given.groups:
            with tempfile.TemporaryDirectory() as temporary:
                for case in GROUPS[group]:
                    label = re.sub(" --(ids|name|data|set|axes|out) [^ ]+", "", case.command)
                    print(f"| `{label}` | {size} | {measure(case, Path(temporary))} |", flush=True)
