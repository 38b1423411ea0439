"""The objects that a sentence names, and the numbers that it gives for them."""

from collections.abc import Sequence
from typing import NamedTuple

from rsic_core.text import OBJECT_OF_NOUN, tokenize

NUMERALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBERS = {word: value for value, word in enumerate(NUMERALS, 1)}
_NUMBERS |= {str(value): value for value in range(1, 11)} | {"a": 1, "an": 1}
VAGUE = {"few", "many", "some", "several"}
BREAKS = {"of", "with", "and", "in", "on", "at", "near", "is", "are"}


class Quantity(NamedTuple):
    label: str  # a detector's class
    position: int  # of the word that says how many
    number: int | None  # None for "some" and the like


def named_objects(text: str) -> set[str]:
    """The detector classes that a sentence mentions."""
    return {OBJECT_OF_NOUN[word] for word in tokenize(text) if word in OBJECT_OF_NOUN}


def quantities(words: Sequence[str]) -> list[Quantity]:
    """Up to three words before an object's noun: "two white planes", but not "a lot of planes"."""
    found = []
    for index, noun in enumerate(words):
        for position in reversed(range(max(0, index - 3), index)) if noun in OBJECT_OF_NOUN else ():
            word = words[position]
            if word in BREAKS:
                break
            if word in _NUMBERS or word in VAGUE:
                found.append(Quantity(OBJECT_OF_NOUN[noun], position, _NUMBERS.get(word)))
                break
    return found


def stated_counts(sentence: str) -> set[tuple[str, int]]:
    return {(label, number) for label, _, number in quantities(tokenize(sentence)) if number}
