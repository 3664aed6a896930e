"""Penn Treebank word splitting, matched to the output of the COCO scorer's Java tokenizer.

At each position the longest matching rule wins, and the earlier rule on a tie.
"""

import re
import unicodedata
from functools import cache, lru_cache

BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
CONTRACTIONS = {("can", "not"), ("gon", "na"), ("wan", "na"), ("got", "ta"), ("lem", "me"), ("gim", "me")}

_CONTRACTED = {first + second: (first, second) for first, second in CONTRACTIONS}
_PUNCTUATION = {"''", "'", "``", "`", '"', ".", "?", "!", ",", ":", ";", "-", "--", "---", "----", "..."}
_SYMBOLS = {"£": "#", "€": "$", "¢": "cents", "¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"}
_SPELLINGS = BRACKETS | _SYMBOLS
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&nbsp;": '"'}
_TYPOGRAPHY = str.maketrans({"\u00ad": "", "‘": "`", "‛": "`"} | dict.fromkeys("“”«»‹›–—―…「」『』\u200b\ufeff", '"'))

_ABBREVIATIONS = (
    "adj|adm|adv|al|ala|alex|apr|ariz|assn|assoc|asst|atty|attys|aug|ave|bhd|bldg|blvd|brig|bros|calif|"
    r"capt|cf|cie|cmdr|co|col|colo|comdr|conn|corp|cos|cpl|ct|dak|dec|dept|det|dr|drs|ed\.d|elec|ens|esq|"
    "est|etc|ext|feb|fla|fri|ft|ga|gen|gov|govs|hon|inc|ind|insp|intl|invt|jan|jos|jr|jul|jun|kan|kans|ky|"
    "lieut|lt|ltd|maj|mar|md|messrs|mfg|mich|minn|mlle|mme|mo|mon|mont|mr|mrs|ms|msgr|mt|mtg|natl|neb|nev|"
    r"nov|oct|okla|penn|pfc|ph|ph\.d|plc|ppte|ppty|pres|prof|profs|pte|ptes|pty|ptys|pvt|rd|rep|reps|rev|rt|"
    "sen|sens|sep|sept|seq|sfc|sgt|spc|sq|sr|st|ste|supt|supts|sys|tel|tenn|thu|thurs|treas|tue|tues|univ|"
    "va|vs|vt|wed|wis|wisc|wm|wyo"
)
# These are also ordinary words, so they need their capital.
_CAPITAL_ABBREVIATIONS = "Ark|Az|Del|Ill|La|Mass|Miss|Ore|Pa|Tex|Wash"
_BEFORE_NUMBER = ("art", "ca", "fig", "figs", "no", "nos", "op", "pp", "prop")
_SENTENCE_OPENERS = (
    "A|About|According|Additionally|After|An|As|At|But|Earlier|He|Her|Here|However|If|In|It|Last|Many|More|"
    r"Mr\.|Ms\.|Now|Once|One|Other|Our|She|Since|So|Some|Such|That|The|Their|Then|There|These|They|This|We|"
    "What|When|While|Yet|You"
)

# The only two rules that look past a space: "plan B. The" ends a sentence, and "no. 5" does not.
_FINAL_INITIAL = re.compile(rf"\.(?<=(?<![\w.'-])[A-Za-z]\.)(?=\s*$|\s+(?:{_SENTENCE_OPENERS})\s)")
_SPACE_BEFORE_NUMBER = re.compile(
    r"\.\s(?=\d)(?:" + "|".join(rf"(?<=\b{word}\.\s)" for word in _BEFORE_NUMBER) + ")", re.IGNORECASE
)


def chunks(text: str) -> list[str]:
    """Split at white space into pieces that can each be tokenized, and cached, without their context."""
    return _SPACE_BEFORE_NUMBER.sub(".", _FINAL_INITIAL.sub(" ", text)).split()


@lru_cache(maxsize=1 << 16)
def split_chunk(chunk: str) -> tuple[str, ...]:
    """The lower-case tokens of a piece of text without white space, less the punctuation."""
    if chunk.isascii() and chunk.isalpha():
        word = chunk.lower()
        return _CONTRACTED.get(word, (word,))
    chunk = chunk.translate(_TYPOGRAPHY)
    for entity, char in _ENTITIES.items():
        chunk = chunk.replace(entity, char)
    shape = "".join(map(_stand_in, chunk))
    tokens: list[str] = []
    start = 0
    while start < len(chunk):
        matches = (match for rule in _rules() if (match := rule.match(shape, start)))
        best = max(matches, key=re.Match.end)
        end = best.end(best.lastindex or 0)
        token = chunk[start:end].lower()
        if token in _CONTRACTED and not best.lastindex:
            tokens += _CONTRACTED[token]
        elif shape[start] != "\0":
            tokens.append(_respell(token))
        start = end
    return tuple(token for token in tokens if token not in _PUNCTUATION)


def _respell(token: str) -> str:
    if token in ("n’t", "’s", "’m", "’d", "’re", "’ve", "’ll", "’"):
        return token.replace("’", "'")
    return _SPELLINGS.get(token) or token.replace("(", "-lrb-").replace(")", "-rrb-")


def _stand_in(char: str) -> str:
    """What the rules see: "é" for any other script's letter or mark, and NUL for what is dropped.

    `re` has no class for combining marks, and building one would scan all of Unicode at start-up.
    """
    if " " <= char <= "~":
        return char
    category = unicodedata.category(char)
    if category[0] in "LM" or char in "\u200c\u200d":
        # Variation selectors belong to emoji, and the joiners to Persian and Indic words.
        return "\0" if "\ufe00" <= char <= "\ufe0f" else "é"
    if category == "Nd":
        return "0"
    if category[0] == "C" or char > "\uffff":
        return "\0"
    return {"’": "'", "\u2010": "-", "\u2011": "-"}.get(char, char)


@cache
def _rules() -> list[re.Pattern[str]]:
    """Where a rule has a group, that is the token, and the rest only counts towards the match's length."""
    letter, alnum = "[A-Za-zé]", "[A-Za-zé0-9]"
    word = rf"{letter}{alnum}*(?:[.!?]{letter}{alnum}*)*"
    clitic = "'(?i:[smd]|re|ve|ll)"
    part = f"(?:[dolDOL]['`]{alnum}{{2,}}|{alnum}+)"
    compound = f"{part}(?:[-_]{part})*"
    acronym = r"[A-Za-z](?:\.[A-Za-z])+"
    dotted_compound = rf"[A-Za-z0-9][A-Za-z0-9.,]*(?:-(?:{acronym}\.|[A-Za-z0-9]+))+"
    slash_part = "[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
    rules = [
        r"</?[A-Za-z][A-Za-z0-9_:.-]*/?>|&#\d+;",
        r"""https?://[^"<>|()]+[^"<>|.!?(){},-]""",
        r"(?:[A-Za-z0-9-]+\.)+(?:com|net|org|edu)/[^\"<>|()]+[^\"<>|.!?(){},-]",
        r'[A-Za-z0-9][^"<>|()@]*@(?:[^"<>|().]+\.)*[^"<>|().]+',
        rf"[#@]{letter}+|[cCfF]#|[cC]\+\+",
        # Clitics and words with an apostrophe
        rf"({word}){clitic}",
        "([A-Za-z]*[A-MO-Za-mo-z])[nN]['`][tT]",
        f"(?:{clitic}|[nN]['`][tT])(?![A-Za-z])",
        "('[tT])(?i:is|was)",
        r"(?i:'n'|'n$|'em|'till?|'cause|'[2-9]0s|'\d\d$|c'mon|e'er|s'mores|ev'ry|li'l|nat'l)",
        f"(?i:[ldj]'|ol'|dunkin'|somethin'|y'(?={letter}))",
        f"[A-HJ-XZn]['`]{letter}{{2,}}",
        f"{letter}+[aeiouyAEIOUY]['`][aeiouA-Z]{letter}*",
        # Words
        word,
        compound,
        dotted_compound,
        f"{slash_part}(?:/{slash_part}){{1,2}}",
        r"(?:\d{1,4}-)?\d{1,4}/\d{1,4}|\d{1,2}[-/]\d{1,2}[-/]\d{2,4}",
        r"[A-Z]+(?:[+&][A-Z]+)+|[A-Z]*\$|(?i:anti|pro)-|-(?i:[lr][rsc]b)-",
        r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)",
        rf"{alnum}+(?:\.{alnum}+)*\.(?i:jpe?g|png|gif|bmp|mov|mp3|wav|pdf|txt|html?)(?![^.?!,])",
        # Full stops that stay
        rf"(?:{acronym}|[A-Za-z])\.",
        rf"(?:(?i:{_ABBREVIATIONS})|{_CAPITAL_ABBREVIATIONS})\.",
        rf"((?i:{'|'.join(_BEFORE_NUMBER)})\.)\d+",
        rf"(?:{word}|{compound}|{dotted_compound})\.(?=[,;:])",
        # Emoticons, and runs of symbols
        r"[<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]](?![A-Za-z0-9])|[-^x=~<>']_[-^x=~<>']",
        r"(?s:\.{3}|[?!]+|-+|_+|\*+|#+|@+|<<|>>|''|``|.)",
    ]
    return [re.compile(rule) for rule in rules]
