"""METEOR 1.5 (Denkowski and Lavie, 2014), by running the jar that the `meteor` extra installs."""

import importlib.util
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from vidseq.errors import VidseqError, install_hint


def meteor(candidates: Sequence[Sequence[str]], references: Sequence[Sequence[Sequence[str]]]) -> float:
    """The corpus score of tokenized sentences. It pools statistics, so it is not a mean over items."""
    jar = _find_jar()
    java = shutil.which("java")
    if java is None:
        raise VidseqError("METEOR needs Java, and `java` is not on PATH. Install a Java runtime.")
    # The jar's file mode has no separator that a caption could contain, but wants equally many references
    # for all items. Only an item's best reference counts, so repeating one changes nothing.
    most = max(map(len, references))
    padded = [group[min(index, len(group) - 1)] for group in references for index in range(most)]
    with tempfile.TemporaryDirectory() as folder:
        for name, sentences in (("candidates", candidates), ("references", padded)):
            Path(folder, name).write_text("".join(" ".join(s) + "\n" for s in sentences), encoding="utf-8")
        command = [java, "-Xmx2G", "-Dfile.encoding=UTF-8", "-jar", str(jar), "candidates", "references"]
        command += ["-l", "en", "-norm", "-r", str(most)]
        done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
    found = re.search(r"^Final score:\s+(\S+)", done.stdout, re.MULTILINE)
    if done.returncode or not found:
        said = (done.stderr.strip() or done.stdout.strip())[:300]
        raise VidseqError(f"METEOR failed. It needs a working Java and 2 GB of memory. Java said: {said}")
    return float(found[1])


def _find_jar() -> Path:
    spec = importlib.util.find_spec("pycocoevalcap")
    for folder in (spec and spec.submodule_search_locations) or ():
        if (jar := Path(folder, "meteor", "meteor-1.5.jar")).is_file():
            return jar.resolve()
    raise VidseqError(f"METEOR needs the `meteor` extra: {install_hint('meteor')}")
