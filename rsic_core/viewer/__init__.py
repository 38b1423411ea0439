"""One viewer for the app, notebooks and exported pages."""

import base64
import html
import json
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

import numpy as np

from rsic_core.storage import joined_files, read_text

if TYPE_CHECKING:
    from rsic_core.explanation import Explanation

_HERE = Path(__file__).parent

SCRIPT = joined_files(_HERE, "dom.js", "heat.js", "stage.js", "steps.js", "panel.js", "viewer.js")
STYLE = read_text(_HERE / "viewer.css")


def viewer_data(result: Explanation, with_picture: bool = True) -> dict[str, Any]:
    """The result's JSON with steps' maps as base64 float16. The viewer sums them to get a word's."""
    data = result.to_dict(lambda heatmap: base64.b64encode(heatmap.astype("<f2").tobytes()).decode())
    for word in data["words"]:
        del word["heatmap"]
        for part in (word, *word["steps"]):  # only the objects that were read can have a weight
            weights = np.round(part["object_weights"], 5).tolist()
            part["object_weights"] = {index: weight for index, weight in enumerate(weights) if weight}
    data["grid"] = result.words[0].heatmap.shape[0]
    return data | {"picture": result.picture.to_data_url()} if with_picture else data


def standalone_page(result: Explanation, in_gallery: bool = False) -> str:
    data = json.dumps(viewer_data(result)).replace("<", "\\u003c")
    return Template(read_text(_HERE / "page.html")).substitute(
        title=html.escape(result.caption), style=STYLE, script=SCRIPT, data=data, nav="" if in_gallery else " hidden"
    )


def notebook_frame(result: Explanation) -> str:
    page = html.escape(standalone_page(result))
    style = "width:100%;height:740px;border:0"
    return f'<iframe title="rsic viewer" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
