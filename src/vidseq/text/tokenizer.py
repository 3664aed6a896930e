"""Text to lower-case tokens without punctuation, as the COCO caption scorer makes them, and back."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, pairwise

from vidseq.errors import VidseqError
from vidseq.text import treebank

TOKENIZERS = ("ptb", "ptb+char")

_UNSPACED = re.compile(
    "["
    "\u0e00-\u0eff"  # Thai, Lao
    "\u1000-\u109f\ua9e0-\ua9ff\uaa60-\uaa7f"  # Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # iteration marks, kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
    "]"
)
# Above what a few quoted shop signs reach, and below Japanese that is full of Latin brand names.
_UNSPACED_SHARE = 0.1

_BRACKETS = {name: bracket for bracket, name in treebank.BRACKETS.items()}
_JOINS_LEFT = {"n't", "'s", "'m", "'d", "'re", "'ve", "'ll", "%", ")", "]", "}", *"。、，！？।،؟"}
_JOINS_RIGHT = {"(", "[", "{", "y'", "'t"}


def choose_tokenizer(texts: Iterable[str]) -> str:
    """Choose "ptb+char" when a real share of the text is in scripts written without spaces."""
    text = "".join(texts)
    if text.isascii():
        return "ptb"
    unspaced = len(_UNSPACED.findall(text))
    return "ptb+char" if unspaced > _UNSPACED_SHARE * sum(map(str.isalpha, text)) else "ptb"


def tokenize(text: str, tokenizer: str = "ptb") -> list[str]:
    """Split one caption. Line breaks count as spaces."""
    _check(tokenizer)
    split = _split_characters if tokenizer == "ptb+char" else treebank.split_chunk
    return list(chain.from_iterable(map(split, treebank.chunks(text))))


def detokenize(tokens: Iterable[str], tokenizer: str = "ptb") -> str:
    """Join tokens into a sentence that tokenizes to the same tokens. It gets no capital or full stop."""
    _check(tokenizer)
    parts: list[str] = []
    previous = ""
    for token, following in pairwise([*tokens, "end"]):
        word = _BRACKETS.get(token) or _spell(token, following)
        if previous == "#" and word[:1].isdigit():
            # The Treebank writes the pound sign as "#", and prices far outnumber "#1" in descriptions.
            parts[-1] = "£"
        elif previous and not _joined(previous, word, tokenizer):
            parts.append(" ")
        parts.append(word)
        previous = word
    return "".join(parts)


def _check(tokenizer: str) -> None:
    if tokenizer not in TOKENIZERS:
        raise VidseqError(f"Unknown tokenizer {tokenizer!r}. Choose from: {', '.join(TOKENIZERS)}.")


def _spell(token: str, following: str) -> str:
    """A form that is read back as this token: "a&m" needs its capitals, and "center." its comma."""
    if token.isalnum():
        return token
    forms = (token, token.upper(), token + ",")
    return next((form for form in forms if tokenize(f"{form} {following}")[:1] == [token]), token)


def _joined(left: str, right: str, tokenizer: str) -> bool:
    if tokenizer == "ptb+char" and (_UNSPACED.match(left) or _UNSPACED.match(right)):
        return True
    wanted = (
        left in _JOINS_RIGHT
        or right in _JOINS_LEFT
        or (left, right) in treebank.CONTRACTIONS
        or (left == "$" and right[:1].isdigit())
    )
    # Joining must not make a new word, as "dog's" + "n't" would.
    return wanted and tokenize(left + right) == [treebank.BRACKETS.get(w, w.lower()) for w in (left, right)]


@lru_cache(maxsize=1 << 16)
def _split_characters(chunk: str) -> tuple[str, ...]:
    """Give each unspaced character, with its marks, a token, and leave the rest to the Treebank rules."""
    pieces = [""]
    attach = False
    for char in chunk:
        category = unicodedata.category(char)
        if attach and category[0] == "M":
            pieces[-2] += char
            continue
        attach = category[0] in "LMN" and bool(_UNSPACED.match(char))
        if attach:
            pieces += [char, ""]
        elif category[0] == "P" and (char >= "\u3000" or _UNSPACED.match(char)):
            # These scripts' own full stops and commas would otherwise be scored as words.
            pieces[-1] += " "
        else:
            pieces[-1] += char
    tokens: list[str] = []
    for index, piece in enumerate(pieces):
        tokens += [piece] if index % 2 else chain.from_iterable(map(treebank.split_chunk, piece.split()))
    return tuple(tokens)
