"""Stages a repository's files and uploads them to the Hugging Face Hub."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import huggingface_hub
from huggingface_hub.errors import HFValidationError

from rsic_core.errors import InputError
from rsic_core.hub import hub_errors
from rsic_lab.output_folder import claimed


class Settings(Protocol):
    def check(self, api: huggingface_hub.HfApi, repository: str, exists: bool) -> None:
        """Refuse what cannot work, before anything is created."""

    def apply(self, api: huggingface_hub.HfApi, repository: str) -> None:
        """Runs before the upload, so that a Space never starts without them."""


@dataclass(frozen=True)
class Destination:
    repository: str
    public: bool = False
    update: bool = False  # one that exists is otherwise refused
    dry_run: Path | None = None

    def publish(
        self, stage: Callable[[Path], None], space_sdk: str | None = None, settings: Settings | None = None
    ) -> str:
        """Make what `stage` writes the whole content of a model repository or a Space, and return its address."""
        require_hub_id(self.repository)
        if self.dry_run:
            with claimed(self.dry_run):
                stage(self.dry_run)
            return str(self.dry_run)
        api, kind = huggingface_hub.HfApi(), "space" if space_sdk else "model"
        with tempfile.TemporaryDirectory() as folder:
            stage(Path(folder))
            with hub_errors(f"Nothing was uploaded to {self.repository}"):
                exists = api.repo_exists(self.repository, repo_type=kind)
                if exists and not self.update:
                    raise InputError(f"{self.repository} exists: add --update to replace its files.")
                if settings:
                    settings.check(api, self.repository, exists)
                if not exists:
                    api.create_repo(self.repository, repo_type=kind, private=not self.public, space_sdk=space_sdk)
            with hub_errors(f"{self.repository} is not complete, so run this again with --update"):
                if settings:
                    settings.apply(api, self.repository)
                api.upload_folder(repo_id=self.repository, repo_type=kind, folder_path=folder, delete_patterns="*")
        return f"{api.endpoint}/spaces/{self.repository}" if space_sdk else f"{api.endpoint}/{self.repository}"


def require_hub_id(name: str) -> None:
    try:
        huggingface_hub.utils.validate_repo_id(name)
        if "/" in name:
            return
    except HFValidationError:
        pass
    raise InputError(f"{name} is not a name on the Hub: give OWNER/NAME.")
