"""The `vidseq` program."""

import atexit
import errno
import gc
import io
import os
import sys
from typing import Annotated

import typer

from vidseq import progress
from vidseq.cli import (
    doctor,
    evaluate,
    extract_features,
    extract_flow,
    fuse,
    inspect,
    models,
    predict,
    preview,
    report,
    runs,
    search,
    store,
    train,
)
from vidseq.cli.display import Bars, Lines
from vidseq.errors import VidseqError
from vidseq.garbage import collecting_rarely

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(inspect.inspect)
app.command()(preview.preview)
app.command()(extract_flow.extract_flow)
app.command()(extract_features.extract_features)
app.command()(train.train_action)
app.command()(train.train_caption)
app.command()(train.train_describe)
app.command()(fuse.fuse)
app.command("eval")(evaluate.evaluate)
app.command()(predict.predict)
app.command()(search.search)
app.command()(report.report)
app.command()(models.models)
app.command()(runs.runs)
app.add_typer(store.app, name="store")
app.command()(doctor.doctor)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"vidseq {version('vidseq')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """From a folder of videos or images to a trained sequence model and its answers."""


def _refusal(error: Exception) -> str | None:
    """The message for an error that is the user's to fix."""
    if isinstance(error, VidseqError):
        return str(error)
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return f"{where}the disk is full. Finished work is kept: free some space and run the command again."
        return f"{where}{error.strerror or error}."
    kind = type(error).__name__  # by name, since torch and pydantic are slow to import
    if kind == "OutOfMemoryError":
        return "The GPU is out of memory. Stop its other jobs, --set a smaller batch size, or use --device cpu."
    if kind == "ValidationError":
        problem = error.errors()[0]  # type: ignore[attr-defined]
        return f"{problem['loc'][0]} cannot be {problem['input']!r}: {problem['msg']}."
    return None


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # NumPy does no large products here, and its idle threads would spin against torch's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    progress.use(Bars() if sys.stderr.isatty() else Lines())
    if os.environ.get("RANK", "0") != "0" and "TORCHELASTIC_RUN_ID" in os.environ:  # the first process speaks for all
        progress.use(progress.Display())
        sys.stdout = io.StringIO()
    if arguments is None:
        atexit.register(gc.freeze)  # a last collection among torch's objects would take most of a second
    try:
        with collecting_rarely():
            app(arguments, prog_name="vidseq")
    except Exception as error:
        if (message := _refusal(error)) is None:
            raise
        Lines().say(f"Error: {message}")
        sys.exit(1)
