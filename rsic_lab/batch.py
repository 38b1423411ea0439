"""Describes many files: in order, surviving bad ones, and resuming where earlier results still hold."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from tqdm import tqdm

from rsic_core import geojson
from rsic_core.captioner import Captioner
from rsic_core.errors import InputError
from rsic_core.files import atomic, json_line, write_file
from rsic_core.hashing import file_hash, key_of
from rsic_core.imagery import Raster
from rsic_core.models.cores import in_batches
from rsic_core.models.search import SearchOptions
from rsic_core.records import CaptionRecord, Observation, SceneRecord, Tile
from rsic_core.scene import Scene
from rsic_lab.listing import pictures_in

_LONGEST_NAME = 200  # bytes of a picture's name that a result's name keeps


@dataclass(frozen=True)
class Described:
    file: str
    tiles: Sequence[Tile]  # one, for a picture that is described whole
    tiled: bool
    json: str


@dataclass(frozen=True)
class Failure:
    file: str
    error: str

    @classmethod
    def of(cls, path: Path, error: InputError) -> Failure:
        """Bytes of a name that are not UTF-8 are spelt out, since JSON cannot hold them."""
        return cls(*(str(part).encode(errors="backslashreplace").decode() for part in (path, error)))

    @property
    def json(self) -> str:
        return json_line(asdict(self))


@dataclass(frozen=True)
class _Stored:
    """What is read again of an earlier result's JSON."""

    key: str
    file: str
    width: int
    height: int
    caption: str | None = None
    cautions: tuple[str, ...] = ()
    tiles: list[Tile] | None = None


@dataclass(frozen=True)
class _Started:
    path: Path
    key: str
    work: Observation | Scene | Described | Failure


_STORED = TypeAdapter(_Stored)


def find_pictures(paths: Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        if not (inside := pictures_in(path) if os.path.isdir(path) else [path]):
            raise InputError(f"There are no pictures in {path}.")
        found += inside
    return list(dict.fromkeys(found))


def own_share(files: Sequence[Path]) -> Sequence[Path]:
    """This process's files, when `torchrun` has started several."""
    return files[int(os.environ.get("RANK", 0)) :: int(os.environ.get("WORLD_SIZE", 1))]


def _write_geojson(result: CaptionRecord | SceneRecord, raster: Raster, path: Path, name: str) -> None:
    """A feature at a time, since a town has over a hundred thousand cars."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write(json_line(geojson.header(result, name)).removesuffix("}") + ',"features":[')
        file.writelines("," * bool(n) + json_line(one) for n, one in enumerate(geojson.features(result, raster)))
        file.write("]}")


@dataclass(frozen=True)
class Job:
    captioner: Captioner
    options: SearchOptions
    out: Path | None = None  # gets a .json for each picture, and a .geojson if it is georeferenced
    tile_size: int | None = None  # see `Scene.if_tiled`
    bands: Sequence[int] | None = None

    def run(self, files: Iterable[Path]) -> Iterator[Described | Failure]:
        for outcome in in_batches(self._describe, files):
            yield self._scan(*outcome) if isinstance(outcome, tuple) else outcome

    def _describe(self, files: list[Path]) -> list[Described | Failure | tuple[Path, str, Scene]]:
        """Scenes are only opened, since a scan takes all the cores."""
        started = list(map(self._start, files))
        seen = [one.work for one in started if isinstance(one.work, Observation)]
        results = iter(self.captioner.explain_batch(seen, self.options))
        outcomes: list[Described | Failure | tuple[Path, str, Scene]] = []
        for one in started:
            match one.work:
                case Observation():
                    outcomes.append(self._finish(one.path, one.key, next(results)))
                case Scene():
                    outcomes.append((one.path, one.key, one.work))
                case done:
                    outcomes.append(done)
        return outcomes

    def _start(self, path: Path) -> _Started:
        try:
            raster, key = Raster(path, self.bands), ""
            if self.out:
                model, detector = self.captioner.model_source, self.captioner.detector
                settings = self.options, self.tile_size, self.bands
                key = key_of(file_hash(path), model.hash, detector and detector.identity, *settings)
                if earlier := self._earlier(path, key, raster):
                    return _Started(path, key, earlier)
            if scene := Scene.if_tiled(self.captioner, raster, self.tile_size, self.options):
                return _Started(path, key, scene)
            with raster:
                return _Started(path, key, self.captioner.observe(raster.read()))
        except InputError as error:
            return _Started(path, "", Failure.of(path, error))

    def _scan(self, path: Path, key: str, scene: Scene) -> Described | Failure:
        bar = tqdm(total=len(scene.grid), desc=path.name, unit="tile", leave=False, disable=None)
        try:
            with scene.raster, bar:
                for tiles in scene.scan():
                    bar.update(len(tiles))
                record = scene.record()
        except InputError as error:
            return Failure.of(path, error)
        return self._finish(path, key, record)

    def _finish(self, path: Path, key: str, result: CaptionRecord | SceneRecord) -> Described:
        text = json_line({**result.to_dict(), "file": str(path), **({"key": key} if self.out else {})})
        if self.out:
            with Raster(path) as raster:
                if raster.georeference:
                    _write_geojson(result, raster, self._target(path, "geojson"), str(path))
                else:
                    self._target(path, "geojson").unlink(missing_ok=True)
            write_file(self._target(path, "json"), text)
        return Described(str(path), result.tiles, isinstance(result, SceneRecord), text)

    def _earlier(self, path: Path, key: str, raster: Raster) -> Described | None:
        """A result that still holds, and whose files are all there."""
        try:
            stored = _STORED.validate_json(text := self._target(path, "json").read_text("ascii"))
        except OSError, ValidationError, UnicodeError:
            return None
        if stored.key != key or (raster.georeference and not self._target(path, "geojson").exists()):
            return None
        text = text.replace(json_line(stored.file), json_line(str(path)), 1)  # the path as it is given this time
        whole = Tile((0, 0, stored.width, stored.height), stored.caption, stored.cautions)
        return Described(str(path), stored.tiles or [whole], bool(stored.tiles), text)

    def _target(self, path: Path, kind: str) -> Path:
        """The key keeps apart pictures of one name from different folders, and makes the name this command's own."""
        assert self.out
        name = path.name.encode()[:_LONGEST_NAME].decode(errors="ignore")
        place = path.resolve().parent if name == path.name else path.resolve()
        return self.out / f"{name}.{key_of(str(place))[:8]}.{kind}"
