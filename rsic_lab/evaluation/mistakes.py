"""Objects and counts in a caption that its references or the detector do not support."""

from collections.abc import Sequence

from rsic_core.models.objects import DetectedObject, class_name
from rsic_core.text import OBJECT_NOUNS, OBJECT_OF_NOUN, named_objects, tokenize

_NUMERALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBERS = {word: value for value, word in enumerate(_NUMERALS, 1)}
_NUMBERS |= {str(value): value for value in range(1, 11)} | {"a": 1, "an": 1}
_BREAKS = {"of", "with", "and", "in", "on", "at", "near", "is", "are", "few", "many", "some", "several"}
_SURE = 0.5


def unsupported_objects(caption: str, references: Sequence[str]) -> list[str]:
    return sorted(named_objects(caption) - named_objects(" ".join(references)))


def stated_counts(sentence: str) -> set[tuple[str, int]]:
    """Numbers up to three words before an object's noun: "two white planes", but not "a lot of planes"."""
    words, counts = tokenize(sentence), set()
    for index, noun in enumerate(words):
        for word in reversed(words[max(0, index - 3) : index]) if noun in OBJECT_OF_NOUN else ():
            if word in _NUMBERS:
                counts.add((OBJECT_OF_NOUN[noun], _NUMBERS[word]))
            if word in _NUMBERS or word in _BREAKS:
                break
    return counts


def checked_counts(caption: str, references: Sequence[str]) -> dict[str, bool]:
    """For each object that both sides count, whether any reference gives the caption's number."""
    theirs = {count for reference in references for count in stated_counts(reference)}
    return {
        label: (label, number) in theirs for label, number in sorted(stated_counts(caption)) if label in dict(theirs)
    }


def detector_disagreement(caption: str, objects: Sequence[DetectedObject]) -> int:
    """Classes named but not detected, plus classes surely detected but not named."""
    named = named_objects(caption)
    sure = {class_name(found.label) for found in objects if found.confidence >= _SURE} & set(OBJECT_NOUNS)
    return len(named - {class_name(found.label) for found in objects}) + len(sure - named)
