"""Kill every writing command at random moments, and check that a rerun gives an undisturbed run's result.

python benchmarks/soak.py [--kills 100]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "examples"))

from drawn import draw_demo

_KILLS_IN_A_ROW = 3


def commands(data: Path) -> dict[str, list[str]]:
    """No backbone, so that the time goes into writing and not into loading a network."""
    videos, features = str(data / "videos"), ["--input", "rgb+flow", "--backbone", "none", "--every", "2"]
    training = [*features, "--resume", "--epochs", "6", "--set", "hidden=32"]
    return {
        "extract-flow": ["extract-flow", videos],
        "extract-features": ["extract-features", videos, *features],
        "store export": ["store", "export", "--out", "export"],
        "train-action": ["train-action", videos, "--name", "action", *training],
        "train-describe": [
            *("train-describe", videos, "--annotations", str(data / "sentences.csv"), "--model", "seq2seq"),
            *("--name", "describe", *training),
        ],
        "predict": ["predict", videos, "--run", "action", "--out", "predictions.csv"],
    }


def run(arguments: list[str], folder: Path, kill_after: float | None = None) -> bool:
    """Whether it was killed."""
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "vidseq", *arguments, "--workdir", "work", "--workers", "1"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=kill_after)
    except subprocess.TimeoutExpired:  # the process has had SIGKILL
        return True
    if done.returncode:
        raise RuntimeError(f"{arguments[0]} failed: {done.stderr}")
    return False


def results(folder: Path) -> dict[str, bytes]:
    """Every file, litter included. Shards and records differ in names and clock times; the exports vouch for them."""
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {
        str(name): path.read_bytes()
        for name, path in files.items()
        if any(part.startswith(".") for part in name.parts)
        or not ("store" in name.parts or name.name in ("run.json", "fingerprints.json"))
    }


def soak(scratch: Path, kills: int, only: list[str] | None = None, seed: int = 0) -> int:
    """The number of kills that landed. Raises if a result differs."""
    rng, landed, rounds, took = random.Random(seed), 0, 0, {}
    draw_demo(scratch / "data", repeats=2)
    steps = {name: arguments for name, arguments in commands(scratch / "data").items() if not only or name in only}
    for name, arguments in steps.items():
        started = time.monotonic()
        run(arguments, scratch / "calm")
        took[name] = time.monotonic() - started
    wanted = results(scratch / "calm")
    while landed < kills:
        folder = scratch / f"round{(rounds := rounds + 1)}"
        for name, arguments in steps.items():
            for _ in range(min(_KILLS_IN_A_ROW, kills - landed)):
                if not run(arguments, folder, rng.uniform(0.4, 0.95) * took[name]):
                    break
                landed += 1
            run(arguments, folder)
        found = results(folder)
        if differing := [name for name in wanted.keys() | found.keys() if wanted.get(name) != found.get(name)]:
            raise AssertionError(f"After {landed} kills these differ: {sorted(differing)[:10]}")
        print(f"{landed} kills, and the same {len(found)} files", flush=True)
    return landed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    with tempfile.TemporaryDirectory() as temporary:
        soak(Path(temporary), parser.parse_args().kills)
