"""The app, or a gallery, as a Space. The files come from the installed package, so no checkout is needed."""

import shutil
from dataclasses import dataclass
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from huggingface_hub import HfApi, RepoCard, Volume

from rsic_core.errors import InputError
from rsic_core.models.checkpoint import Checkpoint, bundled_models
from rsic_core.models.detector import BUNDLED, locate_weights
from rsic_core.storage import ASSETS, read_text, write_text
from rsic_lab.publishing.hub import Destination, require_hub_id
from rsic_lab.review.desk import parse_accounts
from rsic_lab.review.labels import read_tags

_MOUNT = "/data"
_ABOUT = """
# rsic

Captions aerial and satellite pictures, and shows why. The code is under the AGPL-3.0, the bundled weights
are for research use, and the example pictures' credits are in `assets/examples/CREDITS.txt`.
"""


@dataclass(frozen=True)
class Team:
    accounts: Path
    bucket: str


def deploy_app(destination: Destination, model: str, detector: str | None, tags: Path | None, team: Team | None) -> str:
    checkpoint = Checkpoint.open(model)
    weights = locate_weights(detector) if detector and detector != BUNDLED else None
    if tags:
        read_tags(tags)
    if team:
        parse_accounts(accounts := read_text(team.accounts), team.accounts.name)
        require_hub_id(team.bucket)

    def stage(folder: Path) -> None:
        _copy_product(folder)
        arguments = ["app"] if detector else ["app", "--detector", "none"]
        if model not in bundled_models():
            checkpoint.copy_to(folder / (place := f"yours/model/{checkpoint.name}"))
            arguments += ["--model", place]
        elif model != "default":
            arguments += ["--model", model]
        for option, file in (("--detector", weights), ("--tags", tags)):
            if file:
                (folder / "yours").mkdir(exist_ok=True)
                shutil.copyfile(file, folder / (place := f"yours/{file.name}"))
                arguments += [option, place]
        write_text(folder / "app.py", f"from rsic_cli import main\n\nraise SystemExit(main({arguments!r}))\n")

    def configure(api: HfApi) -> None:
        if not team:
            return
        api.create_bucket(team.bucket, private=True, exist_ok=True)
        if not api.bucket_info(team.bucket).private:
            raise InputError(f"The bucket {team.bucket} is public, and would show everyone the team's reviews.")
        api.add_space_secret(space := destination.repository, "RSIC_ACCOUNTS", accounts)
        api.add_space_variable(space, "RSIC_RECORDS", f"{_MOUNT}/reviews")
        api.set_space_volumes(space, [Volume(type="bucket", source=team.bucket, mount_path=_MOUNT)])

    return destination.publish(stage, "gradio", configure)


def deploy_gallery(destination: Destination, site: Path) -> str:
    if not (site / "index.html").is_file() or not (site / "README.md").is_file():
        raise InputError(f"{site} is not a gallery: write one with `rsic gallery`.")

    def stage(folder: Path) -> None:
        for pattern in ("*.html", "*.jpg", "README.md", "CREDITS.txt"):
            for file in site.glob(pattern):
                file.copy_into(folder)

    return destination.publish(stage, "static")


def _copy_product(folder: Path) -> None:
    for name in ("rsic_app", "rsic_cli", "rsic_core", "rsic_lab"):
        spec = find_spec(name)
        assert spec and spec.origin
        shutil.copytree(
            Path(spec.origin).parent, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".*", "assets")
        )
    shutil.copytree(ASSETS, folder / "assets", ignore=shutil.ignore_patterns(".*"))
    # A checkout also has an .egg-info, which lacks the licence.
    package = next(found for found in distributions(name="rsic") if found.read_text("licenses/LICENSE"))
    needed = [line for line in package.requires or () if "extra ==" not in line]
    write_text(folder / "requirements.txt", "\n".join(needed) + "\n")
    write_text(folder / "LICENSE", package.read_text("licenses/LICENSE") or "")
    front_matter = RepoCard(package.metadata["Description"]).data.to_yaml()
    write_text(folder / "README.md", f"---\n{front_matter}\n---\n{_ABOUT}")
