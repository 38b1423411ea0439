"""Sentences as the models see them: lower-case words without punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

PAD, START, END, UNKNOWN = range(4)
MARKERS = ("<pad>", "<start>", "<end>", "<unk>")
_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")

# The nouns that captions use for the detectors' classes, under DOTA's names.
OBJECT_NOUNS = {
    "plane": ("plane", "planes", "airplane", "airplanes", "aircraft", "aircrafts"),
    "ship": ("ship", "ships", "boat", "boats"),
    "storage tank": ("tank", "tanks"),
    "baseball diamond": ("baseball",),
    "tennis court": ("tennis",),
    "basketball court": ("basketball",),
    "ground track field": ("playground", "playgrounds", "stadium"),
    "harbor": ("harbor", "harbour", "port"),
    "bridge": ("bridge", "bridges"),
    "small vehicle": ("car", "cars", "vehicle", "vehicles"),
}
OBJECT_OF_NOUN = {noun: label for label, nouns in OBJECT_NOUNS.items() for noun in nouns}


def tokenize(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'"))


class Vocabulary:
    def __init__(self, words: Sequence[str] = MARKERS) -> None:
        self.words = list(words)
        self._ids = {word: index for index, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in words]
