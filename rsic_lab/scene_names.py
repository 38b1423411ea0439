"""Whether a caption names the scene class that a data set gives its picture."""

import re
from collections.abc import Iterable
from functools import cache

from rsic_core.text import tokenize

WILD = {"desert", "forest", "lake", "island", "mountain", "wetland"}  # where a detector should find nothing
# For a set that gives its pictures no classes.
COMMON = (
    *("airport", "baseball field", "beach", "bridge", "church", "commercial area", "desert", "farmland", "forest"),
    *("golf course", "harbor", "industrial area", "intersection", "island", "lake", "mountain", "overpass", "park"),
    *("parking lot", "railway station", "residential", "river", "school", "stadium", "storage tanks", "tennis court"),
    *("wetland", "airplane", "mobile home park"),
)
_HOMES = "residen|house|villa"
_SPORT = "playground|football|soccer|basketball|tennis|baseball|stadium|track"
# How words start that name a class, where captions seldom use the class's own name. Keys have letters only.
_STEMS = {
    "agricultural": "farm|crop|agricult",
    "airplane": "plane|airplane|aircraft",
    "airport": "airport|airfield|runway|terminal",
    "bareland": "bare",
    "baseballdiamond": "baseball",
    "baseballfield": "baseball",
    "center": "cent",
    "chaparral": "chaparral|desert|loess|bush|shrub",
    "commercialarea": "commerc",
    "denseresidential": _HOMES,
    "farmland": "farm|crop",
    "freeway": "freeway|highway",
    "golfcourse": "golf",
    "harbor": "harbo|port",
    "industrial": "industr|factor",
    "industrialarea": "industr|factor",
    "mediumresidential": _HOMES,
    "mobilehomepark": "mobile",
    "park": r"(?<!home )parks?\b",
    "parkinglot": "parking",
    "playfields": _SPORT,
    "playground": _SPORT,
    "pond": "pond|lake",
    "port": "harbo|port|wharf",
    "railwaystation": "rail|station",
    "residential": _HOMES,
    "sparseresidential": _HOMES,
    "storagetanks": "tank",
    "tenniscourt": "tennis",
    "viaduct": "viaduct|overpass",
}
# Enough for a picture of that class, but too common to show that another was taken for it.
_VAGUE = {"center": "building", "freeway": "road", "meadow": "grass", "pond": "pool", "sparseresidential": "building"}


def names_scene(caption: str, scene: str) -> bool:
    vague = _VAGUE.get("".join(tokenize(scene)), ())
    return bool(scenes_named(caption, [scene])) or any(word.startswith(vague) for word in tokenize(caption))


def scenes_named(caption: str, scenes: Iterable[str]) -> set[str]:
    words = " ".join(tokenize(caption))
    return {scene for scene in scenes if _pattern(scene).search(words)}


@cache
def _pattern(scene: str) -> re.Pattern[str]:
    words = tokenize(scene)
    own = re.escape(" ".join(words).removesuffix("s"))
    return re.compile(rf"\b(?:{_STEMS.get(''.join(words), own) or '(?!)'})")  # a name with no word is never said
