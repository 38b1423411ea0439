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
    classes: Sequence[str]  # the set's commonest
    others: Sequence[str]  # the usual scenes that are none of those

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Scenes:
        counts = Counter(sample.scene for sample in samples if sample.scene)
        classes = [name for name, _ in counts.most_common(_MOST_CLASSES)]
        taken = {scene for name in classes for scene in scenes_named(name, COMMON)}
        return cls(classes, [scene for scene in COMMON if scene not in taken and not scenes_named(scene, classes)])

    @property
    def names(self) -> list[str]:
        return [*self.classes, *self.others]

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
        is_a_scene = not scene or names_scene(" . ".join([*COMMON, *references]), scene)  # a folder may be a day
        names = self.names if is_a_scene else self.classes
        return scenes_named(caption, names) - scenes_named(" . ".join(references), names)
