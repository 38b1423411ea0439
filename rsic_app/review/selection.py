"""The one record of what the review page shows. It lives in the browser, so every event is sent all of it."""

from dataclasses import dataclass, field

from rsic_lab.review.queue import Filters


@dataclass(frozen=True)
class Pin:
    """Pictures that were chosen by a link or by a picture, and not by the filters."""

    label: str
    items: list[int] | None = None
    like: int | None = None  # an item
    settling: bool = False  # a lead sees everyone's answers, and rules


@dataclass(frozen=True)
class Place:
    """The part that has no control of its own."""

    annotator: str = ""
    collection: int = 0  # none
    pin: Pin | None = None
    opened: str = ""  # new whenever the collection is opened, since it may have grown


@dataclass(frozen=True)
class Selection:
    place: Place = field(default_factory=Place)
    filters: Filters = field(default_factory=Filters)
    phrase: str = ""

    @property
    def like(self) -> int | None:
        return self.place.pin.like if self.place.pin else None

    @property
    def by_likeness(self) -> bool:
        return bool(self.phrase or self.like)
