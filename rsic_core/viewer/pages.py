"""The viewer's data, and the viewer as one page that works offline."""

import base64
import html
import json
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from rsic_core.files import JSON, read_text
from rsic_core.records import CaptionRecord

STATIC = Path(__file__).with_name("static")
STYLE = read_text(STATIC / "viewer.css")


def viewer_data(result: CaptionRecord, with_picture: bool = True) -> JSON:
    """The `Result` of static/types.d.ts. Only the objects that were read have a weight."""
    data: Any = result.to_dict(lambda heatmap: base64.b64encode(heatmap.astype("<f2").tobytes()).decode())
    for word in data["words"]:
        word["heatmap"] = None  # the viewer sums the steps'
        for part in (word, *word["steps"]):
            part["object_weights"] = {n: round(weight, 5) for n, weight in enumerate(part["object_weights"]) if weight}
    picture = {"picture": result.picture.to_data_url()} if with_picture else {}
    return {**data, "grid": len(result.words[0].heatmap), **picture}


@cache
def import_map() -> str:
    """The viewer's modules as data addresses. Those have no folder, so "./dom.js" is imported as "#viewer/dom.js"."""
    imports = {}
    for path in sorted(STATIC.glob("*.js")):
        source = read_text(path).replace('from "./', 'from "#viewer/')
        imports[f"#viewer/{path.name}"] = "data:text/javascript;base64," + base64.b64encode(source.encode()).decode()
    return json.dumps({"imports": imports})


def standalone_page(*results: CaptionRecord, index: str | None = None) -> str:
    return Template(read_text(STATIC / "page.html")).substitute(
        title=html.escape(" ".join(word.marked for word in results[0].words)),
        style=STYLE,
        import_map=import_map(),
        data=json.dumps(list(map(viewer_data, results))).replace("<", "\\u003c"),
        nav=f'<nav><a href="{html.escape(index)}">All pictures</a></nav>' if index else "",
    )
