"""Time and peak memory on very large inputs, each beside one a tenth of its size: python benchmarks/limits.py

No backbone runs, so the figures are those of vidseq's own reading, batching and storing.
"""

import tempfile
from pathlib import Path

import inputs
from timing import vidseq


def run(scratch: Path, tenths: int) -> None:
    def measure(label: str, *arguments: object) -> None:
        print(f"{label}: {vidseq(*arguments, '--workdir', scratch / 'work')}", flush=True)

    features = ["extract-features", "--backbone", "none"]
    inputs.clips(long := scratch / "long", 1, 3600 * tenths, 36, 64, 5)
    measure(f"features of {12 * tenths} minutes at 5 fps", *features, long)
    measure(f"flow of {12 * tenths} minutes at 5 fps", "extract-flow", long)
    inputs.clips(large := scratch / "4k", 1, 6 * tenths, 2160, 3840)
    measure(f"rgb and flow features of {6 * tenths} frames of 4K", *features, large, "--input", "rgb+flow")
    inputs.many_files(files := scratch / "files", 10_000 * tenths)
    measure(f"features of {10_000 * tenths} files", *features, files)
    measure("the same again", *features, files)
    inputs.features(data := scratch / "large", 200 * tenths, 512, 1024)
    source = [data / "features.npy", "--ids", data / "ids.txt", "--axes", "tc"]
    measure(f"importing {200 * tenths} MB", "store", "import", *source, "--data", data / "labels.csv")
    measure("training on it", "train-action", "--model", "mean-pool", "--epochs", 1)


if __name__ == "__main__":
    for size in (1, 10):
        with tempfile.TemporaryDirectory() as temporary:
            run(Path(temporary), size)
