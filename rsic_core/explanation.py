"""A caption with the record of how the model arrived at it, and the forms in which it can be kept."""

import os
from pathlib import Path

from rsic_core.errors import InputError
from rsic_core.files import write_file
from rsic_core.records import CaptionRecord
from rsic_core.viewer.pages import notebook_frame, standalone_page

FORMATS = ("html", "gif", "png", "svg", "pdf", "json")


class Explanation(CaptionRecord):
    def to_html(self) -> str:
        """The viewer as one page that works offline."""
        return standalone_page(self)

    def to_bytes(self, kind: str) -> bytes:
        if kind not in FORMATS:
            raise InputError(f"A result can be saved as {', '.join(FORMATS)}, not as '{kind}'.")
        if kind in ("html", "json"):
            return (self.to_html() if kind == "html" else self.to_json()).encode()
        from rsic_core.viewer.figures import drawn  # matplotlib is slow to import

        return drawn(self, kind)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write .html, .gif, .png, .svg, .pdf or .json, by the path's ending."""
        write_file(Path(path), self.to_bytes(Path(path).suffix[1:].lower()))

    def _repr_html_(self) -> str:
        return notebook_frame(self)
