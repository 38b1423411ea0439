"""The viewer's data, and the viewer as one page that works offline."""

import base64
import html
import json
import re
from functools import cache
from pathlib import Path
from string import Template

import numpy as np

from rsic_core.files import JSON, read_text
from rsic_core.records import CaptionRecord
from rsic_core.words import Step, Word

STATIC = Path(__file__).with_name("static")


def viewer_data(result: CaptionRecord, with_picture: bool = True) -> JSON:
    """The `Result` of static/types.d.ts."""
    picture = {"picture": result.picture.to_data_url()} if with_picture else {}
    return {**result.to_dict(_compact), "grid": len(result.words[0].heatmap), **picture}


def _compact(part: Word | Step) -> JSON:
    """A step's map as float16, from which the viewer sums a word's. Only the objects that were read have a weight."""
    weights = np.round(part.object_weights, 5).tolist()
    return {
        "heatmap": base64.b64encode(part.heatmap.astype("<f2").tobytes()).decode() if isinstance(part, Step) else None,
        "object_weights": {index: weight for index, weight in enumerate(weights) if weight},
    }


def style() -> str:
    return read_text(STATIC / "viewer.css")


@cache
def import_map() -> str:
    """The viewer's modules as data addresses. Those have no folder, so "./dom.js" is imported as "#viewer/dom.js"."""
    modules = {path.name: re.sub(r'from "\./', 'from "#viewer/', read_text(path)) for path in STATIC.glob("*.js")}
    imports = {
        f"#viewer/{name}": "data:text/javascript;base64," + base64.b64encode(source.encode()).decode()
        for name, source in sorted(modules.items())
    }
    return json.dumps({"imports": imports})


def standalone_page(result: CaptionRecord, index: str | None = None) -> str:
    return Template(read_text(STATIC / "page.html")).substitute(
        title=html.escape(result.caption),
        style=style(),
        import_map=import_map(),
        data=json.dumps(viewer_data(result)).replace("<", "\\u003c"),
        nav=f'<nav><a href="{html.escape(index)}">All pictures</a></nav>' if index else "",
    )


def notebook_frame(result: CaptionRecord) -> str:
    page = html.escape(standalone_page(result))
    size = "width:100%;height:740px;border:0"
    return f'<iframe title="rsic viewer" sandbox="allow-scripts" style="{size}" srcdoc="{page}"></iframe>'
