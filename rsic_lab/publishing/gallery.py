"""A static site: an index of pictures with their captions, and the viewer's offline page for each."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path

from jinja2 import Environment
from tqdm import tqdm

from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.files import read_text, write_file
from rsic_core.hashing import key_of
from rsic_core.imagery import Raster
from rsic_core.imagery.picture import nothing_to_describe
from rsic_core.models.cores import in_parallel
from rsic_core.models.search import SearchOptions
from rsic_core.paths import ASSETS, EXAMPLES
from rsic_core.records import Observation
from rsic_core.scene import Scene
from rsic_core.viewer.pages import STYLE, standalone_page
from rsic_lab.output_folder import RECORD, claimed
from rsic_lab.tiling import scene_if_tiled

PAGES = "pages"
_THUMBNAIL = 320
_A_FOLDER = 64  # pictures or tiles; the Hub allows 10,000 entries in one


@dataclass(frozen=True)
class _Entry:
    stem: str  # of its page and its thumbnail
    name: str
    caption: str
    cautions: list[str]


def _tiles(scene: Scene) -> Iterator[Observation]:
    """Every tile that holds something."""
    tiles = filter(None, (seen for seen, _ in in_parallel(scene.look, scene.grid)))
    if not (first := next(tiles, None)):
        raise nothing_to_describe(scene.raster.name)
    return chain([first], tiles)


@dataclass(frozen=True)
class Gallery:
    captioner: Captioner
    options: SearchOptions
    out: Path
    title: str
    bands: Sequence[int] | None = None

    def write(self, files: Sequence[Path]) -> list[str]:
        """A large scene gets a page for each tile. Returns a sentence for each file that could not be used."""
        captioner, out, entries, problems = self.captioner, self.out, [], []
        files = [path for path in files if not path.resolve().is_relative_to(out.resolve() / PAGES)]
        run = {"gallery of": key_of([str(path.resolve()) for path in files]), "model": captioner.model_source.hash}
        with claimed(out, run=run | {"search": asdict(self.options), "bands": self.bands}):
            outcomes = in_parallel(lambda numbered: self._pages(*numbered), enumerate(files, 1))
            for outcome in tqdm(outcomes, "pictures", len(files), disable=None):
                if isinstance(outcome, InputError):
                    problems.append(str(outcome))
                else:
                    entries += outcome
            if not entries:
                if not (out / "index.html").exists():  # so that the corrected command may use the folder
                    (out / RECORD).unlink()
                    shutil.rmtree(out / PAGES, ignore_errors=True)
                raise InputError(problems[0] if problems else f"{out} holds those pictures, as its thumbnails.")
            if credited := not set(EXAMPLES.values()).isdisjoint(path.resolve() for path in files):
                (ASSETS / "examples" / "CREDITS.txt").copy_into(out)
            index = Environment(autoescape=True).from_string(read_text(Path(__file__).with_name("gallery.html")))
            facts = {"title": self.title, "model": captioner.model_source.name, "credited": credited}
            write_file(out / "README.md", "---\ntitle: rsic gallery\nsdk: static\n---\n")
            write_file(out / "index.html", index.render(style=STYLE, entries=entries, **facts))
        return problems

    def _pages(self, number: int, path: Path) -> list[_Entry] | InputError:
        """All of a file's pages, or none."""
        entries: list[_Entry] = []
        try:
            with Raster.open(path, self.bands) as raster:
                scene = scene_if_tiled(self.captioner, raster)
                parts = _tiles(scene) if scene else [self.captioner.observe(raster.read())]
                for tile, seen in enumerate(parts, 1):
                    (result,) = self.captioner.explain_batch([seen], self.options)
                    stem = f"{PAGES}/{number // _A_FOLDER}-{tile // _A_FOLDER}/{number}-{tile}"
                    write_file(self.out / f"{stem}.html", standalone_page(result, index="../../index.html"))
                    write_file(self.out / f"{stem}.jpg", result.picture.to_jpeg(_THUMBNAIL))
                    entries.append(_Entry(stem, result.picture.name, result.caption, result.cautions))
        except InputError as error:
            for entry in entries:
                for kind in ("html", "jpg"):
                    (self.out / f"{entry.stem}.{kind}").unlink()
            return error
        return entries
