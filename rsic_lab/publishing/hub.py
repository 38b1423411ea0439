"""Stages a repository's files and uploads them to the Hugging Face Hub."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, HTTPError

from rsic_core.errors import InputError
from rsic_core.storage import require_empty


@dataclass(frozen=True)
class Destination:
    repository: str
    public: bool = False
    update: bool = False  # one that exists is otherwise refused
    dry_run: Path | None = None

    def __post_init__(self) -> None:
        require_hub_id(self.repository)

    def publish(
        self,
        stage: Callable[[Path], None],
        space_sdk: str | None = None,
        configure: Callable[[huggingface_hub.HfApi], None] | None = None,
    ) -> str:
        """Make what `stage` writes the whole content of a model repository or a Space, and return its address.

        `configure` runs before the upload, so a Space never starts without its settings.
        """
        if self.dry_run:
            require_empty(self.dry_run)
            self.dry_run.mkdir(parents=True, exist_ok=True)
            stage(self.dry_run)
            return str(self.dry_run)
        api, kind = huggingface_hub.HfApi(), "space" if space_sdk else "model"
        with tempfile.TemporaryDirectory() as folder:
            stage(Path(folder))
            try:
                exists = api.repo_exists(self.repository, repo_type=kind)
                if exists and not self.update:
                    raise InputError(f"{self.repository} exists: add --update to replace its files.")
                if not exists:
                    api.create_repo(self.repository, repo_type=kind, private=not self.public, space_sdk=space_sdk)
                if configure:
                    configure(api)
                api.upload_folder(repo_id=self.repository, repo_type=kind, folder_path=folder, delete_patterns="*")
            except HfHubHTTPError as error:
                reason = error.server_message or error.response.reason_phrase
                raise InputError(f"The Hub refused: {reason}. Is a write token set (`hf auth login`)?") from error
            except HTTPError as error:
                raise InputError("The Hub could not be reached: check the connection.") from error
        return f"{api.endpoint}/{'spaces/' * bool(space_sdk)}{self.repository}"


def require_hub_id(name: str) -> None:
    try:
        huggingface_hub.utils.validate_repo_id(name)
        if "/" in name:
            return
    except HFValidationError:
        pass
    raise InputError(f"{name} is not a name on the Hub: give OWNER/NAME.")
