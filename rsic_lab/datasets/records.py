"""What every layout is reduced to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Record:
    """Captions for a picture that has not been looked for yet. Several records may name one picture."""

    file: str
    captions: list[str]
    split: str = ""
    scene: str = ""
    id: str = ""
    columns: tuple[str, ...] = ()  # of a table, those that the captions came from
