"""Downloads and one-time preparation, shown in the terminal and reported to whoever else is waiting."""

from typing import Any

from tqdm import tqdm

under_way: dict[int, Progress] = {}  # by id, since tqdm compares bars by their place on the screen


class Progress(tqdm):
    """Counts bytes. Without a total, it only names the work."""

    def __init__(self, label: str, total: int | None = None, initial: int = 0, **_: Any) -> None:
        look = {"unit": "B", "unit_scale": True} if total else {"bar_format": "{desc}", "leave": False, "disable": None}
        super().__init__(desc=label, total=total, initial=initial, **look)  # type: ignore[call-overload]
        self.label = label
        under_way[id(self)] = self

    def close(self) -> None:
        under_way.pop(id(self), None)
        super().close()
