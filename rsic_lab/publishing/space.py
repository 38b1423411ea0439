"""The app, or a gallery, as a Space. The files come from the installed package, so no checkout is needed."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from huggingface_hub import HfApi, RepoCard, Volume
from huggingface_hub.errors import BucketNotFoundError

import rsic_core
from rsic_core.errors import InputError
from rsic_core.files import read_text, write_file
from rsic_core.models.checkpoint import Checkpoint, bundled_models
from rsic_core.models.detector import BUNDLED, locate_weights
from rsic_core.paths import ASSETS
from rsic_lab.checkpoints import copy_checkpoint
from rsic_lab.publishing.gallery import PAGES
from rsic_lab.publishing.hub import Destination, require_hub_id
from rsic_lab.review.bucket import BUCKET_VARIABLE, TOKEN_VARIABLE
from rsic_lab.review.desk import parse_accounts
from rsic_lab.review.labels import read_tags

_MOUNT = "/data"
_NEEDS_TOKEN = (
    f"Set {TOKEN_VARIABLE} to a token that can read the bucket: the Space uses it to see that each change has arrived."
)
_ABOUT = """
# rsic

Captions aerial and satellite pictures, and shows why. The code is under the AGPL-3.0, the bundled weights
are for research use, and the example pictures' credits are in `assets/examples/CREDITS.txt`.
"""


@dataclass(frozen=True)
class Team:
    accounts: str  # the file's text
    bucket: str
    token: str | None  # with which the Space can read the bucket

    @classmethod
    def read(cls, accounts: Path, bucket: str) -> Team:
        parse_accounts(text := read_text(accounts), accounts.name)
        require_hub_id(bucket)
        return cls(text, bucket, os.environ.get(TOKEN_VARIABLE))

    def check(self, api: HfApi, repository: str, exists: bool) -> None:
        with suppress(BucketNotFoundError):
            if not api.bucket_info(self.bucket).private:
                raise InputError(f"The bucket {self.bucket} is public, and would show everyone the team's reviews.")
        for volume in _volumes(api, repository) if exists else ():
            if volume.mount_path == _MOUNT and (volume.source, volume.path or None) != (self.bucket, None):
                raise InputError(
                    f"{repository} has {volume.source} at {_MOUNT}, which the team's bucket would replace."
                )
        if not self.token:
            raise InputError(_NEEDS_TOKEN)

    def apply(self, api: HfApi, repository: str) -> None:
        api.create_bucket(self.bucket, private=True, exist_ok=True)
        api.add_space_secret(repository, "RSIC_ACCOUNTS", self.accounts)
        api.add_space_secret(repository, TOKEN_VARIABLE, self.token or "")
        api.add_space_variable(repository, BUCKET_VARIABLE, f"{self.bucket}/reviews")
        api.add_space_variable(repository, "RSIC_RECORDS", f"{_MOUNT}/reviews")
        others = [volume for volume in _volumes(api, repository) if volume.mount_path != _MOUNT]
        api.set_space_volumes(repository, [*others, Volume(type="bucket", source=self.bucket, mount_path=_MOUNT)])


class _KeptSettings:
    """An update that names no team leaves the Space's settings as they are, if the app can start with them."""

    def check(self, api: HfApi, repository: str, exists: bool) -> None:
        variables = api.get_space_variables(repository) if exists else {}
        if "RSIC_RECORDS" in variables and BUCKET_VARIABLE not in variables:
            raise InputError(f"{repository} is a team's Space: give --accounts and --bucket again. {_NEEDS_TOKEN}")

    def apply(self, api: HfApi, repository: str) -> None:
        pass


def _volumes(api: HfApi, repository: str) -> list[Volume]:
    return list(api.get_space_runtime(repository).volumes or [])


def deploy_app(destination: Destination, model: str, detector: str | None, tags: Path | None, team: Team | None) -> str:
    checkpoint = Checkpoint.open(model)
    weights = locate_weights(detector) if detector and detector != BUNDLED else None
    if tags:
        read_tags(tags)

    def stage(folder: Path) -> None:
        _copy_product(folder)
        arguments = ["app"] if detector else ["app", "--detector", "none"]
        if model not in bundled_models():
            copy_checkpoint(checkpoint, folder / (place := f"yours/model/{checkpoint.name}"))
            arguments += ["--model", place]
        elif model != "default":
            arguments += ["--model", model]
        for option, file in (("--detector", weights), ("--tags", tags)):
            if file:
                (folder / "yours").mkdir(exist_ok=True)
                shutil.copyfile(file, folder / (place := f"yours/{file.name}"))
                arguments += [option, place]
        write_file(folder / "app.py", f"from rsic_cli import main\n\nraise SystemExit(main({arguments!r}))\n")

    return destination.publish(stage, "gradio", team or _KeptSettings())


def deploy_gallery(destination: Destination, site: Path) -> str:
    if not (site / "index.html").is_file() or not (site / "README.md").is_file():
        raise InputError(f"{site} is not a gallery: write one with `rsic gallery`.")

    def stage(folder: Path) -> None:
        for pattern in ("*.html", "*.jpg", "README.md", "CREDITS.txt", PAGES):
            for path in site.glob(pattern):
                path.copy_into(folder)

    return destination.publish(stage, "static")


def _copy_product(folder: Path) -> None:
    """From the folder that holds the packages: a checkout, or where the wheel was installed."""
    home, unwanted = Path(rsic_core.__file__).parents[1], shutil.ignore_patterns("__pycache__", ".*", "assets")
    if (home / "requirements.txt").is_file() and (home / "assets").is_dir():
        packages = [path.parent.name for path in home.glob("rsic_*/__init__.py")]
        needed, licence, readme = (read_text(home / name) for name in ("requirements.txt", "LICENSE", "README.md"))
    else:
        installed = distribution("rsic")
        packages = (installed.read_text("top_level.txt") or "").split()
        needed = "".join(f"{line}\n" for line in installed.requires or () if "extra ==" not in line)
        licence, readme = installed.read_text("licenses/LICENSE") or "", installed.metadata["Description"]
    for name in packages:
        shutil.copytree(home / name, folder / name, ignore=unwanted)
    shutil.copytree(ASSETS, folder / "assets", ignore=unwanted)
    write_file(folder / "requirements.txt", needed)
    write_file(folder / "LICENSE", licence)
    write_file(folder / "README.md", f"---\n{RepoCard(readme).data.to_yaml()}\n---\n{_ABOUT}")
