"""Training sentences whose numbers are those of the boxes shown, so that a model learns to count boxes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rsic_core.models.objects import DetectedObject, class_name
from rsic_core.text import tokenize
from rsic_lab.counts import NUMERALS, named_objects, quantities

# The classes that are counted, and how a generated sentence ends.
COUNTED = {
    "plane": "parked at an airport",
    "storage tank": "on the ground",
    "ship": "in the water",
    "baseball diamond": "seen from above",
    "tennis court": "seen from above",
    "basketball court": "seen from above",
}


def sure_counts(objects: Iterable[DetectedObject], least: float) -> Counter[str]:
    return Counter(class_name(found.label) for found in objects if found.confidence >= least)


def count_sentence(counts: Mapping[str, int], exact: bool = True) -> str:
    """ "two tennis courts and one baseball diamond are seen from above"; not exact, it has "some" and "a"."""

    def phrase(label: str) -> str:
        count = counts[label]
        word = _number_word(count) if exact else "a" if count == 1 else "some"
        return f"{word} {label}{'s' * (count > 1)}"

    labels = [label for label in COUNTED if counts.get(label)]
    verb = "is" if sum(counts[label] for label in labels) == 1 else "are"
    return f"{' and '.join(map(phrase, labels))} {verb} {COUNTED[labels[0]]}"


def taught_words(captions: Sequence[str], counting: bool) -> list[str]:
    """The captions' words, and those of the count sentences that may take their place."""
    text = " ".join(captions)
    counted = named_objects(text) & set(COUNTED) if counting else ()
    sentences = [count_sentence({label: count}) for label in counted for count in range(1, len(NUMERALS) + 2)]
    return sorted(set(tokenize(" ".join([text, *sentences]))))


def _number_word(count: int) -> str:
    return NUMERALS[count - 1] if count <= len(NUMERALS) else "many"


def corroborated(captions: Sequence[str], detected: Counter[str]) -> set[str]:
    """The classes that the captions name, and of which the detector seems to have found about all."""
    said = [(words[q.position], q) for words in map(tokenize, captions) for q in quantities(words)]
    classes = set()
    for label in named_objects(" ".join(captions)) & set(COUNTED) & set(detected):
        numbers = [q.number for _, q in said if q.label == label and q.number]
        crowded = label == "ship" or any(word == "many" for word, q in said if q.label == label)
        if any(abs(number - detected[label]) <= 1 for number in numbers) if numbers else not crowded:
            classes.add(label)
    return classes


def recounted(words: Sequence[str], counts: Mapping[str, int]) -> list[str] | None:
    """The sentence with its numbers replaced by `counts`. None where that would take more than a word each."""
    words, found = list(words), quantities(words)
    for label, count in counts.items():
        own = [quantity for quantity in found if quantity.label == label]
        if len(own) != 1 or (own[0].number == 1) != (count == 1) or words[own[0].position] == "few":
            return None
        if count > 1:
            words[own[0].position] = _number_word(count)
    return words
