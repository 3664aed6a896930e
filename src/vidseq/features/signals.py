"""Sound, series and text to stored features."""

import zlib
from collections.abc import Callable, Sequence

import numpy as np

from vidseq import progress
from vidseq.errors import UnreadableError
from vidseq.features.job import Job
from vidseq.machine import Compute
from vidseq.parallel import mapped
from vidseq.store.store import Store
from vidseq.store.writer import Writer
from vidseq.text.tokenizer import tokenize

WORD_BUCKETS = 1 << 15
_MOST_WORDS = 512

Rows = tuple[np.ndarray, np.ndarray]  # values (T, ...) and their times (T,)


def _sound(job: Job) -> list[Rows]:
    from vidseq.media.sound import log_mel

    return [log_mel(job.source.path)]


def _series(job: Job) -> list[Rows]:
    from vidseq.media.series import read_series

    values = read_series(job.source.path, job.spec.columns or ())
    return [(values, np.arange(len(values), dtype=float))]


def _words(job: Job) -> list[Rows]:
    """Words are hashed, so the stored form needs no vocabulary and cannot leak one."""
    words = tokenize(job.text, "ptb+char")[:_MOST_WORDS] or [""]
    ids = np.array([[zlib.crc32(word.encode()) % WORD_BUCKETS] for word in words], np.uint16)
    return [(ids, np.arange(len(ids), dtype=float))]


def extract_signals(jobs: Sequence[Job], store: Store, compute: Compute) -> None:
    """Do jobs that share one encoder. A source that cannot be read gets its job's `error` set."""
    spec = jobs[0].spec
    read: Callable[[Job], list[Rows]]
    if spec.weights:
        from vidseq.features.language import LanguageEncoder

        read = LanguageEncoder(spec.weights, compute)
    else:
        read = {"log-mel": _sound, "series": _series, "words": _words}[spec.encoder]

    def attempt(job: Job) -> list[Rows]:
        try:
            return read(job)
        except UnreadableError as error:
            job.error = error
            return []

    with Writer(store, "cpu float32") as writer, progress.track(f"Reading {spec.input}", len(jobs), "files") as advance:
        for job, results in zip(jobs, mapped(attempt, jobs, compute.cores), strict=True):
            for wanted, (values, times) in zip(job.stored_rows, results, strict=False):
                job.frames = len(values)
                writer.add(wanted, job.source.fingerprint, 0, values, times.tolist())
                writer.finish(wanted, job.source.fingerprint)
            advance(1)
