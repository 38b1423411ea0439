"""Turns each picture's outcome into an evaluation's metrics."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from rsic_core.models.detector import Detector
from rsic_core.text import tokenize
from rsic_lab.datasets.boxes import BoxSet
from rsic_lab.evaluation.attention import deletion_summary, pointing
from rsic_lab.evaluation.baselines import baselines
from rsic_lab.evaluation.comparison import Comparison, wins_and_losses
from rsic_lab.evaluation.counting import counting
from rsic_lab.evaluation.detection import detection_scores
from rsic_lab.evaluation.examination import Examination, Outcome
from rsic_lab.evaluation.findings import Match, findings
from rsic_lab.evaluation.intervals import FIT, NAMES, Rate, Scored
from rsic_lab.evaluation.java_scores import JAVA_NAMES, JavaScores
from rsic_lab.evaluation.loss import loss_split
from rsic_lab.evaluation.metrics import SCORE_NAMES, Metrics
from rsic_lab.evaluation.mistakes import Mistakes
from rsic_lab.evaluation.results import PictureResult, by_scene
from rsic_lab.evaluation.scenes import Scenes
from rsic_lab.evaluation.selection import Selection, Slice
from rsic_lab.evaluation.systems import Model, System
from rsic_lab.matching import POOR_FIT
from rsic_lab.scene_names import WILD, names_scene


@dataclass(frozen=True)
class _Side:
    """One system's scores."""

    scored: Scored  # those that hold for any part of the pictures too
    java: JavaScores

    @property
    def whole(self) -> Scored:
        return self.scored.including(self.java.each)


@dataclass(frozen=True)
class Measurement:
    system: System
    other: System | None
    names: list[str]
    chosen: Selection
    wanted: Slice
    skip: Collection[str]
    matcher: str | None
    boxes: BoxSet | None
    detector: Detector | None  # to score on the boxes

    def of(self, found: Examination) -> Metrics:
        system, chosen, outcomes, boxes = self.system, self.chosen, found.outcomes, self.boxes
        samples, results = [one.sample for one in outcomes], [one.result for one in outcomes]
        captions, fits = [one.caption for one in results], [one.fit for one in results if one.fit is not None]
        mine, cider, scenes = self._side(results, captions, fits), chosen.cider, Scenes.of(chosen.data.samples)
        classes = by_scene(results)
        matches = {o.sample.name: Match(o.result.fit, o.looks_like) for o in outcomes if o.result.fit is not None}
        captioner = system.captioner if isinstance(system, Model) else None
        train = chosen.data.split("train") if chosen.split in ("val", "test") else []
        boxed = [one.has_boxes for one in outcomes if system.detector and one.sample.scene.lower() in WILD]
        return Metrics(
            scores=dict.fromkeys(SCORE_NAMES) | mine.whole.scores(),
            missing=mine.java.missing if cider else dict.fromkeys(NAMES + JAVA_NAMES, "There are no references."),
            intervals=mine.whole.intervals(),
            data=chosen.data.name,
            split=chosen.split,
            pictures=len(outcomes),
            cider_corpus=chosen.cider_corpus,
            systems=self.names,
            left_out_as_trained_on=chosen.trained_on if cider else [],
            scored_though_trained_on=[] if cider else chosen.trained_on,
            unreadable={name: f"{name} is missing." for name in chosen.absent} | found.unreadable,
            without_prediction=chosen.without_prediction,
            blank_captions=[one.name for one in results if _has_blank(one)],
            predictions_elsewhere=chosen.predictions_elsewhere,
            matcher=self.matcher,
            poor_fits=Rate.of([fit < POOR_FIT for fit in fits]) if fits else None,
            model=system.named,
            detector=system.detector,
            wording=system.wording,
            without_wording=self._without_wording(outcomes),
            scene_named=self._scene_named(outcomes),
            boxes_in_wild_scenes=Rate.of(boxed) if boxed else None,
            slice=str(self.wanted),
            search=system.search,
            findings=findings(samples, captions, scenes, matches),
            loss=loss_split(samples, captions, cider, scenes) if cider else None,
            by_scene={s: {"pictures": len(own), **mine.scored.only(own).scores()} for s, own in classes.items()},
            mistakes=Mistakes.of(samples, captions) if cider else None,
            baselines=baselines(samples, captions, train, cider, "retrieval" not in self.skip) if cider else None,
            against=self._comparison(self.other, results, mine) if self.other else None,
            steps=found.steps.summary() if captioner else None,
            deletion=deletion_summary(found.falls),
            pointing=pointing(captioner, boxes) if captioner and boxes else None,
            counting=counting(captioner, boxes) if captioner and boxes else None,
            detection=detection_scores(self.detector, boxes) if self.detector and boxes else None,
        )

    def _side(self, results: Sequence[PictureResult], captions: Sequence[str], fits: Sequence[float]) -> _Side:
        references, cider = [one.references for one in results], self.chosen.cider
        scored = Scored.of(captions, references, cider) if cider else Scored({})
        java = JavaScores.of(captions, references, skipped="java" in self.skip or not cider)
        return _Side(scored.including({FIT: np.array(fits)} if fits else {}), java)

    def _comparison(self, other: System, results: Sequence[PictureResult], mine: _Side) -> Comparison:
        fits = [one.other_fit for one in results if one.other_fit is not None]
        theirs = self._side(results, [one.other_caption or "" for one in results], fits)
        classes = by_scene(results)
        wins, losses = wins_and_losses(results)
        return Comparison(
            name=other.named.name,
            differences=mine.whole.minus(theirs.whole),
            hash=other.named.hash,
            detector=other.detector,
            wording=other.wording,
            search=other.search,
            by_scene={scene: mine.scored.only(own).minus(theirs.scored.only(own)) for scene, own in classes.items()},
            wins=wins,
            losses=losses,
        )

    def _without_wording(self, outcomes: Sequence[Outcome]) -> dict[str, float] | None:
        if not self.system.wording or not self.chosen.cider:
            return None
        references = [one.sample.captions for one in outcomes]
        return Scored.of([one.plain_caption for one in outcomes], references, self.chosen.cider).scores()

    def _scene_named(self, outcomes: Sequence[Outcome]) -> Rate | None:
        """Folders that no caption names may be days or places, and no classes."""
        named = [names_scene(one.plain_caption, one.sample.scene) for one in outcomes if one.sample.scene]
        return Rate.of(named) if any(named) or (named and self.chosen.cider) else None


def _has_blank(result: PictureResult) -> bool:
    return any(said is not None and not tokenize(said) for said in (result.caption, result.other_caption))
