"""A static site: an index of pictures with their captions, and the viewer's offline page for each."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from jinja2 import Environment
from tqdm import tqdm

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.explanation import Observation
from rsic_core.imagery import Picture, Raster
from rsic_core.imagery.tiles import is_tiled
from rsic_core.scene import Scene
from rsic_core.storage import ASSETS, EXAMPLES, read_text, require_empty, write_text
from rsic_core.viewer import STYLE, standalone_page

_THUMBNAIL = 320


def write_gallery(captioner: Captioner, files: Sequence[Path], out: Path, title: str) -> list[str]:
    """A large scene gets a page for each tile. Returns a sentence for each file that could not be used."""
    require_empty(out)
    problems: list[str] = []

    def usable() -> Iterator[Picture | Observation]:
        for path in tqdm(files, "pictures", disable=None):
            try:
                with Raster(path) as raster:
                    yield from (
                        Scene(captioner, raster).observations() if is_tiled(raster) else [raster.read().checked()]
                    )
            except InputError as error:
                problems.append(str(error))

    entries = []
    for number, result in enumerate(captioner.explain_many(usable()), 1):
        write_text(out / f"{number}.html", standalone_page(result, in_gallery=True))
        (out / f"{number}.jpg").write_bytes(result.picture.to_jpeg(_THUMBNAIL))
        entries.append({"caption": result.caption, "name": result.picture.name, "cautions": result.cautions})
    if not entries:
        raise InputError(problems[0] if problems else "There is nothing to describe in these pictures.")
    if credited := not set(EXAMPLES.values()).isdisjoint(path.resolve() for path in files):
        (ASSETS / "examples" / "CREDITS.txt").copy_into(out)
    index = Environment(autoescape=True).from_string(read_text(Path(__file__).with_name("gallery.html")))
    model = captioner.model_source.name
    write_text(
        out / "index.html", index.render(title=title, style=STYLE, entries=entries, model=model, credited=credited)
    )
    write_text(out / "README.md", "---\ntitle: rsic gallery\nsdk: static\n---\n")
    return problems
