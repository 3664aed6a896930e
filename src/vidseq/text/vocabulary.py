"""The words that a captioner knows, and their ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, takewhile

from vidseq.errors import VidseqError

END = 0  # also starts a sentence
UNKNOWN = 1
_SPECIALS = ("<end>", "<unk>")

# An automatic threshold may turn at most this share of the running text into UNKNOWN.
_MAX_LOSS = 0.03


class Vocabulary:
    """`words` leaves out END and UNKNOWN; ids and `len()` include them."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._names = [*_SPECIALS, *self.words]
        self._ids = {word: index for index, word in enumerate(self.words, len(_SPECIALS))}

    @classmethod
    def build(cls, sentences: Sequence[Sequence[str]], min_count: int | None = None) -> "Vocabulary":
        """Keep the words seen `min_count` times, commonest first. None suits the threshold to the data."""
        counts = Counter(chain.from_iterable(sentences))
        if not counts:
            raise VidseqError("The training captions hold no words. Check which column is read as the caption.")
        if min_count is None:
            min_count = _suitable_threshold(counts)
        words = [word for word, count in counts.items() if count >= min_count]
        if not words:
            raise VidseqError(
                f"No word occurs {min_count} times in the training captions. "
                f"Lower min_count to {max(counts.values())} or less."
            )
        return cls(sorted(words, key=lambda word: (-counts[word], word)))

    def __len__(self) -> int:
        return len(self._names)

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """The tokens' ids, with no END added."""
        return [self._ids.get(token, UNKNOWN) for token in tokens]

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The tokens before the first END."""
        return [self._names[index] for index in takewhile(lambda index: index != END, ids)]

    def coverage(self, sentences: Iterable[Sequence[str]]) -> float:
        """The share of the running text that is in the vocabulary."""
        known = [token in self._ids for token in chain.from_iterable(sentences)]
        return sum(known) / len(known) if known else 1.0


def _suitable_threshold(counts: Counter[str]) -> int:
    """One more for each 50,000 tokens up to 5, but lower in a language whose words are mostly rare."""
    total = counts.total()
    for threshold in range(min(5, 1 + total // 50_000), 1, -1):
        if sum(count for count in counts.values() if count < threshold) <= _MAX_LOSS * total:
            return threshold
    return 1
