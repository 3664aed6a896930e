"""`eval --predictions --references`, which loads neither a run nor torch."""

import os
from collections.abc import Sequence
from pathlib import Path

from vidseq.datasets.predictions import read_scored_captions
from vidseq.metrics.captions import CAPTION_METRICS, score_captions
from vidseq.workflows.results import Evaluation, evaluation


def score_file(
    predictions: str | os.PathLike[str], references: str | os.PathLike[str], metrics: Sequence[str] = ()
) -> Evaluation:
    """Score a file of captions against a file of references."""
    candidates, wanted = read_scored_captions(Path(predictions), Path(references))
    return evaluation(score_captions(candidates, wanted, metrics or CAPTION_METRICS), len(candidates))
