"""A checkpoint as a repository on the Hub."""

from pathlib import Path

from huggingface_hub import ModelCard, ModelCardData

from rsic_core.models.checkpoint import Checkpoint
from rsic_lab.checkpoints import copy_checkpoint, training_record
from rsic_lab.publishing.hub import Destination


def push_model(destination: Destination, model: str) -> str:
    checkpoint = Checkpoint.open(model)

    def stage(folder: Path) -> None:
        copy_checkpoint(checkpoint, folder)
        ModelCard.from_template(
            ModelCardData(library_name="rsic", pipeline_tag="image-to-text", tags=["remote-sensing", "attention"]),
            str(Path(__file__).with_name("card.md.jinja")),
            repository=destination.repository,
            checkpoint=checkpoint,
            training=training_record(checkpoint),
        ).save(folder / "README.md")

    return destination.publish(stage)
