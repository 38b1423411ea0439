"""What a sentence says, apart from how it is worded: its telling words and its numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from rsic_core.text import OBJECT_NOUNS, OBJECT_OF_NOUN, tokenize
from rsic_lab.counts import BREAKS, NUMERALS, VAGUE

# Words that only hold a sentence together, or say that things are somewhere.
_FUNCTION_WORDS = """a an the this that these those it its there here they them their is are was were be been being has
    have had can which where while as and or but also of in on at to by with from for into onto over through along
    across near next nearby beside besides around between some several many much lot lots few very other another each
    all both piece pieces kind number area areas picture image photo scene view aerial satellite show shows shown see
    seen go goes lie lies sit sits stand stands located situated arranged scattered distributed surrounded surrounding
    includes including contains containing composed consists side sides not"""
_TEENS = "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty"
_NUMBERS = {word: value for value, word in enumerate([*NUMERALS, *_TEENS.split()], 1)} | {"a": 1, "an": 1}
_IGNORED = {*_FUNCTION_WORDS.split(), *_NUMBERS}
_PLURAL = re.compile(r"(?<=ch|sh|ss)es$|(?<=\w\w[^sui'])s$")
_NOUN_WITHIN = 4  # words of its number


def stem(word: str) -> str:
    """One form for a singular and its plural, and for an object's several names."""
    return OBJECT_OF_NOUN.get(word) or _PLURAL.sub("", re.sub(r"(?<=\w\w)ies$", "y", word))


def content_words(sentence: str) -> dict[str, str]:
    """Each as it is written, by its stem."""
    words = (word for word in tokenize(sentence) if word not in _IGNORED and not word.isdecimal())
    return {stem(word): word for word in words if not word.endswith("ly")}


def checked_counts(caption: str, references: Sequence[str]) -> dict[str, bool]:
    """For each noun that both sides count, whether a reference gives every number that the caption does."""
    mine, theirs = set(_counts(caption)), {count for reference in set(references) for count in _counts(reference)}
    nouns = {noun for noun, number in mine | theirs if number != 1 or noun in OBJECT_NOUNS}
    nouns &= dict(mine).keys() & dict(theirs).keys()
    return {noun: all(count in theirs for count in mine if count[0] == noun) for noun in sorted(nouns)}


def _counts(sentence: str) -> Iterator[tuple[str, int]]:
    """A plural shows which word is counted. After "a" or "one" it may be any."""
    words = tokenize(sentence)
    for position, word in enumerate(words, 1):
        if (number := int(word) if re.fullmatch("[0-9]{1,3}", word) else _NUMBERS.get(word)) is None:
            continue
        phrase = list(takewhile(_continues, words[position : position + _NOUN_WITHIN]))
        nouns = [one for one in phrase if one in OBJECT_OF_NOUN or stem(one) != one][:1]
        if word in ("a", "an") and nouns and nouns[0] not in OBJECT_OF_NOUN:  # a verb: "a road crosses"
            nouns = []
        yield from ((stem(noun), number) for noun in nouns or (phrase if number == 1 else ()))


def _continues(word: str) -> bool:
    return word not in BREAKS and word not in VAGUE and word not in _IGNORED


def telling_reference(references: Sequence[str], caption: str, subject: str = "") -> str:
    """The one to show beside a caption: it has the stem `subject`, disputes a count, or is the most typical."""
    usual = Counter(word for text in references for word in content_words(text))

    def merit(text: str) -> tuple[bool, bool, int]:
        words = content_words(text)
        return subject in words, not all(checked_counts(caption, [text]).values()), sum(usual[w] - 1 for w in words)

    return max(references, key=merit)
