"""Which scene a picture shows, and which scenes a caption names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rsic_lab.datasets import Sample
from rsic_lab.scene_names import COMMON, names_scene, scenes_named

AGREED = 0.6  # of a picture's references say a thing, for it to be taken as true
_MOST_CLASSES = 100


@dataclass(frozen=True)
class Scenes:
    names: Sequence[str]

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Scenes:
        """The set's commonest classes, or the usual ones for a set that has none."""
        classes = Counter(sample.scene for sample in samples if sample.scene)
        return cls([name for name, _ in classes.most_common(_MOST_CLASSES)] if len(classes) > 1 else COMMON)

    def shown(self, sample: Sample) -> str:
        """Its class, else the scene that most of its references name, else nothing."""
        if sample.scene:
            return sample.scene
        named = Counter(scene for text in sample.captions for scene in sorted(scenes_named(text, self.names)))
        return next((scene for scene, count in named.most_common(1) if count >= AGREED * len(sample.captions)), "")

    def instead(self, scene: str, caption: str, references: Sequence[str]) -> set[str]:
        """What a caption names in place of the picture's scene, and no reference does."""
        if scene and names_scene(caption, scene):
            return set()
        return scenes_named(caption, self.names) - scenes_named(" . ".join(references), self.names)
