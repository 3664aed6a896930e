"""`search`."""

from vidseq.errors import VidseqError
from vidseq.machine import Compute
from vidseq.text.vocabulary import UNKNOWN
from vidseq.training.retrieval import Ranking, match
from vidseq.workflows.results import Hit, Hits, require_any
from vidseq.workflows.runs import find_run
from vidseq.workflows.workspace import Place, Reading, Workspace
from vidseq.workflows.writing import start_writing


def search(
    text: str,
    *,
    run: Place = None,
    data: Place = None,
    reading: Reading = None,
    top: int = 10,
    ranking: Ranking = "rerank",
    compute: Compute = Compute(),
    workdir: Place = None,
) -> Hits:
    """The items of `data` that `text` describes best. They need no captions."""
    workspace = Workspace(workdir)
    found = find_run(workspace, run, ("caption", "describe")).folds[0]
    own = found.record.request.data
    options = workspace.options(data, reading) if data or workspace.known() else own
    # The run's own annotations may cut its videos into segments, or list items that have no files.
    is_own = options.path == own.path and not reading
    options = own if is_own else options.model_copy(update={"inputs": own.inputs})
    dataset = workspace.load(options, found.task if is_own else "features", quiet=is_own)
    writing = start_writing(found, workspace, dataset.items, options.frame_rate, compute)
    require_any(writing.examples, writing.failed)
    words = writing.writer.encode(text)[: 2 * writing.writer.plan.settings.max_words]
    if all(word == UNKNOWN for word in words):
        raise VidseqError(f"{found.name} knows none of the words in {text!r}. Use words from its training captions.")
    scores = match(writing.writer, writing.examples, [words], ranking, writing.placement)[0]
    best = [(writing.examples[k].item, float(scores[k])) for k in (-scores).argsort(kind="stable")[:top]]
    hits = [Hit(path=str(i.path or i.id), score=score, start=i.start_seconds, end=i.end_seconds) for i, score in best]
    return Hits(run=found.name, results=hits, failed=writing.failed)
