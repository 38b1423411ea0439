"""A caption with the record of how the model arrived at it, and the forms in which it can be kept."""

import html
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsic_core.errors import InputError
from rsic_core.files import JSON, StrPath, json_line, write_file
from rsic_core.geojson import feature_collection, features
from rsic_core.records import CaptionRecord
from rsic_core.viewer.pages import standalone_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWN = ("words", "steps", "boxes", "picture", "columns")  # each format takes some of `FigureOptions`, or none
FORMATS = {"html": (), "gif": _DRAWN[:3], "png": _DRAWN, "svg": _DRAWN, "pdf": _DRAWN, "json": (), "geojson": ()}


class Explanation(CaptionRecord):
    """`against` is another result for the same picture, which an export shows with this one."""

    def to_html(self) -> str:
        """The viewer as one page that works offline."""
        return standalone_page(self)

    def to_geojson(self, against: CaptionRecord | None = None) -> JSON:
        own = list(features(self.picture, self.model, self.tiles, self.objects))
        for other in self._beside(against)[1:]:
            own += features(other.picture, other.model, other.tiles)
        return feature_collection(self.picture, self.model, self.detector, own)

    def figure(self, against: CaptionRecord | None = None, **options: Any) -> Figure:
        from rsic_core.viewer.figures import figure  # matplotlib is slow to import

        return figure(self._beside(against), **options)

    def to_bytes(self, kind: str, against: CaptionRecord | None = None, **options: Any) -> bytes:
        if kind not in FORMATS:
            raise InputError(f"A result can be saved as {', '.join(FORMATS)}, not as '{kind}'.")
        if unused := [name for name in options if name not in FORMATS[kind]]:
            raise InputError(f"There is no option '{unused[0]}' for {kind}.")
        results, buffer = self._beside(against), io.BytesIO()
        if kind == "html":
            return standalone_page(*results).encode()
        if kind == "geojson":
            return json_line(self.to_geojson(against)).encode()
        if kind == "json":
            return json_line([self.to_dict(), against.to_dict()] if against else self.to_dict()).encode()
        if kind == "gif":
            from rsic_core.viewer.figures import animation

            frames = animation(results, **options)
            next(frames).save(buffer, kind, save_all=True, append_images=frames, duration=600, loop=0)
        else:
            self.figure(against, **options).savefig(buffer, format=kind)
        return buffer.getvalue()

    def save(self, path: StrPath, against: CaptionRecord | None = None, **options: Any) -> None:
        """In the format that the path's ending names."""
        write_file(Path(path), self.to_bytes(Path(path).suffix[1:].lower(), against, **options))

    def _beside(self, against: CaptionRecord | None) -> list[CaptionRecord]:
        if against is not None and not isinstance(against, CaptionRecord):
            raise InputError(f"`against` takes another model's result, not {type(against).__name__}.")
        return [self, against] if against else [self]

    def _repr_html_(self) -> str:
        frame = 'title="rsic viewer" sandbox="allow-scripts" style="width:100%;height:740px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.to_html())}"></iframe>'
