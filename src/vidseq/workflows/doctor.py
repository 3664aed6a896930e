"""`doctor`: what this installation and this machine can do."""

import platform
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from vidseq.errors import VidseqError
from vidseq.garbage import collecting_rarely
from vidseq.machine import Compute, usable_cores
from vidseq.workflows.results import Failure, Result

_EXTRAS = {"cluster": "distributed", "meteor": "pycocoevalcap", "tensorboard": "tensorboard", "text": "transformers"}


class Diagnosis(Result):
    """`failed` lists the checks that a working installation passes, and this one did not."""

    system: str
    cores: int
    versions: dict[str, str]
    devices: dict[str, str]  # the precision that `auto` chooses on each
    codecs: list[str]
    extras: dict[str, bool]
    java: str


@collecting_rarely()
def doctor() -> Diagnosis:
    """Describe the installation, and try the compiled libraries that most often break."""
    failed = []

    def attempt(name: str, check: Callable[[], Any]) -> Any:
        try:
            return check()
        except Exception as error:  # a broken library may raise anything, and the other checks still matter
            failed.append(Failure(id=name, reason=f"{type(error).__name__}: {error}. Reinstall it"))

    devices = attempt("torch", _devices) or {}
    codecs = [*(attempt("av", _video_codecs) or ()), *(attempt("pillow", _image_codecs) or ())]
    attempt("torchvision and timm", lambda: import_module("timm"))
    attempt("opencv-contrib-python-headless", lambda: import_module("cv2").optflow)
    attempt("numba", lambda: import_module("numba"))
    required = [re.split(r"[^\w-]", line)[0] for line in metadata.requires("vidseq") or () if "extra ==" not in line]
    versions = {name: _version(name) or "missing" for name in ("vidseq", *required)}
    return Diagnosis(
        system=f"{platform.system()} {platform.machine()}",
        cores=usable_cores(),
        versions={"python": platform.python_version(), **versions},
        devices=devices,
        codecs=codecs,
        extras={extra: bool(_version(package)) for extra, package in _EXTRAS.items()},
        java=_java(),
        failed=failed,
    )


def _version(package: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


def _devices() -> dict[str, str]:
    from vidseq.features.devices import place

    devices = {}
    for kind in ("cuda", "mps", "cpu"):
        with suppress(VidseqError):
            devices[kind] = str(place(Compute(device=kind)).dtype).removeprefix("torch.")
    return devices


def _video_codecs() -> list[str]:
    """Those that vidseq writes, each tried by writing a clip and reading it back."""
    import numpy as np

    from vidseq.media.frames import read_frames
    from vidseq.media.write import write_video

    trials = {"h264": ("clip.mp4", False), "ffv1": ("clip.mkv", True)}
    with tempfile.TemporaryDirectory() as folder:
        for name, lossless in trials.values():
            write_video(Path(folder, name), [np.zeros((16, 16, 3), np.uint8)] * 2, 25, lossless=lossless)
            for frame in read_frames(Path(folder, name)):
                frame.rgb()
    return list(trials)


def _image_codecs() -> list[str]:
    from PIL import features

    libraries = {"jpeg": "jpg", "png": "zlib", "tiff": "libtiff", "webp": "webp", "avif": "avif"}
    present = features.get_supported()
    return [name for name, library in libraries.items() if library in present]


def _java() -> str:
    """The first line of its version. macOS has a `java` that only fails when no runtime is installed."""
    with suppress(OSError, subprocess.SubprocessError):
        if java := shutil.which("java"):
            done = subprocess.run([java, "-version"], capture_output=True, errors="replace", timeout=20, check=True)
            return next((line for line in done.stderr.splitlines() if "version" in line), java)
    return "missing"
