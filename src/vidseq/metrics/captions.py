"""The COCO caption metrics, from raw text."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

from vidseq.errors import VidseqError
from vidseq.metrics.bleu import bleu
from vidseq.metrics.cider import CiderReward
from vidseq.metrics.rouge import rouge_l
from vidseq.metrics.score import Score
from vidseq.text.tokenizer import choose_tokenizer, tokenize

_BLEU = tuple(f"bleu{n}{suffix}" for suffix in ("", "_no_penalty") for n in range(1, 5))
CAPTION_METRICS = (*_BLEU, "rouge_l", "cider")


def score_captions(
    candidates: Sequence[str],
    references: Sequence[Sequence[str]],
    metrics: Sequence[str] = CAPTION_METRICS,
    tokenizer: str | None = None,
) -> dict[str, Score]:
    """Score one candidate for each item against that item's references.

    `metrics` may also name "meteor". The default tokenizer is chosen from the references alone, so that
    all systems on one test set get the same one.
    """
    _check(candidates, references, metrics)
    tokenizer = tokenizer or choose_tokenizer(chain.from_iterable(references))
    said = [tokenize(text, tokenizer) for text in candidates]
    wanted = [[tokenize(text, tokenizer) for text in group] for group in references]

    values: dict[str, float] = {}
    if "meteor" in metrics:
        from vidseq.metrics.meteor import meteor  # spares the other metrics the import of subprocess

        values["meteor"] = meteor(said, wanted)
    if "rouge_l" in metrics:
        values["rouge_l"] = sum(map(rouge_l, said, wanted)) / len(said)
    if not {*_BLEU, "cider"}.isdisjoint(metrics):
        values |= _ngram_scores(said, wanted)

    fewest, most = min(map(len, references)), max(map(len, references))
    signature = f"tok:{tokenizer}|refs:{most if fewest == most else f'{fewest}-{most}'}"
    return {name: Score(values[name], len(said), signature) for name in metrics}


def _ngram_scores(candidates: list[list[str]], references: list[list[list[str]]]) -> dict[str, float]:
    number = defaultdict[str, int](count().__next__).__getitem__
    cider = CiderReward([[list(map(number, tokens)) for tokens in group] for group in references])
    comparison = cider.ngrams.compare(range(len(candidates)), [list(map(number, c)) for c in candidates])
    return bleu(cider.ngrams, comparison) | {"cider": float(cider.score(comparison).mean())}


def _check(candidates: Sequence[str], references: Sequence[Sequence[str]], metrics: Sequence[str]) -> None:
    legal = (*CAPTION_METRICS, "meteor")
    for name in metrics:
        if name not in legal:
            raise VidseqError(f"Unknown caption metric {name!r}. Choose from: {', '.join(legal)}.")
    if len(candidates) != len(references):
        raise VidseqError(
            f"There are {len(candidates)} captions but references for {len(references)} items. "
            "Give one caption for each item."
        )
    if not candidates:
        raise VidseqError("There are no captions to score.")
    for index, group in enumerate(references):
        if isinstance(group, str) or not group:
            raise VidseqError(f"Item {index} needs a list of one or more references, but has {group!r}.")
